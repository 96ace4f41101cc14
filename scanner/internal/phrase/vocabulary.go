package phrase

import (
	"encoding/binary"
	"math/bits"
)

const (
	idBits    = 12
	maxKnown  = 1 << idBits
	tableBits = 13
	cells     = 1 << tableBits
)

// A vocabulary numbers words by their hashes. A word is in one of two cells,
// which holds more of the hash above the number, so a look-up has no branch:
// whether the next word is known cannot be predicted.
type vocabulary struct {
	table  [cells]uint32
	hashes [maxKnown]uint64
}

func places(hash uint64) (a, b uint64) { return hash >> (64 - tableBits), hash >> 38 % cells }

func (v *vocabulary) lookup(hash uint64) uint16 {
	a, b := places(hash)
	check := uint32(hash) &^ (maxKnown - 1)
	id := min(v.table[a]^check, v.table[b]^check)
	if id >= maxKnown {
		id = 0
	}
	return uint16(id)
}

// insert moves the word that is in the way to its other cell, and so on.
func (v *vocabulary) insert(hash uint64, id uint16) {
	v.hashes[id] = hash
	at, _ := places(hash)
	for range cells {
		evicted := uint16(v.table[at] % maxKnown)
		v.table[at] = uint32(v.hashes[id])&^(maxKnown-1) | uint32(id)
		if id = evicted; id == 0 {
			return
		}
		a, b := places(v.hashes[id])
		at ^= a ^ b
	}
	panic("phrase: too many words")
}

func mix(key uint64) uint64 {
	high, low := bits.Mul64(key, 0x9E3779B97F4A7C15)
	return high ^ low
}

// hashOf hashes the first 32 bytes of a word in lower case, eight at a time.
func hashOf(word []byte) (hash uint64) {
	var b [32]byte
	for i, n := 0, copy(b[:], word); i <= n && i < len(b); i += 8 {
		hash = mix(hash ^ binary.LittleEndian.Uint64(b[i:]))
	}
	return hash
}
