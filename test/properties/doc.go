// Package properties holds the seeded property tests of the graph and the
// verdict. Single cases are left to each package's own tests.
//
// The seed is fixed. Each property gets 15 cases, or 150 with PRECEPT_TEST_FULL set. To search further:
//
//	go test ./test/properties -rapid.seed=7 -rapid.checks=5000
package properties
