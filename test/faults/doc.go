// Package faults tests that Precept is immune to the kinds of fault that other
// policy engines and bitemporal stores have had. Each test is named for one
// kind. Faults of transport, of the store and of the log are left to those packages.
package faults
