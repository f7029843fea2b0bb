version: "2"
run:
  build-tags: [deploy]
linters:
  default: standard # with govet, which has every analyzer of go vet
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gochecknoinits
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        one-json-library:
          # clients/go is for other people's programs, and its API has encoding/json's types.
          files: ["!$test", "!**/clients/go/*.go"]
          deny:
            - pkg: encoding/json
              desc: use github.com/go-json-experiment/json
        one-jwt-library:
          deny:
            - pkg: github.com/golang-jwt
              desc: use github.com/go-jose/go-jose/v4
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: receiver-naming
        - name: var-naming
  exclusions:
    generated: disable # so that govet checks generated code too
    rules:
      - path: \.pb\.go$
        linters: [errcheck, errorlint, gochecknoinits, ineffassign, misspell, revive, staticcheck, unconvert, unparam, unused]
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
