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
	dot := bytes.IndexByte(word, '.')
	if dot <= 0 {
		return false
	}
	end := dot + 1
	for ; end < len(word) && word[end] != '/' && word[end] != ':'; end++ {
		if word[end] == '.' {
			dot = end
		}
	}
	host := word[:end]
	switch string(host[dot:]) {
	case ".com", ".net", ".org", ".io", ".dev", ".xyz", ".site", ".example", ".invalid", ".test", ".ru", ".cn", ".top":
		return bytes.IndexByte(host, '/') < 0 && !namesFile(host[:dot])
	}
	// With only four digits it numbers a section or a version.
	return word[0] <= '9' && len(host) > 7 && bytes.Count(host, []byte(".")) == 3 && len(bytes.Trim(host, "0123456789.")) == 0
}

// namesFile tells the start of "config.yaml.example" from that of a host.
func namesFile(stem []byte) bool {
	switch string(stem[max(0, bytes.LastIndexByte(stem, '.')):]) {
	case ".yaml", ".yml", ".json", ".toml", ".ini", ".conf":
		return true
	}
	return bytes.Contains(stem, []byte(".env"))
}
