package neo4j

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"

	"github.com/neo4j/neo4j-go-driver/v5/neo4j"

	"github.com/precept-graph/precept/graph/store"
)

// writeRecords makes each target and record that is not there yet, so it may be run again.
const writeRecords = `
	CALL () {
		UNWIND range(0, size($targets) - 1) AS i
		WITH i, $targets[i] AS target
		MERGE (n:Record {key: target[0]}) ON CREATE SET n += target[2], n:$(target[1])
		WITH n ORDER BY i
		RETURN collect(n) AS targets
	}
	CALL (targets) {
		UNWIND $records AS record
		MERGE (n:Record {key: record[0]})
		WITH n, record WHERE n.body IS NULL
		SET n += record[2], n:$(record[1])
		WITH n, record
		UNWIND record[3] AS link
		WITH n, link, targets[link[1]] AS target
		CREATE (n)-[:$(link[0]) {at: link[2]}]->(target)
	}`

// encode returns the parameters of writeRecords. The first record gets the mark, if there is one.
func (t *tenant) encode(recs []store.Record, mark string) (map[string]any, error) {
	model := t.db.model
	targets, records, indexes := []any{}, make([]any, len(recs)), map[string]int{}
	targetIndex := func(key string) int {
		i, seen := indexes[key]
		if !seen {
			label, props := model.Target(key)
			i = len(targets)
			indexes[key] = i
			targets = append(targets, []any{t.prefix + key, label, t.withTenant(props)})
		}
		return i
	}
	for i, r := range recs {
		readable := model.Copy(r)
		props := t.withTenant(readable.Props)
		props["label"], props["body"] = r.Label, append([]byte{}, r.Body...)
		if i == 0 && mark != "" {
			props["commit"] = mark
		}
		links := make([]any, 0, len(r.Links)+len(readable.Links))
		for _, l := range r.Links {
			if err := t.db.checkLink(l.Type); err != nil {
				return nil, err
			}
			links = append(links, []any{l.Type, targetIndex(l.To), t.prefix + l.To + separator + l.Order})
		}
		for _, l := range readable.Links {
			links = append(links, []any{l.Type, targetIndex(l.To)})
		}
		records[i] = []any{t.prefix + r.Key, r.Label, props, links}
	}
	return map[string]any{"targets": targets, "records": records}, nil
}

func (t *tenant) withTenant(props map[string]any) map[string]any {
	all := make(map[string]any, len(props)+4)
	maps.Copy(all, props)
	all["tenant"] = t.name
	return all
}

func (t *tenant) Stage(ctx context.Context, recs []store.Record) error {
	params, err := t.encode(recs, "")
	if err == nil {
		_, err = t.db.query(ctx, writeRecords, params)
	}
	return err
}

// lockHead takes the lock by writing, and only then reads. It also tells whether
// the commit with a mark was made: no other can be under way once it has the lock.
const lockHead = `
	MERGE (h:Head {tenant: $tenant}) SET h.locked = true
	WITH h OPTIONAL MATCH (n:Record {key: $marked})
	RETURN coalesce(h.revision, 0), coalesce(h.stamp, 0), ` + storedFormat + `, coalesce(h.commit = $mark OR n.commit = $mark, false)`

// storedFormat is an expression for the latest format that any release has marked the database with.
const storedFormat = `COLLECT { MATCH (f:Format) RETURN coalesce(max(f.version), 0) }[0]`

// readHead takes no lock, so it may see a commit whose indexes are still being written. No later query can miss
// them: this one's bookmark names the newest commit, and each query first waits for the bookmarks before it.
const readHead = `
	OPTIONAL MATCH (h:Head {tenant: $tenant})
	RETURN coalesce(h.revision, 0), coalesce(h.stamp, 0), ` + storedFormat

func (t *tenant) Head(ctx context.Context) (uint64, error) {
	known := t.knownHead()
	rows, err := t.db.query(ctx, readHead, map[string]any{"tenant": t.name})
	var head stampedHead
	var format int64
	if err == nil {
		err = scanRow(rows[0], &head.revision, &head.stamp, &format)
	}
	if err != nil {
		return 0, err
	}
	return uint64(head.revision), cmp.Or(store.CheckFormat(t.db.where, uint64(format)), t.learn(known, head))
}

// Append marks each commit with a random text. Where the reply to one is lost,
// the next attempt looks for that mark before it builds again. Comparing the
// records would not do, since another process may have written the same bytes.
func (t *tenant) Append(ctx context.Context, build func(head uint64) ([]store.Record, uint64, error)) error {
	mark, marked := "", t.prefix // Neo4j locks a key that it does not find, so even this one is the tenant's own
	return t.db.retry(ctx, func(ctx context.Context, session neo4j.SessionWithContext) error {
		tx, err := session.BeginTransaction(ctx, neo4j.WithTxTimeout(attemptTimeout))
		if err != nil {
			return err
		}
		known := t.knownHead()
		result, err := tx.Run(ctx, lockHead, map[string]any{"tenant": t.name, "marked": marked, "mark": mark})
		row, err := neo4j.SingleWithContext(ctx, result, err)
		var head stampedHead
		var format int64
		var committed bool
		if err == nil {
			err = scanRow(row, &head.revision, &head.stamp, &format, &committed)
		}
		if err != nil {
			return err
		} else if err := t.learn(known, head); err != nil || committed {
			return finalError{err}
		} else if err := store.CheckFormat(t.db.where, uint64(format)); err != nil {
			return finalError{err}
		}

		recs, newHead, err := build(uint64(head.revision))
		if err != nil || len(recs) == 0 && newHead == uint64(head.revision) {
			return finalError{err}
		}
		mark, marked = rand.Text(), t.prefix
		if len(recs) > 0 {
			marked = t.prefix + recs[0].Key
		}
		params, err := t.encode(recs, mark)
		if err != nil {
			return finalError{err}
		}
		next := head
		if newHead != uint64(head.revision) {
			next = stampedHead{int64(newHead), newStamp(newHead)}
		}
		params["tenant"], params["head"], params["stamp"], params["mark"] = t.name, next.revision, next.stamp, mark
		if result, err = tx.Run(ctx, writeRecords+" MATCH (h:Head {tenant: $tenant}) SET h.revision = $head, h.stamp = $stamp, h.commit = $mark", params); err == nil {
			_, err = result.Consume(ctx)
		}
		if err == nil {
			err = tx.Commit(ctx)
		}
		if err != nil {
			return err
		}
		return finalError{t.learn(head, next)}
	})
}

// Purge strips each record down to a mere target, and then deletes the targets that nothing links to.
func (t *tenant) Purge(ctx context.Context, keys []string) error {
	for some := range slices.Chunk(keys, 2*pageSize) {
		_, err := t.db.query(ctx, `
			UNWIND $keys AS key
			MATCH (n:Record {key: key}) USING INDEX n:Record(key) WHERE n.body IS NOT NULL
			SET n = {key: key, tenant: $tenant}
			WITH n OPTIONAL MATCH (n)-[l]->(target)
			DELETE l
			WITH collect(DISTINCT n) + collect(DISTINCT target) AS touched
			UNWIND touched AS n
			WITH DISTINCT n WHERE n.body IS NULL AND NOT EXISTS { (n)--() }
			DELETE n`, map[string]any{"keys": t.fullKeys(some), "tenant": t.name})
		if err != nil {
			return err
		}
	}
	return nil
}
