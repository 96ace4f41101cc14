package conf

import (
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

func parseYAML(data []byte) (*Value, error) {
	var doc yaml.Node
	if err := yaml.Unmarshal(data, &doc); err != nil {
		e := &Error{Line: 1, Reason: strings.TrimPrefix(err.Error(), "yaml: ")}
		if _, err := fmt.Sscanf(e.Reason, "line %d:", &e.Line); err == nil {
			_, e.Reason, _ = strings.Cut(e.Reason, ": ")
		}
		return nil, e
	}
	if len(doc.Content) == 0 {
		return nil, nil
	}
	r := yamlReader{budget: 10*len(data) + 100_000}
	return r.value(doc.Content[0], 0)
}

// A yamlReader expands aliases, within a budget of bytes.
type yamlReader struct{ budget int }

func (r *yamlReader) value(n *yaml.Node, depth int) (*Value, error) {
	if depth > maxDepth {
		return nil, &Error{Line: n.Line, Reason: tooDeep}
	}
	r.budget -= 1 + len(n.Value)
	if r.budget < 0 {
		return nil, &Error{Line: n.Line, Reason: "aliases make the file many times larger"}
	}
	if n.Kind == yaml.AliasNode {
		return r.value(n.Alias, depth+1)
	}
	children := make([]*Value, len(n.Content))
	for i, child := range n.Content {
		var err error
		if children[i], err = r.value(child, depth+1); err != nil {
			return nil, err
		}
	}
	var v *Value
	switch n.Kind {
	case yaml.SequenceNode:
		v = &Value{Type: Array, Items: children}
	case yaml.MappingNode:
		v = yamlMapping(n, children)
	default:
		v = YAMLScalar(n)
	}
	v.Line = n.Line
	return v, nil
}

// yamlMapping applies merge keys: a mapping's own keys win, then earlier merges.
func yamlMapping(n *yaml.Node, children []*Value) *Value {
	var merged, own []Member
	for i := 0; i+1 < len(children); i += 2 {
		key, value := children[i], children[i+1]
		if n.Content[i].ShortTag() != "!!merge" {
			own = append(own, Member{key.Text, value})
			continue
		}
		merged = append(merged, value.Members...)
		for j := len(value.Items) - 1; j >= 0; j-- {
			merged = append(merged, value.Items[j].Members...)
		}
	}
	return NewObject(append(merged, own...)...)
}

// YAMLScalar reads a node that is no collection and no alias.
func YAMLScalar(n *yaml.Node) *Value {
	var x any
	if tag := n.ShortTag(); tag == "!!str" || n.Decode(&x) != nil {
		return NewString(n.Value)
	}
	switch x := x.(type) {
	case nil:
		return &Value{}
	case bool:
		return &Value{Type: Bool, Text: strconv.FormatBool(x)}
	case int, int64, uint64:
		return &Value{Type: Number, Text: fmt.Sprint(x)}
	case float64:
		return float(x)
	}
	return NewString(n.Value)
}
