#!/usr/bin/env bash
# Checks the chart, the alert rules, the compose files and the release for this machine. Its arguments go to go test.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=$(deploy/tools.sh)
test/databases.sh
PATH="$tools:$PATH" go test -vet=off -count=1 -tags deploy ./test/deploy "$@"
