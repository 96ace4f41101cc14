package deps

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// holds evaluates a PEP 508 marker as uv writes them. It is done here, and not
// by uv, so that checking a tree needs no resolver to say what belongs in it.
func holds(marker string, values map[string]string) (bool, error) {
	if marker == "" {
		return true, nil
	}
	m := &markerParser{rest: marker, values: values}
	result := m.or(0)
	if m.bad || strings.TrimSpace(m.rest) != "" {
		return false, fmt.Errorf("cannot read the marker %.200q", marker)
	}
	return result, nil
}

type markerParser struct {
	rest   string
	values map[string]string
	bad    bool
}

func (m *markerParser) take(token string) (ok bool) {
	m.rest, ok = strings.CutPrefix(strings.TrimLeft(m.rest, " "), token)
	return ok
}

func (m *markerParser) or(depth int) (result bool) {
	for more := true; more; more = m.take("or") {
		all := true
		for more := true; more; more = m.take("and") {
			all = m.term(depth) && all
		}
		result = result || all
	}
	return result
}

func (m *markerParser) term(depth int) bool {
	if depth < 50 && m.take("(") {
		result := m.or(depth + 1)
		m.bad = !m.take(")") || m.bad
		return result
	}
	left, leftIsVersion := m.operand()
	operators := []string{"===", "==", "!=", "<=", ">=", "~=", "<", ">", "in", "not in"}
	i := slices.IndexFunc(operators, m.take)
	right, rightIsVersion := m.operand()
	if i < 0 {
		m.bad = true
		return false
	}
	order := strings.Compare(left, right)
	prefix := false
	if op := operators[i]; (leftIsVersion || rightIsVersion) && op != "===" {
		a, b := releaseNumbers(left), releaseNumbers(right)
		n := strings.Count(right, ".") // all but the last number, or the "*"
		prefix = slices.Equal(a[:min(n, len(a))], b[:min(n, len(b))])
		if strings.HasSuffix(right, ".*") {
			return prefix == (op == "==")
		}
		order = slices.Compare(a[:], b[:])
	}
	contained := strings.Contains(right, left)
	return []bool{order == 0, order == 0, order != 0, order <= 0, order >= 0, order >= 0 &&
		prefix, order < 0, order > 0, contained, !contained}[i]
}

func (m *markerParser) operand() (value string, isVersion bool) {
	var ok bool
	if m.take("'") {
		value, m.rest, ok = strings.Cut(m.rest, "'")
	} else {
		after := strings.TrimLeft(m.rest, "abcdefghijklmnopqrstuvwxyz_")
		name := m.rest[:len(m.rest)-len(after)]
		value, ok = m.values[name]
		m.rest, isVersion = after, strings.HasSuffix(name, "_version") && name != "platform_version"
	}
	m.bad = m.bad || !ok
	return value, isVersion
}

func releaseNumbers(version string) (numbers [4]int) {
	for i, part := range strings.SplitN(version, ".", len(numbers)) {
		numbers[i], _ = strconv.Atoi(part[:len(part)-len(strings.TrimLeft(part, "0123456789"))]) // "*" is 0
	}
	return numbers
}
