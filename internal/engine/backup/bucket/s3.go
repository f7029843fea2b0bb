package bucket

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

// requestTimeout ends a request to a server that hangs. Most files have at most a few megabytes.
const requestTimeout = 30 * time.Second

// conflictPause is the wait after a write has met another.
const conflictPause = 50 * time.Millisecond

// An s3 is a bucket of Amazon S3, or of a server with its API.
type s3 struct {
	client         minio.Core
	bucket, prefix string
}

func openS3(bucket, prefix string) (*s3, error) {
	if s3utils.CheckValidBucketName(bucket) != nil {
		return nil, errors.New("it names no bucket; write s3://BUCKET/PREFIX")
	}
	endpoint, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "https" && endpoint.Scheme != "http" || endpoint.Host == "" || endpoint.User != nil || len(endpoint.Path) > 1 {
		return nil, errors.New("AWS_ENDPOINT_URL must have only a scheme, a host and perhaps a port, as in https://s3.example.com")
	}
	login, err := findCredentials()
	if err != nil {
		return nil, err
	}
	client, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds: login, Secure: endpoint.Scheme == "https", Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")), MaxRetries: 3,
	})
	if err != nil {
		return nil, err
	}
	return &s3{client: *client, bucket: bucket, prefix: strings.Trim(path.Clean("/"+prefix), "/")}, nil
}

// findCredentials takes keys from the environment, a role that it names, or the shared file. It never asks for the machine's own role.
func findCredentials() (*credentials.Credentials, error) {
	isSet := func(variable string) bool { return os.Getenv(variable) != "" }
	switch {
	case isSet("AWS_ACCESS_KEY_ID") && isSet("AWS_SECRET_ACCESS_KEY"):
		return credentials.NewEnvAWS(), nil
	case isSet("AWS_WEB_IDENTITY_TOKEN_FILE"), isSet("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"), isSet("AWS_CONTAINER_CREDENTIALS_FULL_URI"):
		return credentials.NewIAM(""), nil
	}
	shared := credentials.NewFileAWSCredentials("", "")
	if keys, err := shared.GetWithContext(nil); err != nil || keys.AccessKeyID == "" {
		return nil, errors.New("there are no credentials for S3; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	return shared, nil
}

func (b *s3) key(name string) string { return path.Join(b.prefix, name) }

// describe names the file in an error, and gives the errors that callers look for.
func describe(name string, err error) error {
	switch response := minio.ToErrorResponse(err); {
	case err == nil:
		return nil
	case response.Code == minio.NoSuchKey:
		err = ErrNotFound
	case response.StatusCode == http.StatusPreconditionFailed:
		err = ErrChanged
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}

func (b *s3) get(ctx context.Context, name string, options minio.GetObjectOptions) ([]byte, string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, info, _, err := b.client.GetObject(ctx, b.bucket, b.key(name), options)
	if err != nil {
		return nil, "", describe(name, err)
	}
	data, err := io.ReadAll(body)
	return data, info.ETag, describe(name, cmp.Or(err, body.Close()))
}

func (b *s3) Read(ctx context.Context, name string) ([]byte, string, error) {
	return b.get(ctx, name, minio.GetObjectOptions{})
}

func (b *s3) ReadStart(ctx context.Context, name string, n int) ([]byte, error) {
	var options minio.GetObjectOptions
	if err := options.SetRange(0, int64(n-1)); err != nil {
		return nil, err
	}
	data, _, err := b.get(ctx, name, options)
	return data, err
}

func (b *s3) put(ctx context.Context, name string, data []byte, options minio.PutObjectOptions) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	options.DisableMultipart, options.SendContentMd5 = true, true
	for {
		_, err := b.client.Client.PutObject(ctx, b.bucket, b.key(name), bytes.NewReader(data), int64(len(data)), options)
		if minio.ToErrorResponse(err).Code != "ConditionalRequestConflict" {
			return describe(name, err)
		}
		// Another write was under way. It may yet fail, so only a further try tells whether the file is there.
		select {
		case <-ctx.Done():
			return describe(name, err)
		case <-time.After(conflictPause):
		}
	}
}

func (b *s3) Create(ctx context.Context, name string, data []byte) error {
	var options minio.PutObjectOptions
	options.SetMatchETagExcept("*")
	return b.put(ctx, name, data, options)
}

func (b *s3) Replace(ctx context.Context, name string, data []byte, version string) error {
	var options minio.PutObjectOptions
	options.SetMatchETag(version)
	return b.put(ctx, name, data, options)
}

func (b *s3) DropOldVersions(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for found := range b.client.ListObjectsIter(ctx, b.bucket, minio.ListObjectsOptions{Prefix: b.key(name), WithVersions: true, Recursive: true}) {
		err := found.Err
		if minio.ToErrorResponse(err).StatusCode == http.StatusNotImplemented { // the server has no versioning
			return nil
		} else if err == nil && found.Key == b.key(name) && (!found.IsLatest || found.IsDeleteMarker) {
			err = b.client.RemoveObject(ctx, b.bucket, found.Key, minio.RemoveObjectOptions{VersionID: found.VersionID})
		}
		if err != nil {
			return describe(name, err)
		}
	}
	return describe(name, ctx.Err())
}

func (b *s3) Delete(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := b.client.RemoveObject(ctx, b.bucket, b.key(name), minio.RemoveObjectOptions{}); err != nil {
		return describe(name, err)
	}
	return b.DropOldVersions(ctx, name)
}

func (b *s3) List(ctx context.Context, folder string) (names []string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	prefix := strings.TrimPrefix(b.key(folder)+"/", "/")
	for found := range b.client.ListObjectsIter(ctx, b.bucket, minio.ListObjectsOptions{Prefix: prefix}) {
		if found.Err != nil {
			return nil, describe(folder, found.Err)
		} else if found.Key != prefix {
			names = append(names, path.Base(found.Key))
		}
	}
	slices.Sort(names)
	return names, describe(folder, ctx.Err()) // a listing that is cut short just ends
}
