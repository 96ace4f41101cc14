package config

import (
	"reflect"
	"testing"

	"github.com/go-viper/mapstructure/v2"
)

func TestPlainDeclarationAgreesWithTheDecoder(t *testing.T) {
	values := []any{"word", "true", true, int64(1), []any{}, []any{"a", "b"}, []any{"a", int64(1)}, map[string]any{}}
	for _, key := range []string{
		"source", "skill", "path", "name", "kind", "hosts", "args", "env", "mutable", "editable", "follow", "other",
	} {
		taken := false
		for _, value := range values {
			table := map[string]any{key: value}
			got, ok := plainDeclaration(table)
			if !ok {
				continue
			}
			taken = true
			var want Declaration
			decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{Result: &want, ErrorUnused: true, DecodeHook: fromText})
			if err == nil {
				err = decoder.Decode(table)
			}
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s = %v: got %#v, want %#v, %v", key, value, got, want, err)
			}
		}
		if taken == (key == "other") {
			t.Errorf("%s: taken = %v", key, taken)
		}
	}
}
