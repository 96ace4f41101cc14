package opinion

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// cacheFile names an answer by the digest of all that it depends on. It is empty if there is no cache.
func (r *Reader) cacheFile(text string) string {
	if r.Cache == "" {
		return ""
	}
	question := fmt.Appendf(nil, "%q %q %q %q %q", r.URL, r.Model, instructions, format, text)
	return filepath.Join(r.Cache, fmt.Sprintf("%x.json", sha256.Sum256(question)))
}

// readCache takes a damaged file for a missing one.
func readCache(name string) (objections []objection, ok bool) {
	data, err := os.ReadFile(name)
	if err != nil || json.Unmarshal(data, &objections) != nil {
		return nil, false
	}
	return objections, objections != nil
}

// writeCache ignores failure, which costs only another request. A file that is cut short is no JSON, and so is never read.
func writeCache(name string, objections []objection) {
	data, err := json.Marshal(objections)
	if name != "" && err == nil && os.MkdirAll(filepath.Dir(name), 0o700) == nil {
		_ = os.WriteFile(name, data, 0o600)
	}
}
