package console

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"path"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func digestAssets() string {
	h := sha256.New()
	names, _ := fs.Glob(files, "static/*") // the pattern is valid, and embedded files can be read
	for _, name := range names {
		content, _ := files.ReadFile(name)
		h.Write(content)
	}
	return hex.EncodeToString(h.Sum(nil)[:6])
}

func (h *handler) asset() error {
	name := h.r.PathValue("file")
	content, err := files.ReadFile("static/" + name)
	if err != nil {
		return status.Error(codes.NotFound, "There is no such file.")
	}
	// The host's own table of types may be wrong, and a browser would then refuse the file.
	types := map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}
	h.w.Header().Set("Content-Type", types[path.Ext(name)])
	if h.query.Get("v") == h.release { // during an upgrade, another replica's page may ask for another release
		h.w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	_ = h.write(content) // it fails only when the client has gone
	return nil
}
