package console

import (
	"net/url"
	"slices"
	"strings"
	"time"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

type backtestPage struct {
	Policies []policy
	Versions []string
	Draft    []*v1.File
	Packed   string // the draft that the result is of, as [encodeDraft] gives it
	Unlinked bool   // that is too large for an address
	Release  string // for the addresses of the editor's files
	Result   *v1.BacktestResponse
	Problem  string
}

func selection(in *parameters) *v1.Selection {
	s := &v1.Selection{Action: in.text("action"), Node: in.text("entity"), DryRuns: in.text("dry_runs") != ""}
	s.Since, s.Until = in.period()
	if s.GetNode() != "" && !strings.Contains(s.GetNode(), "/") {
		in.reject("entity", "an id with its type, such as Customer/7")
	}
	return s
}

// backtest runs the version, the proposal or the draft that the address names. With "edit", it only fills the editor.
func (h *handler) backtest() error {
	var p backtestPage
	var err error
	if packed := h.query.Get("draft"); packed != "" {
		p.Packed = packed
		p.Draft, err = decodeDraft(packed)
	}
	return h.showBacktest(p, err)
}

// submitDraft moves a draft into the address, where it fits.
func (h *handler) submitDraft(form url.Values) error {
	h.query = url.Values{}
	for _, name := range []string{"since", "until", "action", "entity", "dry_runs", "keep_dates", "page"} {
		h.query.Set(name, form.Get(name))
	}
	p := backtestPage{Draft: typedDraft(form), Unlinked: true}
	uploaded, err := uploadedDraft(h.uploads("files"))
	if err == nil && len(uploaded) > 0 && len(p.Draft) > 0 {
		err = h.checkUpload(uploaded)
	}
	switch {
	case err != nil:
		return h.showBacktest(p, err)
	case len(uploaded) > 0:
		p.Draft = uploaded
	case len(p.Draft) == 0:
		return h.showBacktest(p, invalid("The draft is empty. Write a policy, or upload its file."))
	}
	if p.Packed, err = encodeDraft(p.Draft); err == nil && len(p.Packed) <= maxDraftLink {
		return h.redirect(linkWithQuery("backtest", h.query, "draft", p.Packed))
	}
	return h.showBacktest(p, err)
}

// checkUpload refuses files with mistakes, which are not worth the loss of what was typed.
func (h *handler) checkUpload(files []*v1.File) error {
	res, err := h.api.CheckDraft(h.ctx, &v1.CheckDraftRequest{Files: files})
	if len(res.GetErrors()) > 0 {
		return invalid("%s\nSo the upload has not replaced your draft.", strings.Join(res.GetErrors(), "\n"))
	}
	return err
}

func (h *handler) showBacktest(p backtestPage, draftErr error) error {
	list, err := h.api.ListPolicies(h.ctx, &v1.ListPoliciesRequest{})
	if err != nil {
		return err
	}
	in := parameters{Values: h.query, err: draftErr}
	req := &v1.BacktestRequest{
		Files: p.Draft, ProposalId: in.text("proposal"), KeepDates: in.text("keep_dates") != "",
		Selection: selection(&in), PageSize: pageSize, PageToken: in.text("page"),
	}
	if in.text("version") != "" {
		req.Versions = h.query["version"]
	}
	p.Policies = byPolicy(list.GetVersions())
	p.Versions, p.Release = req.GetVersions(), h.release
	switch {
	case in.err != nil:
		err = in.err
	case len(req.GetFiles())+len(req.GetVersions())+len(req.GetProposalId()) > 0:
		p.Result, err = h.api.Backtest(h.ctx, req)
	case in.text("edit") != "":
		p.Draft, err = nextVersionOf(list, in.text("edit"))
	}
	p.Problem = message(err)
	if len(p.Draft) == 0 && len(req.GetVersions())+len(req.GetProposalId()) == 0 {
		p.Draft = []*v1.File{{Name: draftName}}
	}
	return h.showWithError(err, page{template: "backtest", Title: "Backtest", Section: "backtest", Data: p})
}

type lookBackPage struct {
	Report  *v1.FlipReport
	Problem string
}

// lookBack covers the last 30 days, unless the address gives a start or an end, or comes from the page's own form.
func (h *handler) lookBack() error {
	if !h.query.Has("since") && !h.query.Has("until") && !h.query.Has("page") && !h.query.Has("period") {
		h.query.Set("since", time.Now().UTC().AddDate(0, 0, -30).Format(time.DateOnly))
	}
	in := parameters{Values: h.query}
	req := &v1.LookBackRequest{Selection: selection(&in), PageSize: pageSize, PageToken: in.text("page")}
	var res *v1.LookBackResponse
	err := in.err
	if err == nil {
		res, err = h.api.LookBack(h.ctx, req)
	}
	return h.showWithError(err, page{template: "look-back", Title: "Look-back", Section: "look-back", Data: lookBackPage{res.GetReport(), message(err)}})
}

// formatStakes lists some sums, naming their arguments where those differ.
func formatStakes(all []*v1.Stake) (sums []string) {
	named := slices.ContainsFunc(all, func(s *v1.Stake) bool { return s.GetArgument() != all[0].GetArgument() })
	for _, s := range all {
		sum := s.GetAmount()
		if named {
			sum += " (" + s.GetArgument() + ")"
		}
		sums = append(sums, sum)
	}
	return sums
}
