#!/usr/bin/env bash
# Runs the engine's tests again with every tenant on PostgreSQL, and those of replicas.
# It is a part of test/run. To run it alone: test/postgres.sh with test/on-postgres.sh
set -euo pipefail
cd "$(dirname "$0")/.."
: "${PRECEPT_TEST_POSTGRES:?run this through test/postgres.sh with}"
export PRECEPT_TEST_STORE=postgres PRECEPT_TEST_FULL=1

# Both lists say what to leave out, so a package or a test that is new or renamed is never missed.
# These packages test nothing that depends on the kind of store.
store_independent='/(decide|evidence|checkpoint|render|apijson)$'
# These slower tests use no store, or only the embedded one, so here they would only repeat themselves.
embedded_only=(
  TestTheBinaryInstalledFromAGitURLRunsTheDemo TestRequestsPastALimit TestFilesPastALimit TestACommandWaitsOutTheRate
  TestAServerOutlastsAFullDisk TestADamagedFileStopsTheServerByName TestADamagedLogIsKeptOrRefusedAndWhatIsLeftCanBeRestored
  TestAnErasedValueIsInNoFileOfTheDataFolder TestLargeDecisions TestNoVerdictIsLostWhenUnsyncedWritesAre
  TestAFullDiskRefusesEveryCallUntilItHasRoom TestNoRetryRestsOnAWriteThatHasRoomAndIsNotYetSynced
  TestAFailedWriteOrSyncIsNeverTriedAgain TestAStartOnAFullDiskSaysSo TestATornWriteLosesNothingAcknowledged
)
# These try many random rules, and so test the evaluator. The other tests of their packages cover the store.
random_rules=(
  TestARandomRuleGetsTheStrictestVerdictOfAllReadings TestReadingLiveGivesTheVerdictOfAFullSnapshot TestEveryPromiseHoldsOfRealDecisions
)
# The tests that are named for Neo4j or PostgreSQL have other runs.
skip=$(IFS='|' && echo "^(${embedded_only[*]}|${random_rules[*]}|TestNeo4j.*|TestPostgres.*)\$")
engine=$(go list ./internal/engine/... | grep -vE "$store_independent")

# The list of packages is split into words on purpose. On a busy machine, test/e2e can pass the usual ten minutes.
go test -count=1 -vet=off -timeout 30m -skip "$skip" ./clients/go $engine ./test/{e2e,faults,changes,live,plans}
go test -count=1 -vet=off -run 'Cap|ALoop|WaitForAnother' ./rules
go test -count=1 -vet=off -run '^TestTheGraphEqualsTheNaiveModel$' ./test/properties -short -rapid.checks 30
# Each benchmark runs once, and small, to show that it still does.
PRECEPT_TEST_STORE='' PRECEPT_TEST_NEO4J='' go test -vet=off -run '^$' -bench . -benchtime 1x ./test/bench -orders 500
