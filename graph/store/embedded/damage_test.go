package embedded

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/precept-graph/precept/graph/store"
)

// An image is the content of each file of a folder.
type image map[string]string

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// imageOf returns what a kill would leave.
func imageOf(t *testing.T, fs *vfs.MemFS) image {
	fs = fs.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: rand.New(rand.NewPCG(0, 0))})
	names, err := fs.List("data")
	check(t, err)
	im := image{}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == "LOCK" }) {
		f, err := fs.Open("data/" + name)
		check(t, err)
		data, err := io.ReadAll(f)
		check(t, err, f.Close())
		im[name] = string(data)
	}
	return im
}

func (im image) mount(t *testing.T) *vfs.MemFS {
	fs := vfs.NewCrashableMem()
	check(t, fs.MkdirAll("data", 0o700))
	for name, data := range im {
		f, err := fs.Create("data/"+name, vfs.WriteCategoryUnspecified)
		check(t, err)
		_, err = f.Write([]byte(data))
		check(t, err, f.Close())
	}
	return fs
}

func (im image) with(name, data string) image {
	changed := maps.Clone(im)
	changed[name] = data
	return changed
}

// commits is how many a folder has before it is damaged.
const commits = sequenceCount + 3

// appendSome commits records, each of which has one that was staged before it.
func appendSome(t *testing.T, db *DB, n int) {
	s := db.Tenant("t")
	for range n {
		check(t, s.Append(t.Context(), func(head uint64) ([]store.Record, uint64, error) {
			err := s.Stage(t.Context(), []store.Record{{Key: fmt.Sprint("staged", head), Label: "Fact"}})
			return []store.Record{{Key: fmt.Sprint(head), Label: "Entry"}}, head + 1, err
		}))
	}
}

// keptOrRefused reports whether a folder was refused, which must leave it as it is. Otherwise it must have every commit.
func keptOrRefused(t *testing.T, what string, im image) bool {
	t.Helper()
	fs := im.mount(t)
	db, err := OpenFS(fs, "data")
	if err != nil {
		if !strings.Contains(err.Error(), "restore a backup") || !maps.Equal(imageOf(t, fs), im) {
			t.Errorf("%s: the refusal names no way out, or changed the folder: %v", what, err)
		}
		return true
	}
	kept := 0
	for _, err := range db.Tenant("t").Scan(t.Context(), store.Range{}) {
		check(t, err)
		kept++
	}
	check(t, db.Close())
	if kept != 2*commits {
		t.Errorf("%s: it opened with %d records of %d", what, kept, 2*commits)
	}
	return false
}

func TestDamageIsKeptOrRefused(t *testing.T) {
	fs := vfs.NewCrashableMem()
	db, err := OpenFS(fs, "data")
	check(t, err)
	appendSome(t, db, sequenceCount)
	check(t, db.pebble.Flush())
	appendSome(t, db, 1)
	earlier := imageOf(t, fs)
	check(t, db.pebble.Flush())
	appendSome(t, db, 2)
	killed := imageOf(t, fs)
	check(t, db.Close())

	for how, im := range map[string]image{"killed": killed, "stopped": imageOf(t, fs)} {
		if keptOrRefused(t, how, im) {
			t.Fatalf("the folder that was only %s is refused", how)
		}
		rolledBack := maps.Clone(im)
		maps.DeleteFunc(rolledBack, func(name, _ string) bool { return strings.Contains(strings.ToLower(name), "manifest") })
		for name, data := range earlier {
			if strings.Contains(strings.ToLower(name), "manifest") {
				rolledBack[name] = data
			}
		}
		keptOrRefused(t, how+", with an earlier manifest", rolledBack)

		for name, data := range im {
			without := maps.Clone(im)
			delete(without, name)
			refused := keptOrRefused(t, how+", without "+name, without)
			isLog := strings.HasSuffix(name, ".log")
			for at := len(data) - 1; at >= 0 && (isLog || name == ackFileName || strings.HasPrefix(name, "MANIFEST")); at -= 1 + len(data)/12 {
				for damage, changed := range map[string]string{
					"flipped": data[:at] + string([]byte{data[at] ^ 1}) + data[at+1:],
					"cut":     data[:at],
					"zeroed":  data[:at] + strings.Repeat("\x00", len(data)-at),
				} {
					refused = keptOrRefused(t, fmt.Sprintf("%s, with %s %s at %d", how, name, damage, at), im.with(name, changed)) || refused
				}
			}
			if refused && (name == ackFileName || isLog && how == "stopped") {
				t.Errorf("%s: damage to %s loses nothing, and was refused", how, name)
			}
		}
	}
}

// A compaction may take the numbers off the keys that count writes, which are then seen whatever else is.
func TestAManifestThatLosesItsLastSequenceNumberIsRefused(t *testing.T) {
	fs := vfs.NewCrashableMem()
	db, err := OpenFS(fs, "data")
	check(t, err)
	db.merger.stop()
	appendSome(t, db, commits)
	check(t, db.pebble.Flush())
	for i := range 12 { // each adds a table that is then only moved, so that some manifest starts with such a move
		tenant := fmt.Sprint("u", i)
		check(t, db.Tenant(tenant).Stage(t.Context(), []store.Record{{Key: "k", Label: "Fact"}}), db.pebble.Flush())
		check(t, db.pebble.Compact(t.Context(), sequenceKey(0, 0), sequenceKey(sequenceCount, 0), false))
		check(t, db.pebble.Compact(t.Context(), []byte(tenant+"\x00"), []byte(tenant+"\x01"), false))
		im := imageOf(t, fs)
		for name, data := range im {
			if strings.HasPrefix(name, "MANIFEST") {
				const header = 7 // of a record, which ends with its length and its type
				first := header + int(binary.LittleEndian.Uint16([]byte(data[4:])))
				keptOrRefused(t, "with only the first record of "+name, im.with(name, data[:first]))
			}
		}
	}
	check(t, db.Close())
}

func TestAFirstStartThatLosesPowerStartsAgain(t *testing.T) {
	fs := vfs.NewCrashableMem()
	var mu sync.Mutex
	var crashes []*vfs.MemFS
	db, err := OpenFS(errorfs.Wrap(fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData {
			crashes = append(crashes, fs.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: len(crashes) % 2 * 100, RNG: rand.New(rand.NewPCG(0, 0))}))
		}
		return nil
	})), "data")
	check(t, err)
	check(t, db.Close())
	for _, crashed := range crashes {
		db, err := OpenFS(crashed, "data")
		check(t, err)
		check(t, db.Close())
	}
}
