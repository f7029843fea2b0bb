package console

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"fmt"
	"io"
	"mime/multipart"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/base/input"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

type backtestPage struct {
	Policies []policy
	Versions []string
	Draft    []*v1.File
	Unlinked bool // the draft is too large for an address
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
	var packed string
	draft, err := readDraft(form, h.uploads("files"))
	if err == nil {
		packed, err = encodeDraft(draft)
	}
	if err == nil && len(packed) <= maxDraftLink {
		return h.redirect(linkWithQuery("backtest", h.query, "draft", packed))
	}
	return h.showBacktest(backtestPage{Draft: draft, Unlinked: true}, err)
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
	p.Versions = req.GetVersions()
	switch {
	case in.err != nil:
		err = in.err
	case len(req.GetFiles())+len(req.GetVersions())+len(req.GetProposalId()) > 0:
		p.Result, err = h.api.Backtest(h.ctx, req)
	case in.text("edit") != "":
		p.Draft, err = draftOf(list, in.text("edit"))
	}
	p.Problem = message(err)
	if len(p.Draft) == 0 && len(req.GetVersions())+len(req.GetProposalId()) == 0 {
		p.Draft = []*v1.File{{Name: draftName}}
	}
	return h.showWithError(err, page{template: "backtest", Title: "Backtest", Section: "backtest", Data: p})
}

// draftOf returns the file of a version such as "refunds.standard@2", or of a policy's version in force.
func draftOf(list *v1.ListPoliciesResponse, named string) ([]*v1.File, error) {
	name, digits, _ := strings.Cut(named, "@")
	version, _ := strconv.ParseUint(digits, 10, 32)
	p, err := findPolicy(list, name, uint32(version))
	if err != nil {
		return nil, err
	}
	return []*v1.File{{Name: "policies/" + name + ".yaml", Text: p.GetYaml()}}, nil
}

type lookBackPage struct {
	Report  *v1.FlipReport
	Problem string
}

// lookBack covers the last 30 days, unless the address gives a start or an end.
func (h *handler) lookBack() error {
	if !h.query.Has("since") && !h.query.Has("until") && !h.query.Has("page") {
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

const (
	maxDraft = 4 << 20 // bytes, of all its files
	// maxDraftLink is the most that a draft may add to an address, which proxies commonly cut at 8 KiB.
	maxDraftLink = 6000
	draftName    = "policies/draft.yaml"
)

// readDraft returns the files that were uploaded, or else those that were typed.
func readDraft(form url.Values, uploads []*multipart.FileHeader) (draft []*v1.File, _ error) {
	for _, upload := range uploads {
		content, err := upload.Open()
		if err != nil {
			return nil, err
		}
		f, err := input.ReadFile(upload.Filename, content)
		_ = content.Close()
		if err != nil { // the upload is in memory, so the fault is in its content
			return nil, invalid("%v", err)
		}
		name := strings.TrimSuffix(f.Name, path.Ext(f.Name)) + ".yaml"
		if name != "schema.yaml" {
			name = "policies/" + name
		}
		draft = append(draft, &v1.File{Name: name, Text: f.Text})
	}
	if len(draft) == 0 {
		names := form["name"]
		for i, text := range form["text"] {
			name := draftName
			if i < len(names) {
				name = names[i]
			}
			draft = append(draft, &v1.File{Name: name, Text: text})
		}
	}
	for _, f := range draft {
		f.Text = strings.ReplaceAll(f.GetText(), "\r\n", "\n") // as a browser sends every text area
	}
	draft = slices.DeleteFunc(draft, func(f *v1.File) bool { return strings.TrimSpace(f.GetText()) == "" })
	if len(draft) == 0 {
		return nil, invalid("The draft is empty. Write a policy, or upload its file.")
	}
	return draft, nil
}

// encodeDraft puts a draft into text for an address, so that its backtest can be linked to with nothing stored.
func encodeDraft(draft []*v1.File) (string, error) {
	wire, err := proto.Marshal(&v1.BacktestRequest{Files: draft})
	if err != nil {
		return "", invalid("The draft is not UTF-8. Save it as UTF-8.")
	}
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, flate.BestCompression) // the level is valid, and writing to a buffer cannot fail
	_, _ = w.Write(wire)
	if err := w.Close(); err != nil {
		return "", fmt.Errorf("pack the draft: %w", err)
	}
	return base64.RawURLEncoding.EncodeToString(packed.Bytes()), nil
}

func decodeDraft(text string) ([]*v1.File, error) {
	var req v1.BacktestRequest
	compressed := base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(text))
	wire, err := io.ReadAll(io.LimitReader(flate.NewReader(compressed), maxDraft+1))
	if err != nil || len(wire) > maxDraft || proto.Unmarshal(wire, &req) != nil || len(req.GetFiles()) == 0 {
		return nil, invalid("The draft in this link is damaged, or was cut short. Ask for the link again.")
	}
	var draft []*v1.File
	for _, f := range req.GetFiles() { // only what the page shows: a link may not use up somebody's uploaded chunks
		draft = append(draft, &v1.File{Name: f.GetName(), Text: f.GetText()})
	}
	return draft, nil
}
