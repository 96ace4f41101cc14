package main

import "fmt"

const formulaText = `class Extlock < Formula
  desc %q
  homepage %q
  version %q
  license %q
%s
  def install
    bin.install "extlock"
    man1.install Dir["man/*.1"]
    bash_completion.install "completions/extlock.bash" => "extlock"
    zsh_completion.install "completions/_extlock"
    fish_completion.install "completions/extlock.fish"
  end

  test do
    assert_match "1 drifted", shell_output("#{bin}/extlock --offline demo")
  end
end
`

// formula writes a Homebrew formula that installs the archives from the release's page, if there is one for macOS or Linux.
func (r release) formula(builds []build) error {
	var sources string
	for _, system := range [][2]string{{"darwin", "macos"}, {"linux", "linux"}} {
		var blocks string
		for _, b := range builds {
			if cpu := map[string]string{"amd64": "intel", "arm64": "arm"}[b.arch]; b.os == system[0] && cpu != "" {
				url := homepage + "/releases/download/v" + r.version + "/" + b.archiveName()
				blocks += fmt.Sprintf("    on_%s do\n      url %q\n      sha256 \"%x\"\n    end\n", cpu, url, r.sums[b.archiveName()])
			}
		}
		if blocks != "" {
			sources += "\n  on_" + system[1] + " do\n" + blocks + "  end\n"
		}
	}
	if sources == "" {
		return nil
	}
	return r.write("extlock.rb", fmt.Appendf(nil, formulaText, summary, homepage, r.version, licence, sources), nil)
}
