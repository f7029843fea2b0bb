#!/usr/bin/env bash
# Usage: test/fuzz.sh [TIME [PATTERN]]
#
# Fuzzes each target whose name matches PATTERN for TIME, by default 15s. An input
# that fails is left in its package's testdata/fuzz, where go test runs it from
# then on: commit it with the fix. FUZZ_WORKERS is how many run at once, by default 1.
set -euo pipefail
cd "$(dirname "$0")/.."

time=${1:-15s} pattern=${2:-.} module=$(go list -m) failed=()
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

targets() { grep -ho '^func Fuzz[A-Za-z]*' "$1"/*_test.go | cut -d' ' -f2 | grep -E "$pattern" || true; }

for dir in $(git grep -l --untracked '^func Fuzz' -- '*_test.go' | xargs -n1 dirname | sort -u); do
  [[ $(targets "$dir") ]] || continue
  # Only our own code counts coverage. With -fuzz every dependency would, which makes the build and each input several times slower.
  go test -c -vet=off -gcflags="$module/...=-d=libfuzzer" -gcflags="$module/proto/...=" -o "$work/fuzz.test" "./$dir"
  for target in $(targets "$dir"); do
    if (cd "$dir" && nice "$work/fuzz.test" -test.run '^$' -test.fuzz "^$target\$" -test.fuzztime "$time" -test.fuzzminimizetime 20x \
      -test.parallel "${FUZZ_WORKERS:-1}" -test.fuzzcachedir "$(go env GOCACHE)/fuzz/precept/$dir") >"$work/log" 2>&1; then
      echo "ok    $dir $target $(grep -o 'execs: [0-9]*' "$work/log" | tail -1)"
    else
      echo "FAIL  $dir $target"
      grep -v '^fuzz: ' "$work/log"
      failed+=("$target")
    fi
  done
done
((${#failed[@]} == 0)) || { echo "failed: ${failed[*]}" >&2 && exit 1; }
