package operator

import (
	"runtime/debug"
	"testing"
)

func TestTheDefaultCacheFitsTheMemory(t *testing.T) {
	for usableMiB, wantMiB := range map[int64]int64{0: 256, 256: 32, 768: 159, 1024: 256, 8192: 2048, 1 << 20: 16384} {
		if got := defaultCache(usableMiB<<20) >> 20; got != wantMiB {
			t.Errorf("with %d MiB the cache has %d, want %d", usableMiB, got, wantMiB)
		}
	}
	if usableMemory() <= 0 {
		t.Error("the machine has no memory")
	}
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(200 << 20))
	if got := usableMemory(); got != 200<<20 {
		t.Errorf("GOMEMLIMIT leaves %d bytes", got)
	}
}
