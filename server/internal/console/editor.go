package console

import (
	"archive/zip"
	"bytes"
	"net/url"
	"path"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// editorRoutes answer the editor's script, and take a draft on from its backtest.
var editorRoutes = []route{
	{"GET /console/draft/names", "DescribeSchema", (*handler).schemaNames},
	{"POST /console/draft/check", "CheckDraft", withForm(maxDraft, (*handler).checkDraft)},
	{"POST /console/draft/propose", "ProposeDraft", withForm(maxPackedDraft, (*handler).proposeDraft)},
	{"POST /console/draft/download", "Backtest", withForm(maxPackedDraft, (*handler).downloadDraft)},
}

const maxPackedDraft = 2 * maxDraft

// writeJSON answers a script with the result of a call.
func (h *handler) writeJSON(res proto.Message, err error) error {
	if err != nil {
		return err
	}
	text, err := protojson.MarshalOptions{EmitUnpopulated: true}.Marshal(res)
	if err != nil {
		return err
	}
	h.w.Header().Set("Content-Type", "application/json")
	_ = h.write(text) // it fails only when the client has gone
	return nil
}

func (h *handler) schemaNames() error {
	return h.writeJSON(h.api.DescribeSchema(h.ctx, &v1.DescribeSchemaRequest{}))
}

func (h *handler) checkDraft(form url.Values) error {
	return h.writeJSON(h.api.CheckDraft(h.ctx, &v1.CheckDraftRequest{Files: typedDraft(form)}))
}

// proposeDraft proposes the draft that was backtested, whatever has been typed since.
func (h *handler) proposeDraft(form url.Values) error {
	draft, err := decodeDraft(form.Get("draft"))
	if err != nil {
		return err
	}
	res, err := h.api.ProposeDraft(h.ctx, &v1.ProposeDraftRequest{Files: draft})
	if isUserError(err) {
		return h.showBacktest(backtestPage{Draft: draft}, err)
	} else if err != nil {
		return err
	}
	return h.redirect(proposalLink(res.GetProposalId()))
}

// downloadDraft gives a draft's one file, or an archive of its several.
func (h *handler) downloadDraft(form url.Values) error {
	draft, err := decodeDraft(form.Get("draft"))
	if err != nil {
		return err
	}
	name, contentType, content := plainFileName(draft[0]), "application/yaml", []byte(draft[0].GetText())
	if len(draft) > 1 {
		name, contentType = "draft.zip", "application/zip"
		content = zipped(draft)
	}
	h.startDownload(name, contentType)
	_ = h.write(content) // it fails only when the client has gone
	return nil
}

// plainFileName returns a file's name without its folders. A link from anyone may have named it.
func plainFileName(f *v1.File) string {
	name := path.Base(strings.ReplaceAll(f.GetName(), `\`, "/"))
	return strings.TrimSuffix(name, path.Ext(name)) + ".yaml"
}

func zipped(draft []*v1.File) []byte {
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for _, f := range draft {
		name := plainFileName(f)
		if name != "schema.yaml" {
			name = "policies/" + name
		}
		if w, err := archive.Create(name); err == nil { // writing to a buffer cannot fail
			_, _ = w.Write([]byte(f.GetText()))
		}
	}
	_ = archive.Close()
	return content.Bytes()
}
