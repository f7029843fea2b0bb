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
		least   = 256 << 20 // of cache to make room for
		rest    = 96 << 20  // for calls under way, and where there is no cgo, the store's own cache
	)
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(2*max(cacheBytes, least) + rest)
	}
}
