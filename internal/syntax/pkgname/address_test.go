package pkgname

import "testing"

func TestAddresses(t *testing.T) {
	for spec, want := range map[string]string{
		"acme/tools#v1":                           "github:acme/tools#v1",
		"@acme/x@gitlab:acme/tools":               "gitlab:acme/tools",
		"x@https://example.com/x.tgz":             "https://example.com/x.tgz",
		"git+ssh://git@example.com:acme/tools#v1": "git@example.com:acme/tools#v1",
		"git+ssh://git@example.com/acme/tools":    "git+ssh://git@example.com/acme/tools",
		"git@example.com:acme/tools.git":          "git@example.com:acme/tools.git",
		"git://github.com/acme/tools.git":         "git+https://github.com/acme/tools.git",
		"@acme/x":                                 "", "x@^1": "", "./x": "", "file:../x": "", "x@npm:y@1": "", "": "",
	} {
		if got := NPMAddress(spec); got != want {
			t.Errorf("npm's %q gives %q, want %q", spec, got, want)
		}
	}
	for spec, want := range map[string]string{
		"git+https://example.com/x.git@v1#subdirectory=src/x": "git+https://example.com/x.git//src/x#v1",
		"x[a,b] @ git+ssh://git@example.com/x":                "git+ssh://git@example.com/x[a,b]",
		"https://example.com/x-1.tar.gz#sha256=ab":            "https://example.com/x-1.tar.gz#sha256=ab",
		"x@1.0": "", "x @ file:///x": "", "x[a]>=1": "",
	} {
		if got, extras := PythonAddress(spec); got+extras != want {
			t.Errorf("Python's %q gives %q and %q, want %q", spec, got, extras, want)
		}
	}
}
