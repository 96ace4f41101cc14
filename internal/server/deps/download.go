package deps

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
)

// downloadAvailable is download for a tree that is being resolved. Like npm, it
// does without an optional package for another platform whose tarball is gone.
func (o Options) downloadAvailable(
	ctx context.Context, work string, all []extlock.Package,
) (kept []extlock.Package, gone []string, err error) {
	if err = o.download(ctx, work, all); !said(err, "code E404") {
		return all, nil, err
	}
	var lost []string       // their folders
	for _, p := range all { // a package comes before those inside it
		if p.Optional && !fitsMachine(p) && said(o.download(ctx, work, []extlock.Package{p}), "code E404") {
			gone, lost = append(gone, p.String()), append(lost, p.Path+"/")
		}
		if !slices.ContainsFunc(lost, func(dir string) bool { return strings.HasPrefix(p.Path+"/", dir) }) {
			kept = append(kept, p)
		}
	}
	return kept, gone, o.download(ctx, work, kept)
}

// download has npm fetch the tarballs that the cache lacks, and makes each
// package's integrity a SHA-512, which old releases do not come with. Tarballs
// are picked out of npm's cache by their content alone.
func (o Options) download(ctx context.Context, work string, packages []extlock.Package) error {
	var missing []*extlock.Package
	var specs []string
	for i, p := range packages {
		if !p.Bundled && p.From == "" && !o.hasTarball(p) {
			missing, specs = append(missing, &packages[i]), append(specs, p.Name+"@"+p.Version)
		}
	}
	if len(missing) == 0 {
		return nil
	} else if o.Offline {
		return fmt.Errorf("%s is not in the cache, and %w", missing[0], ErrOffline)
	}
	slices.Sort(specs)
	for some := range slices.Chunk(slices.Compact(specs), 150) { // within Windows's limit on a command line
		if err := o.npm(ctx, o.Env, work, work, append([]string{"cache", "add", "--"}, some...)...); err != nil {
			if e, ok := errors.AsType[*toolError](err); ok && strings.Contains(e.output, "code EINTEGRITY") {
				return refuse(extlock.RuleIntegrity, "",
					"the registry serves a tarball that does not match its own integrity:\n%s", e.output)
			}
			return fmt.Errorf("cannot fetch the locked packages: %w", err)
		}
	}
	type found struct{ file, integrity string }
	served := map[string]found{}
	// A shrinkwrap may give no integrity. Such a tarball is known by its own name, unless two give the same.
	unstated := slices.ContainsFunc(missing, func(p *extlock.Package) bool { return p.Integrity == "" })
	err := filepath.WalkDir(filepath.Join(work, "cache"), func(file string, e fs.DirEntry, err error) error {
		if err != nil || !e.Type().IsRegular() {
			return err
		}
		strong, weak, err := integrities(file)
		served[strong], served[weak] = found{file, strong}, found{file, strong}
		if unstated {
			name := o.releaseIn(file)
			if other, twice := served[name]; twice && other.integrity != strong {
				served[name] = found{}
			} else {
				served[name] = found{file, strong}
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	kept := map[string]bool{}
	for _, p := range missing {
		stated := strings.Fields(cmp.Or(p.Integrity, p.Name+"@"+p.Version))
		slices.Sort(stated) // sha512 last
		got := served[stated[len(stated)-1]]
		if got.file == "" && p.Integrity == "" {
			return unpinnable(p.String(), "comes with no integrity, and its tarball does not name it")
		} else if got.file == "" {
			return refuse(extlock.RuleSourceChanged, p.String(), "the registry now serves other bytes than %s", p.Integrity)
		}
		p.Integrity = got.integrity
		if !kept[got.file] {
			if err := o.keep(got.file, integrityHex(got.integrity)); err != nil {
				return err
			}
			kept[got.file] = true
		}
		if err := os.WriteFile(o.nameMark(*p), nil, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func integrities(file string) (strong, weak string, err error) {
	f, err := os.Open(file)
	if err != nil {
		return "", "", err
	}
	defer f.Close()
	a, b := sha512.New(), sha1.New()
	_, err = io.Copy(io.MultiWriter(a, b), f)
	return "sha512-" + base64.StdEncoding.EncodeToString(a.Sum(nil)), "sha1-" + base64.StdEncoding.EncodeToString(b.Sum(nil)), err
}

// releaseIn returns the NAME@VERSION that a file calls itself, or "" if it is no package.
func (o Options) releaseIn(file string) string {
	data, _ := readSmall(file) // what cannot be read is no package
	archive := new(tree.Spool)
	_, _ = archive.Write(data) // nor is what is cut short
	t, err := unpackTarball(archive, extlock.Package{}, o.Limits)
	if err != nil {
		return ""
	}
	data, _ = fs.ReadFile(t, "package.json")
	m, _ := parseManifest(data)
	return m.Name + "@" + strings.TrimPrefix(m.Version, "v")
}
