// Package faults tests that Precept is immune to the kinds of fault that other
// policy engines and bitemporal stores have had. Each test is named for one
// kind. The disk and the clock fail here too; faults of transport are left to the clients.
package faults
