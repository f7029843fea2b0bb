// Package model holds one seeded test that looks for wrong ALLOWs. It runs a shop through random
// requests, retries, reviews, permits, outcomes, observing, revocations, pack changes, restarts and
// restores, keeps its own record of what ran, and checks that against the shop's rules.
//
// To search further, give it more stories or another seed. A failure names the seed that repeats it.
//
//	go test ./test/model -stories 5000 -seed 1000
package model
