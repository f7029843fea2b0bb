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
	"strings"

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
