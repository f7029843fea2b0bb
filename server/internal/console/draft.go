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
	"regexp"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/base/input"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	maxDraft = 4 << 20 // bytes, of all its files
	// maxDraftLink is the most that a draft may add to an address, which proxies commonly cut at 8 KiB.
	maxDraftLink = 6000
	draftName    = "policies/draft.yaml"
)

// typedDraft returns the files that were typed, but for empty ones.
func typedDraft(form url.Values) (draft []*v1.File) {
	names := form["name"]
	for i, text := range form["text"] {
		f := &v1.File{Name: draftName, Text: strings.ReplaceAll(text, "\r\n", "\n")} // as a browser sends every text area
		if i < len(names) {
			f.Name = names[i]
		}
		if strings.TrimSpace(text) != "" {
			draft = append(draft, f)
		}
	}
	return draft
}

// uploadedDraft returns the files that were uploaded.
func uploadedDraft(uploads []*multipart.FileHeader) (draft []*v1.File, _ error) {
	for _, upload := range uploads {
		content, err := upload.Open()
		if err != nil {
			return nil, err
		}
		f, err := input.ReadFile(upload.Filename, content)
		_ = content.Close()
		if err != nil { // the upload is in memory, so the fault is in its content
			return nil, invalid("%v", err)
		} else if strings.TrimSpace(f.Text) == "" {
			return nil, invalid("%s is empty. Upload a file with a policy in it.", input.Quote(f.Name))
		}
		name := strings.TrimSuffix(f.Name, path.Ext(f.Name)) + ".yaml"
		if name != "schema.yaml" {
			name = "policies/" + name
		}
		draft = append(draft, &v1.File{Name: name, Text: strings.ReplaceAll(f.Text, "\r\n", "\n")})
	}
	return draft, nil
}

var (
	versionLine   = regexp.MustCompile(`(?m)^version: .*$`)
	validFromLine = regexp.MustCompile(`(?m)^valid_from: .*\n`)
)

// nextVersionOf returns the text of a version such as "refunds.standard@2", or of a policy's version in force, as that policy's
// next version. It starts today, unless the original starts later, so that it does not rewrite the past unless its author says so.
func nextVersionOf(list *v1.ListPoliciesResponse, named string) ([]*v1.File, error) {
	name, digits, _ := strings.Cut(named, "@")
	version, _ := strconv.ParseUint(digits, 10, 32)
	p, err := findPolicy(list, name, uint32(version))
	if err != nil {
		return nil, err
	}
	text, header := p.GetYaml(), fmt.Sprint("version: ", p.Versions[0].GetVersion()+1)
	if now := list.GetNow().AsTime(); p.GetValidFrom().AsTime().Before(now) {
		text = validFromLine.ReplaceAllString(text, "")
		header += "\nvalid_from: " + now.Format(time.DateOnly)
	}
	return []*v1.File{{Name: "policies/" + strings.ReplaceAll(name, "/", "-") + ".yaml", Text: versionLine.ReplaceAllString(text, header)}}, nil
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
