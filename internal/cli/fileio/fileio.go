// Package fileio reads and writes the files that a command's arguments name. What is in them is left to others.
package fileio

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Open opens a file, a pipe or standard input, and returns it with the name that errors call it by.
func Open(cmd *cobra.Command, path string) (string, io.ReadCloser, error) {
	if path == Stdin {
		return "stdin", io.NopCloser(cmd.InOrStdin()), nil
	}
	if IsFolder(path) {
		return "", nil, fmt.Errorf("%s is a folder; name a file", path)
	}
	f, err := os.Open(path)
	return path, f, err
}

// WithRereadable calls use with a file that can be read more than once. It copies a pipe to a temporary file.
func WithRereadable(cmd *cobra.Command, path string, use func(ingest.File) error) (err error) {
	name, r, err := Open(cmd, path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	f, _ := r.(*os.File)
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		if f, err = os.CreateTemp("", "precept-"); err != nil {
			return err
		}
		_ = os.Remove(f.Name()) // Unix can remove an open file, so not even an interrupt leaves it behind
		defer func() { _, _ = f.Close(), os.Remove(f.Name()) }()
		if _, err := io.Copy(f, r); err != nil {
			return fmt.Errorf("read %s: %w", name, err)
		}
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(f, 0, math.MaxInt64)), nil }
	return use(ingest.File{Name: name, Open: open})
}

// IsFolder reports whether a path names a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// ExpectJSONL returns a reader of all of r, unless r is plainly another kind of file.
func ExpectJSONL(name string, r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	head, err := buffered.Peek(512)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	var first []byte
	for line, err := range input.Lines(name, bytes.NewReader(head)) {
		if err == nil { // the load itself reports bytes that are not text, with their position
			first = line.Text
		}
		break
	}
	var kind string
	switch ext := strings.ToLower(filepath.Ext(name)); {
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

// WriteOutput writes a command's product to a file, or for "-" to standard output. It returns
// where the command should print its report, which is standard error in the second case.
func WriteOutput(cmd *cobra.Command, path string, write func(io.Writer) error) (report io.Writer, _ error) {
	if path == Stdin {
		return cmd.ErrOrStderr(), write(cmd.OutOrStdout())
	}
	return cmd.OutOrStdout(), writeAtomically(path, write)
}

// writeAtomically replaces a file only with one that is complete and on the disk.
func writeAtomically(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file; name one, or write to - and redirect it", path)
	}
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	if err = errors.Join(write(f), f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return nil
}
