package main

import (
	"strconv"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	// repeat COUNT COMMAND ARG... runs one of this package's script commands so many times.
	commands["repeat"] = func(ts *testscript.TestScript, neg bool, args []string) {
		count, err := strconv.Atoi(args[0])
		ts.Check(err)
		for range count {
			commands[args[1]](ts, neg, args[2:])
		}
	}
}
