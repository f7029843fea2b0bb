package embedded

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/store/internal/storetest"
)

func TestSuite(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Tenants {
		db, err := Open(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if err := db.Close(); err != nil {
				t.Error(err)
			}
		})
		return db.Tenant
	})
}

func TestANewerFormatIsRefusedByName(t *testing.T) { expectFormatRefused(t, "99") }

func TestAnUnreleasedFormatIsRefusedByName(t *testing.T) { expectFormatRefused(t, "4") }

func expectFormatRefused(t *testing.T, version string) {
	dir := t.TempDir()
	db, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	if err := db.pebble.Set([]byte(formatKey), []byte(version), pebble.Sync); err != nil {
		t.Fatal(err)
	}
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	for range 2 { // the refusal leaves the folder unlocked, and as it was
		if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "format version "+version) || !strings.Contains(err.Error(), dir) {
			t.Errorf("got %v", err)
		}
	}
}

func TestANewFolderIsItsOwnersAlone(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	db, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	info, err := os.Stat(dir)
	if err = errors.Join(err, db.Close()); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("got %v, %v", info, err)
	}
}

func BenchmarkAppend(b *testing.B) {
	db, err := Open(b.TempDir())
	for err == nil && b.Loop() {
		err = db.Tenant("t").Append(b.Context(), func(head uint64) ([]store.Record, uint64, error) {
			return []store.Record{{Key: strconv.FormatUint(head, 10), Label: "Entry", Body: make([]byte, 500)}}, head + 1, nil
		})
	}
	if err != nil || db.Close() != nil {
		b.Fatal(err)
	}
}
