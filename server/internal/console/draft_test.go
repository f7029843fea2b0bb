package console_test

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"html"
	"io/fs"
	"mime/multipart"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

func (v browser) upload(files map[string]string, pairs ...string) answer {
	v.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for name, text := range files {
		part, _ := form.CreateFormFile("files", name) // writing to a buffer cannot fail
		_, _ = part.Write([]byte(text))
	}
	for pair := range slices.Chunk(pairs, 2) {
		_ = form.WriteField(pair[0], pair[1])
	}
	_ = form.WriteField("drawn_for", v.signer())
	_ = form.Close()
	return v.with("Content-Type", form.FormDataContentType()).send(http.MethodPost, "backtest", &body)
}

func TestADraftIsBacktestedHoweverItComes(t *testing.T) {
	s := newShop(t)
	s.refund(10)
	s.refund(30)
	s.refund(45)
	v := serve(t, s).as(s.grantRole("abe", "author"))
	draft := fmt.Sprintf(shopPolicy, 2, 20)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(draft, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	found := []string{"Decided again 3", "Verdicts that flip 2", "At stake 75.00 EUR", "refunds#large allow would be review 2", "How it was judged"}
	for _, sent := range []answer{v.post("backtest", "text", draft), v.upload(map[string]string{"next.yml": wide, "schema.yaml": shopSchema})} {
		v.get(sent.is(303).header.Get("Location")).is(200, found...).is(200, `money("20.00 EUR")`)
	}
	v.get("backtest?proposal="+s.propose("")).is(200, found...)
	v.get("backtest?version=refunds@1").is(200, "No verdict flips", "How it was judged")
	v.get(v.post("backtest", "text", draft, "since", "2026-03-02").header.Get("Location")).is(200, "nothing to decide again")

	large := draft
	for range 500 {
		large += "# " + rand.Text() + "\n"
	}
	v.post("backtest", "text", large).is(200, found...).is(200, "too large for a link")
}

func TestABadDraftKeepsItsTextAndSaysWhere(t *testing.T) {
	v := openAsAdmin(newShop(t))
	misspelt := strings.Replace(fmt.Sprintf(shopPolicy, 2, 20), "order.total,", "order.totl,", 1)
	v.get(v.post("backtest", "text", misspelt).header.Get("Location")).is(400, "policies/draft.yaml:7:", `did you mean "total"`, "order.totl, because")
	v.post("backtest", "text", " \r\n").is(400, "The draft is empty")
	v.upload(map[string]string{"old.yaml": "policy: caf\xe9"}).is(400, "old.yaml:1", "save the file as UTF-8")
	v.upload(map[string]string{"big.yaml": strings.Repeat("#", 2<<20)}).is(400, "big.yaml", "larger than")

	var bomb bytes.Buffer
	w, _ := flate.NewWriter(&bomb, flate.BestSpeed) // the level is valid, and writing to a buffer cannot fail
	_, _ = w.Write(make([]byte, 12<<20))
	_ = w.Close()
	v.get("backtest?draft="+base64.RawURLEncoding.EncodeToString(bomb.Bytes())).is(400, "damaged")
}

const neverPolicy = `{policy: never, version: 1, restricts: [refund], rules: [{id: r, require: "false"}]}`

// packed returns some policy files as an address or a form carries them.
func packed(t *testing.T, texts ...string) string {
	t.Helper()
	draft := &v1.BacktestRequest{}
	for i, text := range texts {
		draft.Files = append(draft.Files, &v1.File{Name: fmt.Sprintf("policies/%d.yaml", i), Text: text})
	}
	wire, err := proto.Marshal(draft)
	if err != nil {
		t.Fatal(err)
	}
	var compressed bytes.Buffer
	w, _ := flate.NewWriter(&compressed, flate.BestSpeed) // the level is valid, and writing to a buffer cannot fail
	_, _ = w.Write(wire)
	_ = w.Close()
	return base64.RawURLEncoding.EncodeToString(compressed.Bytes())
}

// field returns the first text that a pattern's group matches in a page.
func (a answer) field(pattern string) string {
	a.t.Helper()
	found := regexp.MustCompile(pattern).FindStringSubmatch(a.body)
	if found == nil {
		a.t.Fatalf("%s has nothing like %s: %.1000s", a.what, pattern, a.text())
	}
	return html.UnescapeString(found[1])
}

func TestADraftGovernsOnceASecondAuthorApprovesIt(t *testing.T) {
	s := newShop(t)
	s.refund(30)
	server := serve(t, s)
	abe, bea := server.as(s.grantRole("abe", "author")), server.as(s.grantRole("bea", "author"))
	text := abe.get("backtest?edit=refunds@1").is(200, "version: 2 valid_from: 2026-03-01").field(`(?s)<textarea[^>]*>\n(.*?)</textarea>`)
	text = strings.Replace(text, "50.00", "20.00", 1)
	result := abe.get(abe.post("backtest", "text", text).header.Get("Location")).is(200, "Verdicts that flip 1", "refunds v2", "Propose it")
	draft := result.field(`name="draft" value="([^"]*)">Propose`)
	if got := abe.post("draft/download", "draft", draft).is(200).body; got != text {
		t.Errorf("the download is %q", got)
	}

	proposal := abe.post("draft/propose", "draft", draft).is(303).header.Get("Location")
	abe.post("draft/propose", "draft", draft).leadsTo(proposal)
	abe.get(proposal).is(200, "refunds v2 Open", "You cannot approve it: nobody approves their own", "Reject", "!Approve")
	if got := abe.post(proposal, "answer", "approve", "note", "It is good").is(403, "nobody approves their own").field(`name="note" value="([^"]*)"`); got != "It is good" {
		t.Errorf("the note is now %q", got)
	}
	verdict := func() v1.Verdict {
		return must(t, s.ValidateAction, s.agent, tenanttest.Refund("ours", 30)).GetVerdict()
	}
	if verdict() != v1.Verdict_VERDICT_ALLOW {
		t.Error("a proposal governs")
	}
	bea.post(proposal, "answer", "approve").leadsTo(proposal)
	if verdict() != v1.Verdict_VERDICT_REVIEW {
		t.Error("an approved draft does not govern")
	}

	// The pack that it began in loads as before, with or without it, and does not undo it.
	s.Pack(shopSchema, fmt.Sprintf(shopPolicy, 1, 50))
	if verdict() != v1.Verdict_VERDICT_REVIEW {
		t.Error("the old pack has undone the draft")
	}
	s.Pack(shopSchema, fmt.Sprintf(shopPolicy, 1, 50)+"---\n"+text)
	abe.get("policies/refunds?version=1&from=2").is(200, "Changes from v1 to v2")
}

func TestADraftThatCannotBeLoadedIsNotProposed(t *testing.T) {
	s := newShop(t)
	v := serve(t, s).as(s.grantRole("abe", "author"))
	for draft, why := range map[string]string{
		fmt.Sprintf(shopPolicy, 1, 20): "policies/0.yaml:2:9: refunds v1 is already loaded",
		fmt.Sprintf(shopPolicy, 1, 50): "changes nothing",
		strings.Replace(fmt.Sprintf(shopPolicy, 2, 20), "order.total,", "order.totl,", 1):                                    `did you mean "total"`,
		"policy: p\nversion: 1\nrestricts: [refund]\nrules:\n  - id: r\n    require: \"true\"\n    because: See ticket #7\n": "policies/0.yaml:7",
	} {
		v.post("draft/propose", "draft", packed(t, draft)).is(400, why, "policy:")
	}
	v.get("policies").is(200, "!Proposals")
}

func TestAProposalThatWasOvertakenIsStale(t *testing.T) {
	s := newShop(t)
	server := serve(t, s)
	abe, bea := server.as(s.grantRole("abe", "author")), server.as(s.grantRole("bea", "author"))
	first := abe.post("draft/propose", "draft", packed(t, fmt.Sprintf(shopPolicy, 2, 20))).header.Get("Location")
	second := abe.post("draft/propose", "draft", packed(t, fmt.Sprintf(shopPolicy, 2, 30))).header.Get("Location")
	bea.post(first, "answer", "approve").is(303)
	bea.get(second).is(200, "refunds v2 Stale", "has gained version 2", "!Approve", "!Backtest it")
	bea.get("policies").is(200, "refunds v2 Stale", "!Open")
	bea.post(second, "answer", "approve").is(409, "is stale")
}

func TestAVersionThatStillGovernsOldOrdersSaysSo(t *testing.T) {
	s := emptyShop(t)
	const version = "{policy: refunds, version: %d, valid_from: %s, clock: args.order.placed_at, permits: [refund], rules: [{id: r, require: 'true'}]}\n"
	s.Pack(strings.Replace(shopSchema, "total: money,", "total: money, placed_at: timestamp,", 1),
		fmt.Sprintf(version, 1, "always")+"---\n"+fmt.Sprintf(version, 2, "2026-02-01"))
	v := openAsAdmin(s)
	v.get("policies").is(200, "v1 can still govern")
	v.get("policies/refunds?version=1").is(200, "v1 Superseded, can still govern")
	v.get("backtest?edit=refunds@1").is(200, "version: 3")
}

func TestABadUploadLeavesWhatWasTyped(t *testing.T) {
	v := openAsAdmin(newShop(t))
	for content, why := range map[string]string{"policy: caf\xe9": "save the file as UTF-8", "": "is empty", "polcy: a": "has not replaced your draft"} {
		v.upload(map[string]string{"bad.yaml": content}, "text", "# an hour of work").is(400, why, "# an hour of work")
	}
}

func TestADraftOfSeveralFilesDownloadsAsAnArchive(t *testing.T) {
	body := openAsAdmin(newShop(t)).post("draft/download", "draft", packed(t, "a", "b")).is(200).body
	archive, err := zip.NewReader(strings.NewReader(body), int64(len(body)))
	if err != nil {
		t.Fatal(err)
	}
	if text, err := fs.ReadFile(archive, "policies/1.yaml"); string(text) != "b" {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestALookBackNamesTheDecisionItsOutcomeAndWhatWasRetracted(t *testing.T) {
	for retraction, named := range map[string]string{
		`{"node":"Order/ours","props":{"total":null},"retract":true,"valid_from":"always","source":"erp"}`: "Order/ours Retracts total",
		`{"node":"Order/ours","retract":true,"valid_from":"always","source":"erp"}`:                        "Order/ours Retracts",
	} {
		s := newShop(t)
		id := s.refund(30)
		must(t, s.ReportOutcome, tenant.Admin(), &v1.ReportOutcomeRequest{DecisionId: id, Status: v1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED})
		s.Facts(retraction)
		v := openAsAdmin(s)
		v.get("look-back").is(200, "nothing to decide again") // it is older than 30 days
		page := v.get("look-back?period=chosen").is(200, id, "Outcome: succeeded", named)
		if from := page.field(`name="since"[^>]* value="([^"]*)"`); from != "" {
			t.Errorf("From was emptied, and is %q", from)
		}
	}
}
