package embedded

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func TestACompactionThatHasBegunIsNotCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var isCompacting atomic.Bool
	db, err := OpenFS(errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if isCompacting.Load() && op.Kind == errorfs.OpCreate && isTable(op.Path) {
			cancel()
		}
		return nil
	})), "data")
	check(t, err)
	appendSome(t, db, 1)
	check(t, db.pebble.Flush())
	appendSome(t, db, 1)
	check(t, db.pebble.Flush())
	appendSome(t, db, 1)
	isCompacting.Store(true)
	check(t, compact(ctx, db.pebble, []byte("t"), []byte("u")))
	if err := compact(ctx, db.pebble, []byte("t"), []byte("u")); !errors.Is(err, context.Canceled) {
		t.Errorf("one that had not begun gives %v", err)
	}
	check(t, db.Close())
}
