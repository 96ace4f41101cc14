package reach

import "strings"

// A filter tells in one quick pass whether a text may hold any of a set of
// atoms. An atom is a run of letters, digits, "_" and "-", in either case.
// Most lines name no file of the bundle, and are read no further.
type filter struct {
	bits  []uint64
	shift uint
}

func newFilter(atoms int) *filter {
	f := &filter{shift: 32 - 12}
	for 1<<(32-f.shift) < 128*atoms && f.shift > 8 {
		f.shift--
	}
	f.bits = make([]uint64, 1<<(32-f.shift)/64)
	return f
}

// folded gives each byte of an atom in lower case, and 0 for any other.
var folded = func() (table [256]byte) {
	for c := range table {
		if inPath[c] && !strings.ContainsRune(`./\@+`, rune(c)) {
			table[c] = byte(c) | 0x20
		}
	}
	return table
}()

func (f *filter) slot(hash uint32) (index int, bit uint64) {
	n := hash * 0x9E3779B1 >> f.shift
	return int(n / 64), 1 << (n % 64)
}

// add puts in the first atom of a name. Any text that holds the name holds that.
func (f *filter) add(name string) {
	var hash uint32
	for i := range len(name) {
		if c := folded[name[i]]; c != 0 {
			hash = hash*31 + uint32(c)
		} else if hash != 0 {
			break
		}
	}
	index, bit := f.slot(hash)
	f.bits[index] |= bit
}

func (f *filter) in(text string) bool {
	for i := 0; i < len(text); i++ {
		var hash uint32
		for ; i < len(text) && folded[text[i]] != 0; i++ {
			hash = hash*31 + uint32(folded[text[i]])
		}
		if index, bit := f.slot(hash); hash != 0 && f.bits[index]&bit != 0 {
			return true
		}
	}
	return false
}
