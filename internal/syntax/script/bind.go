package script

// A binding is something that a name is given, somewhere in a scope.
type binding struct {
	scope span
	how   how
	value span
	// of and position say which parameter it is.
	of       function
	position int
}

type how uint8

const (
	untold how = iota // as for the variable of a loop
	assigned
	passed
	extended // by more text or a list
	appended // by one element
)

// bind finds every value that a name is given anywhere in the file.
func (r *reader) bind() {
	if r.bound != nil {
		return
	}
	r.bound, r.places, r.functions = map[string][]binding{}, map[string][]int{}, map[string][]function{}
	file := span{0, len(r.tokens)}
	scopes, brackets := []span{file}, 0
	global := map[string]bool{}
	for i, t := range r.tokens {
		for scopes[len(scopes)-1].to <= i {
			scopes = scopes[:len(scopes)-1]
		}
		// A name is local only where it is declared so. An inner one does not hide an outer one, which errs towards more values.
		scope := file
		if r.Python && !global[t.text] || r.is(i-1, "const", "let", "var") {
			scope = scopes[len(scopes)-1]
		}
		switch {
		case t.kind == closer:
			brackets--
		case t.kind == opener:
			brackets++
			if f, ok := r.functionAt(i); ok {
				r.bindFunction(f)
				// What only looks like a function, such as the middle of a?b:c, has no names of its own.
				if f.name >= 0 || !r.is(r.next(i), ":") && !r.is(i-1, "catch") {
					scopes = append(scopes, f.scope())
				}
			} else if !r.Python && r.is(i-1, "const", "let", "var") {
				r.bindUntold(span{i, r.next(i)}, scope)
			}
		case r.Python && r.is(i, "global", "nonlocal"):
			for j := i + 1; r.at(j).kind == word && r.is(j-1, "global", "nonlocal", ","); j += 2 {
				global[r.at(j).text] = true
			}
		case t.kind == word:
			r.places[t.text] = append(r.places[t.text], i)
			r.bindWord(i, scope, brackets > 0)
		}
	}
}

func (r *reader) bindWord(i int, scope span, inBrackets bool) {
	add := func(b binding) { r.bound[r.at(i).text] = append(r.bound[r.at(i).text], b) }
	switch {
	case r.is(i-1, "."):
	case r.Python && r.is(i, "for", "lambda"):
		end := i
		for end < len(r.tokens) && !r.is(end, "in", ":") {
			end++
		}
		r.bindUntold(span{i + 1, end}, scope)
	case r.is(i+1, "=>", "of", ":=") || r.is(i-1, "as") || r.Python && !inBrackets && (r.is(i+1, ",") || r.is(i-1, ",")):
		add(binding{scope: scope})
	case r.is(i+1, ".") && r.is(i+2, "insert", "unshift", "splice"), r.is(i+1, "[") && r.is(r.next(i+1), "="):
		add(binding{scope: scope})
	case r.is(i+1, ".") && r.is(i+2, "append", "push") && r.is(i+3, "("):
		add(binding{scope: scope, how: appended, value: span{i + 3, r.next(i + 3)}})
	case r.is(i+1, ".") && r.is(i+2, "extend") && r.is(i+3, "("):
		add(binding{scope: scope, how: extended, value: span{i + 3, r.next(i + 3)}})
	case r.Python && inBrackets: // a keyword argument
	case r.is(i+1, "+="):
		add(binding{scope: scope, how: extended, value: r.expressionAt(i + 2)})
	case r.is(i+1, "="):
		add(binding{scope: scope, how: assigned, value: r.expressionAt(i + 2)})
	case r.is(i+1, ":") && (r.Python && r.at(i).first || r.is(i-1, "const", "let", "var")):
		if parts := r.split(r.expressionAt(i+2), "="); len(parts) == 2 {
			add(binding{scope: scope, how: assigned, value: parts[1]})
		}
	}
}

func (r *reader) bindFunction(f function) {
	if f.name >= 0 {
		r.functions[r.at(f.name).text] = append(r.functions[r.at(f.name).text], f)
	}
	plain := true // a position means nothing after *args
	for position, parameter := range r.inside(f.parameters) {
		first := r.at(parameter.from)
		if plain = plain && first.kind != sign; plain && first.kind == word {
			r.bound[first.text] = append(r.bound[first.text], binding{scope: f.scope(), how: passed, of: f, position: position})
		} else {
			r.bindUntold(parameter, f.scope())
		}
	}
}

// bindUntold is for the names in a pattern.
func (r *reader) bindUntold(pattern, scope span) {
	for i := pattern.from; i < pattern.to; i++ {
		isType := r.is(i-1, ":") && r.Python
		if t := r.at(i); t.kind == word && !isType && !r.is(i-1, "=", ".") {
			r.bound[t.text] = append(r.bound[t.text], binding{scope: scope})
		}
	}
}

// bindingsAt returns the bindings of the name at i that reach there.
func (r *reader) bindingsAt(i int) (all []binding) {
	r.bind()
	for _, b := range r.bound[r.at(i).text] {
		if b.scope.from <= i && i < b.scope.to {
			all = append(all, b)
		}
	}
	return all
}

// variable returns what the name at i may be. A list or text that grows is taken as it starts, and with all that is added.
func (r *reader) variable(i int) values {
	var given []span
	var additions []binding
	for _, b := range r.bindingsAt(i) {
		switch b.how {
		case untold:
			return anything()
		case assigned:
			given = append(given, b.value)
		case passed:
			args := r.arguments(b.of, b.position)
			if args == nil {
				return anything()
			}
			given = append(given, args...)
		default:
			additions = append(additions, b)
		}
	}
	start := r.anyOf(given)
	grown := start
	for _, b := range additions {
		if b.how == appended {
			grown = sum(grown, r.list(r.inside(b.value.from)))
		} else {
			grown = sum(grown, r.value(b.value))
		}
	}
	return either(start, grown)
}

// anyOf returns the values of several expressions, apart from those that stand for no value.
func (r *reader) anyOf(expressions []span) (all values) {
	for _, s := range expressions {
		if r.steps > maxSteps {
			return anything()
		}
		if s.to != s.from+1 || !r.is(s.from, "None", "null", "undefined") {
			all = either(all, r.value(s))
		}
	}
	if all == nil {
		return anything()
	}
	return all
}
