package bucket_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/precept-graph/precept/internal/engine/backup/bucket"
)

// Amazon's S3 answers so while another write is under way. No server that the tests can start does.
func TestAWriteThatMeetsAnotherIsNotTakenToHaveLost(t *testing.T) {
	for then, want := range map[int]error{http.StatusOK: nil, http.StatusPreconditionFailed: bucket.ErrChanged} {
		var tries atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if tries.Add(1) > 1 {
				w.WriteHeader(then)
				return
			}
			w.WriteHeader(http.StatusConflict)
			_, _ = fmt.Fprint(w, "<Error><Code>ConditionalRequestConflict</Code></Error>")
		}))
		t.Cleanup(server.Close)
		for name, value := range map[string]string{
			"AWS_ENDPOINT_URL_S3": server.URL, "AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "tester", "AWS_REGION": "us-east-1",
		} {
			t.Setenv(name, value)
		}
		b, err := bucket.Open("s3://copies")
		if err == nil {
			err = b.Create(t.Context(), "file", []byte("text"))
		}
		if !errors.Is(err, want) || tries.Load() != 2 {
			t.Errorf("with the status %d at the second try, %d tries gave %v", then, tries.Load(), err)
		}
	}
}
