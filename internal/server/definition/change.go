package definition

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Changed says which fields differ between two definitions, as a lock shows them.
func Changed(was, is string) string {
	var old, now map[string]json.RawMessage
	if json.Unmarshal([]byte(was), &old) != nil || json.Unmarshal([]byte(is), &now) != nil {
		return "its definition"
	}
	var fields []string
	for _, object := range []map[string]json.RawMessage{old, now} {
		for name := range object {
			if !slices.Equal(old[name], now[name]) {
				fields = append(fields, name)
			}
		}
	}
	slices.Sort(fields)
	if len(fields) == 0 {
		// The lock has their names, and of their values only the fingerprint.
		for _, field := range []string{"env", "environment", "envs", "headers", "http_headers"} {
			var names []string
			if json.Unmarshal(now[field], &names) == nil {
				fields = append(fields, names...)
			}
		}
		return strings.TrimSuffix("the value of a variable or header: "+strings.Join(fields, " or "), ": ")
	}
	fields = slices.Compact(fields)
	for i, name := range fields {
		fields[i] = fmt.Sprintf("its %s changed from %.200s to %.200s", name,
			cmp.Or(string(old[name]), "absent"), cmp.Or(string(now[name]), "absent"))
	}
	return strings.Join(fields, "; ")
}
