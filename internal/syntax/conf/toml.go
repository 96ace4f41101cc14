package conf

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// parseTOML takes values from the decoder, which knows the rules, and lines
// from the parser. Keys that share a line are in alphabetical order.
func parseTOML(data []byte) (*Value, error) {
	var doc map[string]any
	if err := toml.Unmarshal(data, &doc); err != nil {
		return nil, TOMLError(data, err)
	}
	return fromTOML(doc, tomlLines(data), 0)
}

// TOMLError rewords an error of go-toml about data for the person who wrote it.
func TOMLError(data []byte, err error) *Error {
	e := &Error{Line: 1, Reason: strings.TrimPrefix(err.Error(), "toml: ")}
	at, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return e
	}
	var column int
	e.Line, column = at.Position()
	line := bytes.SplitN(data, []byte("\n"), e.Line+1)[e.Line-1]
	// The library names the first byte of a character as if it were one.
	if r, size := utf8.DecodeRune(line[min(column-1, len(line)):]); size > 1 {
		e.Reason = strings.Replace(e.Reason, fmt.Sprintf("%#U", rune(line[column-1])), fmt.Sprintf("%#U", r), 1)
	}
	switch {
	case strings.HasPrefix(e.Reason, "invalid escape"):
		e.Reason += `; write a backslash as \\, or put the text in single quotes`
	case strings.HasPrefix(e.Reason, "cannot decode"): // it goes on to name a type of Go
		e.Reason = "the value is of the wrong type"
	}
	return e
}

// A lineTree gives the line on which each key, or table of an array, first appears.
type lineTree struct {
	line   int
	keys   map[string]*lineTree
	tables []*lineTree
}

func tomlLines(data []byte) *lineTree {
	root := &lineTree{line: 1}
	table, line, offset := root, 1, uint32(0)
	var p unstable.Parser
	for p.Reset(data); p.NextExpression(); {
		expr, at := p.Expression(), root
		if expr.Kind == unstable.KeyValue {
			at = table
		}
		for keys := expr.Key(); keys.Next(); {
			key := keys.Node()
			if key.Raw.Offset > offset {
				line += bytes.Count(data[offset:key.Raw.Offset], []byte("\n"))
				offset = key.Raw.Offset
			}
			if len(at.tables) > 0 {
				at = at.tables[len(at.tables)-1]
			}
			if at.keys == nil {
				at.keys = map[string]*lineTree{}
			}
			name := string(key.Data)
			if at.keys[name] == nil {
				at.keys[name] = &lineTree{line: line}
			}
			at = at.keys[name]
		}
		switch expr.Kind {
		case unstable.Table:
			table = at
		case unstable.ArrayTable:
			table = &lineTree{line: line}
			at.tables = append(at.tables, table)
		}
	}
	return root
}

func fromTOML(x any, at *lineTree, depth int) (*Value, error) {
	if depth > maxDepth {
		return nil, &Error{Line: at.line, Reason: tooDeep}
	}
	v, inline := &Value{Type: String}, &lineTree{line: at.line}
	switch x := x.(type) {
	case map[string]any:
		v.Type = Object
		for key, member := range x {
			child, err := fromTOML(member, cmp.Or(at.keys[key], inline), depth+1)
			if err != nil {
				return nil, err
			}
			v.Members = append(v.Members, Member{key, child})
		}
		slices.SortFunc(v.Members, func(a, b Member) int {
			return cmp.Or(a.Value.Line-b.Value.Line, cmp.Compare(a.Key, b.Key))
		})
	case []any:
		v.Type = Array
		for i, item := range x {
			where := inline
			if i < len(at.tables) {
				where = at.tables[i]
			}
			child, err := fromTOML(item, where, depth+1)
			if err != nil {
				return nil, err
			}
			v.Items = append(v.Items, child)
		}
	case bool:
		v.Type, v.Text = Bool, strconv.FormatBool(x)
	case int64:
		v.Type, v.Text = Number, strconv.FormatInt(x, 10)
	case float64:
		v = float(x)
	case time.Time:
		v.Text = x.Format(time.RFC3339Nano)
	default:
		v.Text = fmt.Sprint(x)
	}
	v.Line = at.line
	return v, nil
}
