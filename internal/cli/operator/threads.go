package operator

import (
	"os"
	"runtime"
)

// addSpareThreads lets Go run two more threads than there are cores. A load and the store's compaction can each keep
// a thread for 10 ms at a time, and Go reads no request while all are taken. The system makes a waking thread wait far less.
//
// It changes nothing where GOMAXPROCS is set, or under a container's limit, which more threads would use up in bursts.
func addSpareThreads() {
	const spare = 2
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) == runtime.NumCPU() {
		runtime.GOMAXPROCS(runtime.NumCPU() + spare)
	}
}
