package evidence

import (
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/scanner"
)

// The functions here tell the scanner where an entry starts its code. Each
// returns nil if that is not certain, and the scanner then tries every program.

// startOfFiles returns how the draft's own entry starts the files that are scanned with it.
func (d draft) startOfFiles() *scanner.Launch {
	switch {
	case d.Offer != nil && d.Offer.IsBundle():
		return startOfBundle(cmdline.Parse(d.Offer.Launch))
	case d.Offer != nil:
		return startOfPackage(cmdline.Parse(d.Offer.Launch))
	case d.IsDefined():
		return d.startOfScripts()
	}
	return nil
}

// startOfPackage is for a launch of one package. Of several, any may be a library that another imports.
func startOfPackage(launch cmdline.Launch) *scanner.Launch {
	if launch.Opaque != "" || len(launch.Packages) != 1 || launch.Packages[0].Type == extlock.SourceOCI {
		return nil
	}
	return &scanner.Launch{Program: launch.Bin, Args: launch.Args}
}

func startOfBundle(launch cmdline.Launch) *scanner.Launch {
	if launch.Opaque != "" || launch.Script == "" {
		return nil
	}
	start := &scanner.Launch{Args: launch.Args}
	for _, script := range append([]string{launch.Script}, launch.Preload...) {
		start.Files = append(start.Files, strings.TrimPrefix(script, extension.BundleVariable+"/"))
	}
	return start
}

func (d draft) startOfScripts() *scanner.Launch {
	self := d.Self()
	if !self.Local || len(self.Scripts) == 0 || self.Loaded != nil && len(self.Loaded.Paths) > len(self.Scripts) {
		return nil
	}
	start := new(scanner.Launch)
	for _, script := range self.Scripts {
		name := d.Scope.ScriptName(d.ScriptPath(script))
		if slices.Contains(start.Files, name) { // one of the two is held under another name
			return nil
		}
		start.Files = append(start.Files, name)
	}
	for _, launch := range self.Launches {
		start.Args = append(start.Args, launch.Args...)
	}
	return start
}
