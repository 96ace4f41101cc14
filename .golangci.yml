version: "2"
run:
  allow-parallel-runners: true
linters:
  enable: [bodyclose, copyloopvar, durationcheck, errorlint, gocritic, lll, misspell, nilerr, nolintlint, revive, unconvert, unparam, usetesting, wastedassign]
  settings:
    lll:
      line-length: 140
      tab-width: 4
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
