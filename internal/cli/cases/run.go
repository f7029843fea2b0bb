// Package cases runs a pack's own tests: requests, each with the verdict that it
// should get. Showing the results is left to the command.
package cases

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/ingest/live"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A Result is how one case came out.
type Result struct {
	Name, File string
	Line       int
	// Response answers the case's request, or the earlier request that went wrong.
	Response *preceptv1.ValidateActionResponse
	// Problem is empty where the case passed, and else says what was expected and what came.
	Problem string

	ruleResults []ruleResult
}

// Run runs the cases in the files under cases/ whose base name, with or without
// its extension, matches a pattern of [path.Match]. The results are in order of
// file and line. An error means that the pack or a case is unsound, not that a case failed.
func Run(ctx context.Context, pack fs.FS, pattern string) ([]Result, error) {
	return RunLive(ctx, pack, pattern, Live{})
}

// Live is what it takes to read sources live. The zero value reads none.
type Live struct {
	Sources []*live.Source
	HashKey ingest.HashKey
}

// RunLive is [Run] with live sources. A case that brings its own facts in their place reads none.
func RunLive(ctx context.Context, pack fs.FS, pattern string, from Live) (results []Result, err error) {
	files, err := ingest.PackFiles(pack)
	if err != nil {
		return nil, err
	}
	shared, err := openTenant(ctx, files, from)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, shared.Close()) }()
	s, err := schemaOf(files)
	if err != nil {
		return nil, err
	}
	all, err := read(pack, pattern, s)
	if err != nil {
		return nil, err
	}
	results = make([]Result, len(all))
	for i, c := range all {
		if c.needsOwnTenant() {
			results[i], err = c.runAlone(ctx, files, from)
		} else {
			results[i], err = c.runOn(ctx, shared)
		}
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

// openTenant returns a new tenant that holds a pack.
func openTenant(ctx context.Context, files []ingest.File, from Live) (*tenant.Tenant, error) {
	t, err := tenant.InMemory(ctx, tenant.Options{Offline: true, Sources: from.Sources, HashKey: from.HashKey})
	if err != nil {
		return nil, err
	}
	if _, err = t.OfferPack(ctx, files); err == nil {
		_, err = t.StartSources(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

func schemaOf(files []ingest.File) (*schema.Schema, error) {
	pack, err := ingest.ParsePack(files)
	if err != nil {
		return nil, err
	}
	return schema.New(pack.Schema)
}

// needsOwnTenant reports whether the case would leave something that another could see, or must not see the pack's facts.
func (c *testCase) needsOwnTenant() bool {
	return c.omitsPackFacts || len(c.after) > 0 || !c.request.GetDryRun()
}

func (c *testCase) runAlone(ctx context.Context, files []ingest.File, from Live) (_ Result, err error) {
	if c.omitsPackFacts || slices.ContainsFunc(from.Sources, c.hasFactsOf) {
		from = Live{}
	}
	var factFiles, others []ingest.File
	for _, f := range files {
		if (c.omitsPackFacts || c.packArrived != nil) && strings.HasPrefix(strings.ToLower(f.Name), "facts/") {
			factFiles = append(factFiles, f)
		} else {
			others = append(others, f)
		}
	}
	t, err := openTenant(ctx, others, from)
	if err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, t.Close()) }()
	if !c.omitsPackFacts {
		slices.SortFunc(factFiles, func(a, b ingest.File) int { return strings.Compare(a.Name, b.Name) })
		for _, f := range factFiles {
			if err := loadFile(ctx, t, f, c.packArrived); err != nil {
				return Result{}, err
			}
		}
	}
	return c.runOn(ctx, t)
}

// hasFactsOf reports whether the case loads facts from a source that has reads, and which those would hide.
func (c *testCase) hasFactsOf(source *live.Source) bool {
	for _, earlier := range c.after {
		if l, isLoad := earlier.(*load); isLoad && slices.ContainsFunc(l.facts, func(f fact) bool { return f.source == source.Name }) {
			return len(source.Reads) > 0
		}
	}
	return false
}

func (c *testCase) runOn(ctx context.Context, t *tenant.Tenant) (result Result, err error) {
	result = Result{Name: c.name, File: c.place.GetFile(), Line: int(c.place.GetLine())}
	state := &runState{Tenant: t, decisions: map[*step]string{}}
	for _, earlier := range c.after {
		err := earlier.run(ctx, state)
		if wrong, ok := errors.AsType[*wrongAnswerError](err); ok {
			result.Response, result.Problem = wrong.response, wrong.problem
			return result, nil
		} else if err != nil {
			return result, err
		}
	}
	result.Response, result.Problem, err = c.send(ctx, state)
	result.ruleResults = state.ruleResults
	return result, err
}
