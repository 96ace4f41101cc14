package deps

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// describePlatform prints what decides the wheels that an interpreter can load,
// beyond [describePython]. Only a build of the tree needs it.
const describePlatform = `import os, platform, sys, sysconfig
try: glibc = (os.confstr("CS_GNU_LIBC_VERSION") or "").split()[-1]
except Exception: glibc = ""
for k, x in dict(glibc=glibc, macos=platform.mac_ver()[0], platform=sysconfig.get_platform(), soabi=sysconfig.get_config_var("SOABI"),
  bits=64 if sys.maxsize > 2**32 else 32).items(): print("%s=%s" % (k, x))`

// wheelTags are the tags that suit an interpreter, each list with the best first.
// They are matched here because uv before 0.10.5 lists a release's wheels for every platform.
type wheelTags struct {
	interpreters []string // "cp312-cp312", "py3-none"
	platforms    []string // "manylinux_2_28_x86_64", "any"
}

func (o Options) wheelTags(ctx context.Context, python map[string]string) (wheelTags, error) {
	machine, err := askPython(ctx, o.Env, python["executable"], describePlatform)
	if err != nil {
		return wheelTags{}, fmt.Errorf("cannot ask %s for its platform: %w", python["executable"], err)
	}
	return wheelTags{interpreterTags(python, machine), append(platformTags(python, machine), "any")}, nil
}

func interpreterTags(python, machine map[string]string) (tags []string) {
	minor := releaseNumbers(python["python_version"])[1]
	own := fmt.Sprintf("cp3%d", minor)
	switch {
	case python["implementation_name"] == "pypy":
		own = fmt.Sprintf("pp3%d", minor)
		tags = append(tags, own+"-"+strings.ReplaceAll(machine["soabi"], "-", "_"))
	case strings.HasSuffix(python["library"], "t"): // a free-threaded build has no stable ABI
		tags = append(tags, own+"-"+own+"t")
	default:
		tags = append(tags, own+"-"+own)
		for m := minor; m >= 2; m-- {
			tags = append(tags, fmt.Sprintf("cp3%d-abi3", m))
		}
	}
	tags = append(tags, own+"-none", fmt.Sprintf("py3%d-none", minor), "py3-none")
	for m := minor - 1; m >= 0; m-- {
		tags = append(tags, fmt.Sprintf("py3%d-none", m))
	}
	return tags
}

func platformTags(python, machine map[string]string) (tags []string) {
	switch arch := python["platform_machine"]; python["sys_platform"] {
	case "linux":
		if machine["bits"] == "32" {
			arch = strings.NewReplacer("x86_64", "i686", "aarch64", "armv7l").Replace(arch)
		}
		if machine["glibc"] == "" {
			return []string{"musllinux_1_2_" + arch, "musllinux_1_1_" + arch, "linux_" + arch}
		}
		older := map[int]string{17: "manylinux2014_", 12: "manylinux2010_", 5: "manylinux1_"}
		for minor := releaseNumbers(machine["glibc"])[1]; minor >= 5; minor-- {
			tags = append(tags, fmt.Sprintf("manylinux_2_%d_%s", minor, arch))
			if older[minor] != "" {
				tags = append(tags, older[minor]+arch)
			}
		}
		return append(tags, "linux_"+arch)
	case "darwin":
		return macTags(releaseNumbers(machine["macos"]), arch)
	}
	return []string{strings.NewReplacer("-", "_", ".", "_").Replace(machine["platform"])}
}

func macTags(system [4]int, arch string) (tags []string) {
	formats := []string{arch, "universal2"}
	if arch == "x86_64" {
		formats = append(formats, "intel", "universal")
	}
	add := func(version string) {
		for _, format := range formats {
			tags = append(tags, "macosx_"+version+"_"+format)
		}
	}
	lastOfTen := 16
	switch {
	case system[0] == 10 && system[1] < lastOfTen:
		lastOfTen = system[1]
	case system[0] == 10: // what any later system calls itself to an old program
		system = [4]int{11}
	}
	for major := system[0]; major >= 11; major-- {
		add(strconv.Itoa(major) + "_0")
	}
	for minor := lastOfTen; minor >= 4; minor-- {
		add("10_" + strconv.Itoa(minor))
	}
	return tags
}

// rank returns the place of a tag such as "py2.py3-none-any" among those that
// suit. Lower is better, and any compiled wheel is better than a pure one.
func (t wheelTags) rank(tag string) (rank int, fits bool) {
	parts := strings.Split(tag, "-")
	if len(parts) < 3 {
		return 0, false
	}
	parts = parts[len(parts)-3:]
	interpreter := slices.IndexFunc(t.interpreters, func(pair string) bool {
		python, abi, _ := strings.Cut(pair, "-")
		return slices.Contains(strings.Split(parts[0], "."), python) && slices.Contains(strings.Split(parts[1], "."), abi)
	})
	platform := slices.IndexFunc(t.platforms, func(name string) bool { return slices.Contains(strings.Split(parts[2], "."), name) })
	if interpreter < 0 || platform < 0 {
		return 0, false
	}
	if parts[2] == "any" {
		interpreter += len(t.interpreters)
	}
	return interpreter*len(t.platforms) + platform, true
}

// best returns the wheel that an installer would choose.
func (t wheelTags) best(wheels []remoteWheel) (chosen remoteWheel, found bool) {
	least := 0
	for _, w := range wheels {
		rank, fits := t.rank(strings.TrimSuffix(w.name(), ".whl"))
		// Of two with the same tags, the later name has the higher build number.
		if fits && (!found || rank < least || rank == least && w.name() > chosen.name()) {
			chosen, least, found = w, rank, true
		}
	}
	return chosen, found
}
