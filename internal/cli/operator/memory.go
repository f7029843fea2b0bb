package operator

import (
	"math"
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/precept-graph/precept/internal/engine/tenant"
)

// usableMemory returns the least of the machine's memory, its container's limit, and GOMEMLIMIT, or zero if none is known.
func usableMemory() int64 {
	least := debug.SetMemoryLimit(-1) // which only reads it
	for _, limit := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if bytes, err := limit(); err == nil && bytes > 0 {
			least = int64(min(uint64(least), bytes))
		}
	}
	if least == math.MaxInt64 {
		return 0
	}
	return least
}

// defaultCache returns the size of the cache for some usable memory. The cache grows only as far as decisions fill it.
func defaultCache(usable int64) int64 {
	const (
		least, most = 32 << 20, 16 << 30
		besideCache = 450 << 20 // the store's own memory, and the calls under way
	)
	if usable == 0 {
		return tenant.DefaultCacheBytes
	}
	return max(least, min(usable/4, (usable-besideCache)/2, most)) // the collector needs as much again
}

// limitMemory has garbage collected more often near 1.75 times the cache's size, unless GOMEMLIMIT sets another limit.
func limitMemory(cacheBytes int64) {
	const (
		minCacheBytes = 256 << 20
		otherBytes    = 96 << 20 // for calls under way, and where there is no cgo, the store's own cache
	)
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(max(cacheBytes, minCacheBytes)*7/4 + otherBytes)
	}
}
