version: "2"
run:
  allow-parallel-runners: true
linters:
  enable: [bodyclose, copyloopvar, durationcheck, errorlint, gocritic, misspell, nilerr, nolintlint, revive, unconvert, unparam, usetesting, wastedassign]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/extlock/extlock]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
