package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// A file is a file or a folder in an archive or an image.
type file struct {
	name string
	mode fs.FileMode
	data []byte
}

// timestamp is the time of every file, so that the same sources give the same checksums.
func timestamp() time.Time { return time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC) }

// writeArchive writes the binary and the licence, as a zip file for Windows and a tar.gz file otherwise.
func writeArchive(dir string, t target, binary []byte) error {
	licence, err := os.ReadFile("LICENSE")
	if err != nil {
		return err
	}
	files := []file{{"precept", 0o755, binary}, {"LICENSE", 0o644, licence}}
	var archive bytes.Buffer
	name := t.name() + ".tar.gz"
	if t.os == "windows" {
		name, files[0].name = t.name()+".zip", "precept.exe"
		err = writeZip(&archive, files)
	} else {
		err = writeTarGz(&archive, files, 0)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name), archive.Bytes(), 0o644)
}

func writeZip(to io.Writer, files []file) error {
	archive := zip.NewWriter(to)
	for _, f := range files {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: timestamp()})
		if err != nil {
			return err
		} else if _, err := w.Write(f.data); err != nil {
			return err
		}
	}
	return archive.Close()
}

// writeTarGz takes the id of the user and the group that own the files.
func writeTarGz(to io.Writer, files []file, owner int) error {
	compressed := gzip.NewWriter(to)
	archive := tar.NewWriter(compressed)
	for _, f := range files {
		h := &tar.Header{Name: f.name, Mode: int64(f.mode.Perm()), Size: int64(len(f.data)), Uid: owner, Gid: owner, ModTime: timestamp()}
		if f.mode.IsDir() {
			h.Typeflag, h.Name = tar.TypeDir, f.name+"/"
		}
		if err := archive.WriteHeader(h); err != nil {
			return err
		} else if _, err := archive.Write(f.data); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}
