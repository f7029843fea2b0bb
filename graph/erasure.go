package graph

// followErasure forgets all that is cached, since any of it may hold an erased value.
func (g *Graph) followErasure() { g.cache.dropAll(facts, arrivals, priors, attempts, commits) }
