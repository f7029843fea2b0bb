package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A cgroup has the kernel bound a session's memory and processes.
type cgroup struct {
	// folders has one folder on cgroup v2, and two on v1.
	folders []string
	// events is the file that counts the processes that were killed for lack of memory.
	events string
}

// newCgroup returns nil where this user can make none.
func newCgroup(l limits, j *journal) *cgroup {
	own := map[string]string{}
	for line := range strings.Lines(string(readSmallFile("/proc/self/cgroup"))) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 {
			own[fields[1]] = filepath.Join("/sys/fs/cgroup", fields[1], fields[2])
		}
	}
	c, name := &cgroup{}, "/precept-"+rand.Text()
	create := func(folder, file string, value int64) bool {
		if j.record(change{Kind: madeCgroup, Path: folder}) != nil || os.Mkdir(folder, 0o755) != nil {
			return false
		}
		c.folders = append(c.folders, folder)
		return writeNumber(folder+"/"+file, value) == nil
	}
	if own["memory"] != "" && own["pids"] != "" {
		memory := own["memory"] + name
		if !create(memory, "memory.limit_in_bytes", l.memoryBytes()) || !create(own["pids"]+name, "pids.max", l.Processes) {
			return nil
		}
		_ = writeNumber(memory+"/memory.memsw.limit_in_bytes", l.memoryBytes()) // it is there only where swap is counted
		c.events = memory + "/memory.oom_control"
		return c
	}
	folder := delegatedParent(own[""]) + name
	if folder == name || !create(folder, "memory.max", l.memoryBytes()) || writeNumber(folder+"/pids.max", l.Processes) != nil {
		return nil
	}
	_ = writeNumber(folder+"/memory.swap.max", 0) // likewise
	c.events = folder + "/memory.events"
	return c
}

// delegatedParent returns the cgroup v2 under which a session's can be made, or "". A cgroup that has processes cannot
// pass controllers on, so under systemd's user manager it is the one above this process's.
func delegatedParent(own string) string {
	candidates := []string{own}
	if strings.Contains(filepath.Dir(own), "/user@") {
		candidates = append(candidates, filepath.Dir(own))
	}
	for _, folder := range candidates {
		controllers := strings.Fields(string(readSmallFile(folder + "/cgroup.subtree_control")))
		if slices.Contains(controllers, "memory") && slices.Contains(controllers, "pids") {
			return folder
		}
	}
	return ""
}

func writeNumber(name string, n int64) error {
	f, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(strconv.FormatInt(n, 10))
	return errors.Join(err, f.Close())
}

func (c *cgroup) add(pid int) (err error) {
	for _, folder := range c.folders {
		err = errors.Join(err, writeNumber(folder+"/cgroup.procs", int64(pid)))
	}
	return err
}

// A meter tells when a session has passed its limit on memory or processes.
type meter struct {
	limits
	cgroup *cgroup // may be nil
	// root is the sandbox's root folder, and tmpfs are the paths in it whose files are in memory.
	root  *os.File
	tmpfs []string
}

// check returns nil while the session is within its limits.
func (m meter) check() *EndedError {
	outOfMemory := &EndedError{"memory limit", fmt.Sprintf("it reached its limit of %d MiB of memory", m.MemoryMiB)}
	if m.cgroup != nil {
		if sumFields(readSmallFile(m.cgroup.events), "oom_kill") > 0 {
			return outOfMemory
		}
		return nil
	}
	room := m.memoryBytes()
	for _, path := range m.tmpfs {
		var used unix.Statfs_t
		if unix.Statfs(pathOf(m.root)+path, &used) == nil && used.Type == unix.TMPFS_MAGIC { // it is gone once the sandbox has ended
			room -= int64(used.Blocks-used.Bfree) * int64(used.Bsize) //nolint:unconvert // its type depends on the processor
		}
	}
	proc := os.DirFS(pathOf(m.root) + "/proc")
	processes, _ := fs.Glob(proc, "[0-9]*") // the pattern is sound
	var threads, resident int64
	statuses := map[string][]byte{}
	for _, pid := range processes {
		statuses[pid], _ = fs.ReadFile(proc, pid+"/status") // it may have ended
		threads += sumFields(statuses[pid], "Threads:")
		resident += sumFields(statuses[pid], "RssAnon:", "RssShmem:", "VmSwap:") << 10
	}
	if threads > m.Processes {
		return &EndedError{"process limit", fmt.Sprintf("it passed its limit of %d processes", m.Processes)}
	} else if resident <= room {
		return nil
	}
	// That sum counts a shared page once for each process. The exact one is slow to get.
	for _, pid := range processes {
		if exact, err := fs.ReadFile(proc, pid+"/smaps_rollup"); err == nil {
			room -= sumFields(exact, "Pss_Anon:", "Pss_Shmem:", "SwapPss:") << 10
		} else {
			room -= sumFields(statuses[pid], "RssAnon:", "RssShmem:", "VmSwap:") << 10
		}
	}
	if room < 0 {
		return outOfMemory
	}
	return nil
}

// pathOf returns a short path to an open file or folder.
func pathOf(f *os.File) string { return fmt.Sprint("/proc/self/fd/", f.Fd()) }

// sumFields adds up the numbers on the lines that start with some names.
func sumFields(text []byte, names ...string) (sum int64) {
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > 1 && slices.Contains(names, fields[0]) {
			n, _ := strconv.ParseInt(fields[1], 10, 64) // the kernel wrote it
			sum += n
		}
	}
	return sum
}
