package load

import (
	"context"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// Draft checks a pack's schema and policies as a load would, and returns what they would change.
// Unlike a load, it takes a pack with no schema, and a version that was edited in place.
func (l *Loader) Draft(
	ctx context.Context, view graph.View, files []ingest.File, folder *preceptv1.Folder,
) (changes *storedv1.Pack, warnings []string, err error) {
	d, err := l.checkDraft(ctx, view, files, folder)
	if err != nil {
		return nil, nil, err
	}
	return d.entry, d.warnings, nil
}

// A draft is a change that can be backtested.
type draft struct {
	*packChange
	unloadable input.Problems // what a load would refuse all the same
}

func (l *Loader) checkDraft(ctx context.Context, view graph.View, files []ingest.File, folder *preceptv1.Folder) (*draft, error) {
	hasSchema := slices.ContainsFunc(files, func(f ingest.File) bool { return !strings.Contains(f.Name, "/") })
	if !hasSchema {
		files = append(files, ingest.TextFile("schema.yaml", "{}"))
	}
	pack, err := ingest.ParsePack(files)
	if err != nil {
		return nil, err
	}
	c := &draft{packChange: identifyPack(view, pack, nil, Origin{Folder: folder})}
	if !hasSchema {
		c.earlierEditions = nil
	}
	if c.hasNewSchemaFile {
		if err := l.mergeSchemaFile(ctx, c.packChange, pack); err != nil {
			return nil, err
		}
	}
	for _, p := range pack.Policies {
		switch i := slices.IndexFunc(c.policies, func(q *storedv1.Policy) bool { return rules.SameVersion(p, q) }); {
		case i < 0:
			c.policies = append(c.policies, p)
			c.unloadable.Add(pack.CutShort[p])
		case input.EqualIgnoringPlaces(c.policies[i], p):
			continue
		default:
			c.policies[i] = p
			edited := input.At(p.GetName().GetPlace(), "%s is already loaded, and a version never changes; to load this draft, give it a higher version", rules.VersionName(p))
			c.unloadable.Add(edited)
			c.warnings = append(c.warnings, edited.Error())
		}
		c.entry.Policies = append(c.entry.Policies, p)
	}
	set := rules.NewPolicySet(c.schema, c.policies)
	warnings, err := set.Check(l.Ledger.Now(), c.entry.GetPolicies())
	if err == nil {
		err = c.checkDropped(l.Ledger.Now())
	}
	if err != nil {
		return nil, err
	}
	unreported, err := l.unreportedWarnings(ctx, view, c.schema, set)
	c.warnings = slices.Concat(c.warnings, warnings, unreported)
	return c, err
}

// ProposeDraft proposes a draft's versions and its schema, and returns the proposal's id. They belong to no pack,
// so no later load of a pack is held to have dropped them.
func (l *Loader) ProposeDraft(ctx context.Context, by *access.Identity, files []ingest.File) (string, error) {
	return retryOnConflict(ctx, l, func(view graph.View) (id string, _ error) {
		d, err := l.checkDraft(ctx, view, files, nil)
		if err != nil {
			return "", err
		} else if d.unloadable.Err() != nil {
			return "", d.unloadable.Err()
		} else if d.entry.GetSchema() == nil && len(d.entry.GetPolicies()) == 0 {
			return "", input.Errorf("the draft changes nothing: the tenant has all its versions; edit a policy, and give it a higher version")
		}
		change := &storedv1.Pack{Schema: d.entry.GetSchema(), Policies: d.entry.GetPolicies()}
		if _, err := l.recheckProposed(ctx, view, change); err != nil {
			return "", err
		}
		prepared, err := prepareApprovalStep(by, &storedv1.Proposal{Pack: change})
		if err != nil {
			return "", err
		}
		err = l.withApprovals(ctx, by, func(b *ledger.Batch, known *approvalState) (err error) {
			if b.View().Definitions() != view.Definitions() {
				return ErrConflict
			}
			id, err = l.addProposal(b, known, change, prepared)
			return err
		})
		return id, err
	})
}
