version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, intrange, misspell, nilerr, revive, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    misspell:
      ignore-rules: [hysteresis]
  exclusions:
    presets: [std-error-handling]
    rules:
      # avo is made to be imported this way, so that the code reads as assembly.
      - path: asm/gen/|^(main|types|words|distance|motion)\.go
        text: "dot-imports|ST1001"
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/repnode/repnode]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
