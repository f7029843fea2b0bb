// Package bucket keeps files by name in a folder or in S3, with the conditional writes that let several
// processes share them. What the files hold is left to package archive.
package bucket

import (
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
)

// A Bucket holds files, whose names are paths with slashes. Each write is atomic and durable. Its methods are safe for concurrent use.
type Bucket interface {
	// Read returns a file, and the version that Replace takes.
	Read(ctx context.Context, name string) (data []byte, version string, _ error)
	// ReadStart returns a file's first n bytes, or all of a shorter one.
	ReadStart(ctx context.Context, name string, n int) ([]byte, error)
	// Create writes a file, unless it exists.
	Create(ctx context.Context, name string, data []byte) error
	// Replace writes over a file, unless it has changed since a version was read.
	Replace(ctx context.Context, name string, data []byte, version string) error
	// DropOldVersions deletes what a bucket with versioning keeps of a file's earlier contents.
	DropOldVersions(ctx context.Context, name string) error
	// Delete deletes a file with all its versions, if it exists.
	Delete(ctx context.Context, name string) error
	// List returns the names of the files and folders that are directly in a folder, sorted. One that does not exist has none.
	List(ctx context.Context, folder string) ([]string, error)
}

var (
	// ErrNotFound is the error of reading a file that does not exist.
	ErrNotFound = errors.New("there is no such file")
	// ErrChanged is the error of a Create or a Replace whose condition failed.
	ErrChanged = errors.New("another process has written the file")
)

var scheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]+:/`) // a drive has only one letter

// IsURL reports whether a location has a scheme, and so is no plain path.
func IsURL(location string) bool { return scheme.MatchString(location) }

// Open returns the bucket at a path, a file:// URL or an s3:// URL. It reads and writes nothing yet.
// An error does not repeat the location, into which a secret may have been put.
func Open(location string) (Bucket, error) {
	if strings.TrimSpace(location) == "" {
		return nil, errors.New("it is empty; give a folder, or s3://BUCKET/PREFIX")
	} else if !IsURL(location) {
		return folder(location), nil
	}
	u, err := url.Parse(location)
	switch {
	case err != nil || u.Scheme != "s3" && u.Scheme != "file":
		return nil, errors.New("give a folder, or s3://BUCKET/PREFIX")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "" || u.Port() != "":
		return nil, errors.New("give only a bucket and a prefix; the rest goes in AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and AWS_ENDPOINT_URL")
	case u.Scheme == "s3":
		return openS3(u.Host, u.Path)
	case u.Host != "":
		return nil, errors.New("a folder's URL has three slashes, as in file:///mnt/backup")
	}
	return folder(filepath.FromSlash(u.Path)), nil
}
