package guard

import "io/fs"

// hasSecondName is not asked in earnest here, since Windows has no --read-only.
func hasSecondName(fs.DirEntry) bool { return false }
