package main

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// stdin is the path that stands for standard input.
const stdin = "-"

// openFile opens a file, a pipe or standard input, and returns it with the name that errors call it by.
func openFile(cmd *cobra.Command, path string) (string, io.ReadCloser, error) {
	if path == stdin {
		return "stdin", io.NopCloser(cmd.InOrStdin()), nil
	}
	if isFolder(path) {
		return "", nil, fmt.Errorf("%s is a folder; name a file", path)
	}
	f, err := os.Open(path)
	return path, f, err
}

// withFile gives use a file that can be read more than once. It keeps a pipe in a temporary file.
func withFile(cmd *cobra.Command, path string, use func(ingest.File) error) (err error) {
	name, r, err := openFile(cmd, path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	f, _ := r.(*os.File)
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		if f, err = os.CreateTemp("", "precept-"); err != nil {
			return err
		}
		_ = os.Remove(f.Name()) // where an open file can be removed, not even an interrupt leaves it behind
		defer func() { _, _ = f.Close(), os.Remove(f.Name()) }()
		if _, err := io.Copy(f, r); err != nil {
			return fmt.Errorf("read %s: %w", name, err)
		}
	}
	return use(ingest.File{Name: name, Open: func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(f, 0, math.MaxInt64)), nil }})
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// packFolder returns the folder of a pack.
func packFolder(dir string) (fs.FS, error) {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no folder %s; name the folder that holds schema.yaml", dir)
	} else if err != nil {
		return nil, err
	} else if !isFolder(dir) {
		return nil, fmt.Errorf("%s is a file, and a pack is a folder; name the folder that holds schema.yaml", dir)
	}
	return os.DirFS(dir), nil
}

// folderOf tells a server where a pack is kept, so that it knows the pack again.
func folderOf(dir string) *preceptv1.Folder {
	path, err := filepath.Abs(dir)
	if err != nil {
		return nil
	}
	host, _ := os.Hostname() // without it, the path alone will do
	location := sha256.Sum256([]byte(host + "\x00" + path))
	return &preceptv1.Folder{Name: strings.ToValidUTF8(filepath.Base(path), "?"), Location: location[:]}
}

func packFiles(dir string) ([]ingest.File, error) {
	folder, err := packFolder(dir)
	if err != nil {
		return nil, err
	}
	return ingest.PackFiles(folder)
}

// expectJSONL returns a reader of all of r, unless r is plainly another kind of file.
func expectJSONL(name string, r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	head, err := buffered.Peek(512)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	var first []byte
	for line, err := range input.Lines(name, bytes.NewReader(head)) {
		if err == nil { // the load will place bytes that are not text
			first = line.Text
		}
		break
	}
	kind, ext := "", strings.ToLower(filepath.Ext(name))
	switch {
	case bytes.HasPrefix(first, []byte("{")):
	case bytes.HasPrefix(first, []byte("[")):
		kind = "a JSON array, not JSONL; name its map with --map, or write one fact a line, as `jq -c '.[]'` does"
	case ext == ".csv" || ext == ".tsv":
		kind = "a CSV table, not JSONL; name its map with --map, or draft one with precept init"
	case ext == ".xlsx" || ext == ".xls" || ext == ".ods":
		kind = "a spreadsheet, not JSONL; name its map with --map, or draft one with precept init"
	case ext == ".yaml" || ext == ".yml":
		kind = "YAML, not JSONL; to load a pack, name its folder"
	case ext == ".gz" || ext == ".zip":
		kind = "compressed; unpack it first"
	}
	if kind != "" {
		return nil, &input.Error{File: name, Message: "this file is " + kind}
	}
	return buffered, nil
}
