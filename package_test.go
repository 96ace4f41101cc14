package extlock_test

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/extlock/extlock"
)

var (
	npmHashes = " sha512-" + strings.Repeat("A", 86) + "== h1:" + strings.Repeat("A", 43) + "="
	wheelA    = strings.Repeat("a", 64)
	wheelB    = strings.Repeat("b", 64)

	packageLines = []string{
		"npm @acme/server@1.2.0-rc.1 top" + npmHashes,
		"npm native@0.1.0 optional scripts at=node_modules/@a/b/node_modules/alias os=linux,!win32 cpu=x64 libc=musl" + npmHashes,
		"npm inner@1.0.0 bundled at=node_modules/a/node_modules/inner",
		"pypi demo-server@1!2.0.post1 top python=3.10+ sha256=" + wheelA + "," + wheelB,
		"pypi colorama@0.4.6 sha256=" + wheelA + " ; sys_platform == 'win32' and python_full_version < '3.12'",
	}
)

func TestPackageRefusesHostileLines(t *testing.T) {
	for _, line := range []string{
		"", "npm", "npm a", "cargo a@1.0.0" + npmHashes, "npm a@1.0.0", "npm a@^1.0.0" + npmHashes, "npm a@1.0" + npmHashes,
		"npm a@1.0.0-x.tgz" + npmHashes, "npm --registry@1.0.0" + npmHashes, "npm a/b@1.0.0" + npmHashes, "npm ..@1.0.0" + npmHashes,
		"npm a@1.0.0 at=../x" + npmHashes, "npm a@1.0.0 at=/node_modules/x" + npmHashes, "npm a@1.0.0 at=node_modules/../../x" + npmHashes,
		"npm a@1.0.0 at=node_modules/@s/.." + npmHashes, `npm a@1.0.0 at=node_modules/a\..\..` + npmHashes,
		"npm a@1.0.0 at=node_modules/.bin" + npmHashes, "npm a@1.0.0 at=node_modules/b/lib" + npmHashes,
		"npm a@1.0.0 top top" + npmHashes, "npm a@1.0.0 os=" + npmHashes, "npm a@1.0.0 new" + npmHashes, "npm a@1.0.0 bundled",
		"npm a@1.0.0" + npmHashes + "\n", "pypi a@1", "pypi A@1 sha256=" + wheelA, "pypi a@1 sha256=" + wheelB + "," + wheelA,
		"pypi a@1 sha256=" + wheelA + " ; x\n--index-url y", "pypi a@1 python=/bin/sh sha256=" + wheelA,
		"pypi a@1 scripts sha256=" + wheelA,
	} {
		if err := new(extlock.Package).UnmarshalText([]byte(line)); err == nil {
			t.Errorf("accepted %q", line)
		}
	}
}

func TestPackageLines(t *testing.T) {
	for _, line := range packageLines {
		var p extlock.Package
		if err := p.UnmarshalText([]byte(line)); err != nil {
			t.Error(err)
		} else if again, _ := p.MarshalText(); string(again) != line {
			t.Errorf("%q came back as %q", line, again)
		}
	}
}

func FuzzPackage(f *testing.F) {
	for _, line := range packageLines {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		var p extlock.Package
		if p.UnmarshalText([]byte(line)) != nil {
			return
		}
		if strings.ContainsAny(line, "\n\r\\\x1b") || p.Type == extlock.SourceNPM && !fs.ValidPath(p.Path) {
			t.Fatalf("accepted %q", line)
		}
	})
}
