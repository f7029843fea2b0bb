package main

import (
	"os"
	"runtime/debug"
)

// paceCollector lets the heap grow further between collections, each of which goes over the whole
// cache, and has it collected sooner as it nears a bound. GOGC and GOMEMLIMIT take the place of each.
func paceCollector(cacheBytes int64) {
	const (
		percent = 300
		rest    = 384 << 20 // the store's own cache, calls under way, and their garbage
	)
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(2*cacheBytes + rest)
	}
}
