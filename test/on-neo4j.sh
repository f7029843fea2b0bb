#!/usr/bin/env bash
# Runs the tests of the Neo4j store, and the engine's again with every tenant on Neo4j.
# It is a part of test/run. To run it alone: test/neo4j.sh with test/on-neo4j.sh
set -euo pipefail
cd "$(dirname "$0")/.."
: "${PRECEPT_TEST_NEO4J:?run this through test/neo4j.sh with}"
export PRECEPT_TEST_STORE=neo4j PRECEPT_TEST_FULL=1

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
skip=$(IFS='|' && echo "^(${embedded_only[*]}|${random_rules[*]})\$")
engine=$(go list ./internal/engine/... | grep -vE "$store_independent")
with_neo4j_tests=$(grep -rl --include='*_test.go' '^func TestNeo4j' . | xargs -n1 dirname | sort -u)

# The two lists of packages are split into words on purpose. On a busy machine, test/e2e can pass the usual ten minutes.
go test -count=1 -vet=off -timeout 30m -skip "$skip" ./graph/store/neo4j ./clients/go $engine ./test/{e2e,faults,changes,live,plans} $with_neo4j_tests
go test -count=1 -vet=off -run 'Cap|ALoop|WaitForAnother' ./rules
go test -count=1 -vet=off -run '^TestTheGraphEqualsTheNaiveModel$' ./test/properties -short -rapid.checks 30
# Each benchmark runs once, and small, to show that it still does.
PRECEPT_TEST_STORE='' go test -vet=off -run '^$' -bench . -benchtime 1x ./test/bench -orders 500
