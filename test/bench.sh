#!/usr/bin/env bash
# Measures Precept beside OPA, Cerbos and cedar-go, on Linux. --help lists the parts and the
# sizes, and docs/performance.md has the method. The last line is JSON.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
bin=$(mktemp -d)
trap 'rm -r "$bin"' EXIT

go -C "$root" build -o "$bin/precept" ./cmd/precept
# -mod=mod follows a change in the main module's dependencies.
go -C "$root/test/peers" build -mod=mod -o "$bin/peers" .
opa=$(go -C "$root/test/peers" tool -n opa)
cerbos=$("$root/test/peers/tools.sh")
"$bin/peers" --precept "$bin/precept" --opa "$opa" --cerbos "$cerbos" --pack "$root/test/bench/testdata" "$@"
