package graph

// CacheSize returns about how many bytes the cache holds, and how many it may.
func (g *Graph) CacheSize() (held, most int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.cache.weight, g.cache.most
}
