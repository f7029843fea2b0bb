#!/usr/bin/env bash
# Runs the tests of the Neo4j store, those whose names start with TestNeo4j, and those of replicas, which start with TestShared.
# It is a part of test/run. To run it alone: test/neo4j.sh with test/on-neo4j.sh
set -euo pipefail
cd "$(dirname "$0")/.."
: "${PRECEPT_TEST_NEO4J:?run this through test/neo4j.sh with}"
export PRECEPT_TEST_STORE=neo4j PRECEPT_TEST_FULL=1

packages=$(grep -rlE --include='*_test.go' '^func Test(Neo4j|Shared)' . | xargs -n1 dirname | sort -u | grep -vx ./graph/store/neo4j)
go test -count=1 -vet=off ./graph/store/neo4j & # it mostly waits
store_tests=$!
status=0
# The list of packages is split into words on purpose.
go test -count=1 -vet=off -run '^Test(Neo4j|Shared)' $packages || status=$?
wait "$store_tests"
exit "$status"
