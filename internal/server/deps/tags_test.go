package deps

import (
	"strings"
	"testing"
)

func TestBestWheel(t *testing.T) {
	var wheels []remoteWheel
	for _, tag := range strings.Fields(`py2.py3-none-any cp313-cp313-win_amd64 cp311-cp311-win_amd64 cp39-abi3-musllinux_1_2_x86_64
		cp39-abi3-manylinux_2_28_x86_64 cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64 cp311-cp311-manylinux_2_39_x86_64
		cp311-cp311-macosx_10_9_universal2 cp311-cp311-macosx_14_0_arm64 cp313-cp313t-manylinux1_x86_64`) {
		wheels = append(wheels, remoteWheel{URL: "https://example.com/x-1.0-" + tag + ".whl"})
	}
	// The words are the Python, its system, its processor, and the version of glibc or macOS.
	for machine, want := range map[string]string{
		"3.11 linux x86_64 2.36":  "cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64",
		"3.11 linux x86_64 2.41":  "cp311-cp311-manylinux_2_39_x86_64",
		"3.12 linux x86_64 2.36":  "cp39-abi3-manylinux_2_28_x86_64",
		"3.12 linux x86_64 2.17":  "py2.py3-none-any",
		"3.13t linux x86_64 2.36": "cp313-cp313t-manylinux1_x86_64",
		"3.11 linux x86_64 ":      "cp39-abi3-musllinux_1_2_x86_64",
		"3.11 linux aarch64 2.36": "py2.py3-none-any",
		"3.11 darwin arm64 15.2":  "cp311-cp311-macosx_14_0_arm64",
		"3.11 darwin arm64 13.6":  "cp311-cp311-macosx_10_9_universal2",
		"3.11 win32 AMD64 ":       "cp311-cp311-win_amd64",
	} {
		w := strings.Split(machine, " ")
		values := map[string]string{
			"library": w[0], "python_version": strings.TrimSuffix(w[0], "t"), "sys_platform": w[1], "platform_machine": w[2],
			"glibc": w[3], "macos": w[3], "platform": "win-amd64",
		}
		tags := wheelTags{interpreterTags(values, values), append(platformTags(values, values), "any")}
		if got, _ := tags.best(wheels); got.name() != "x-1.0-"+want+".whl" {
			t.Errorf("%s: got %s, want %s", machine, got.name(), want)
		}
		if got, found := tags.best(wheels[1:2]); found {
			t.Errorf("%s takes %s", machine, got.name())
		}
	}
}
