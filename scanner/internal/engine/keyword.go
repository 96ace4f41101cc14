package engine

import (
	"strings"
	"sync"
)

// keywords start the names without which a snippet of code can reach no source
// and no sink. Most code in documents has none, and is not parsed.
const keywords = `exec eval syst pope subp spaw chil requ urll urlo urlr http fetc axio sock dial envi gete rmtr rmsy unli remo writ appe b64d atob
	curl wget base __im geta invo smtp home expa bash sudo cron chmo tool desc fsoc shel mkfi`

// prefixes has a bit for a hash of each keyword's four letters.
var prefixes = sync.OnceValue(func() *[1 << 10]uint64 {
	set := new([1 << 10]uint64)
	for word := range strings.FieldsSeq(keywords + " .env /dev rm_- nc_-") {
		var window uint32
		for _, c := range []byte(strings.Replace(word, "_-", " -", 1)) {
			window = window<<8 | uint32(c|0x20)
		}
		h := window * 0x9E3779B1 >> 16
		set[h>>6] |= 1 << (h & 63)
	}
	return set
})

// mayAct is the one keyword pass over a snippet. It may say yes by chance.
func mayAct(text string) bool {
	set := prefixes()
	var window uint32
	for i := range len(text) {
		window = window<<8 | uint32(text[i]|0x20)
		if h := window * 0x9E3779B1 >> 16; set[h>>6]&(1<<(h&63)) != 0 {
			return true
		}
	}
	return false
}
