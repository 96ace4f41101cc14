package extlock

import "cmp"

// Limits bound the input that is read. A zero field means its default. Input
// past one gets a [Refusal] that cites [RuleLimit].
type Limits struct {
	BundleBytes  int64 // unpacked; 1 GiB
	Entries      int   // files, links and folders in a bundle; 100,000
	FileBytes    int64 // 256 MiB
	PathDepth    int   // 64
	ArchiveDepth int   // archives inside archives; 3
	ReplyBytes   int64 // a configuration file or a service's reply; 128 MiB
}

// OrDefault returns l with each zero field set to its default.
func (l Limits) OrDefault() Limits {
	return Limits{
		BundleBytes:  cmp.Or(l.BundleBytes, 1<<30),
		Entries:      cmp.Or(l.Entries, 100_000),
		FileBytes:    cmp.Or(l.FileBytes, 256<<20),
		PathDepth:    cmp.Or(l.PathDepth, 64),
		ArchiveDepth: cmp.Or(l.ArchiveDepth, 3),
		ReplyBytes:   cmp.Or(l.ReplyBytes, 128<<20),
	}
}
