package load

import (
	"context"
	"sync"

	"github.com/precept-graph/precept/ingest"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A mapCache holds each map that has been used, by name, since compiling one costs more than loading an event.
type mapCache struct {
	mu     sync.Mutex
	byName map[string]cachedMap
}

type cachedMap struct {
	stored *storedv1.Map // nil for a built-in one
	*ingest.Map
}

// Map returns the latest map of a name that a pack brought, or else the built-in one.
func (l *Loader) Map(ctx context.Context, name string) (m *ingest.Map, err error) {
	if err := l.Ledger.CatchUp(ctx); err != nil {
		return nil, err
	}
	packs := l.Graph.Head().Definitions().Packs
	stored := storedMap(packs, name)
	l.maps.mu.Lock()
	defer l.maps.mu.Unlock()
	if cached, found := l.maps.byName[name]; found && cached.stored == stored {
		return cached.Map, nil
	}
	if stored != nil {
		m, err = ingest.ParseMap(ingest.Text(stored.GetFile(), stored.GetText()))
	} else {
		var others []string
		for _, p := range packs {
			for _, other := range p.GetMaps() {
				if storedMap(packs, other.GetName()) != nil {
					others = append(others, other.GetName())
				}
			}
		}
		m, err = ingest.BuiltinMap(name, others...)
	}
	if err != nil {
		return nil, err
	}
	if l.maps.byName == nil {
		l.maps.byName = map[string]cachedMap{}
	}
	l.maps.byName[name] = cachedMap{stored, m}
	return m, nil
}
