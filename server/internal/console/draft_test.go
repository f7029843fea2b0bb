package console_test

import (
	"bytes"
	"compress/flate"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func (v browser) upload(files map[string]string) answer {
	v.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for name, text := range files {
		part, _ := form.CreateFormFile("files", name) // writing to a buffer cannot fail
		_, _ = part.Write([]byte(text))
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
