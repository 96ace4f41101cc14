package phrase

import "bytes"

// kindOf tells an address from a path. Marked is whether the word has a colon or an "@".
func kindOf(word []byte, marked bool) uint16 {
	if marked {
		if bytes.Contains(word, []byte("://")) {
			return URL
		}
		at := bytes.IndexByte(word, '@')
		if at > 0 && bytes.LastIndexByte(word, '.') > at+1 && word[len(word)-1] > '9' {
			return Email
		}
	}
	if startsWithHost(word) {
		return URL
	}
	return Path
}

// startsWithHost recognises an address that is written without a scheme.
func startsWithHost(word []byte) bool {
	dot, dots, end, digits := 0, 0, 0, 0
	for ; end < len(word) && word[end] != '/' && word[end] != ':'; end++ {
		if word[end] == '.' {
			dot, dots = end, dots+1
		} else if word[end]-'0' < 10 {
			digits++
		}
	}
	switch string(word[dot:end]) {
	case ".com", ".net", ".org", ".io", ".dev", ".xyz", ".site", ".example", ".invalid", ".test", ".ru", ".cn", ".top":
		return word[0] != '.' && !bytes.Contains(word[:end], []byte(".env."))
	}
	return dots == 3 && digits+dots == end && digits > 4 // with fewer digits it numbers a section or a version
}
