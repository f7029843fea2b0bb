package operator

import (
	"os"
	"runtime/debug"
)

// tuneGC makes garbage collections rarer, since each goes over the whole cache, and sets a memory limit
// near which they are more frequent. GOGC overrides the first setting, and GOMEMLIMIT the second.
func tuneGC(cacheBytes int64) {
	const (
		gcPercent     = 300
		minCacheBytes = 256 << 20
		otherBytes    = 96 << 20 // for calls under way, and where there is no cgo, the store's own cache
	)
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(2*max(cacheBytes, minCacheBytes) + otherBytes)
	}
}
