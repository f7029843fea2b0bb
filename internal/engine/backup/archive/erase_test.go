package archive_test

import (
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/s3server"
	"github.com/precept-graph/precept/internal/test/tcpproxy"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// wantErased checks that the copy's files no longer have the buyer of order 7, even for a restore to before her erasure.
func (s *site) wantErased(tt *Tenant) {
	s.t.Helper()
	if pending, err := s.List(s.t.Context(), "default/erased"); err != nil || len(pending) > 0 {
		s.t.Errorf("still to be erased: %v, %v", pending, err)
	}
	s.restoresAs(tt.Store)
	if to, _ := s.restore(0, monday, thursday); holds(s.t, to, "Quill") || !holds(s.t, to, "Buyer 1") {
		s.t.Error("a restore to before the erasure has her name, or has lost another")
	}
}

func TestAnErasureReachesTheCopyThroughAnotherReplica(t *testing.T) {
	s := newSite(t)
	tt := trade(s.serve(NewStore(t), monday), 2100)
	sync(t, tt)
	segments := s.files("copies/1/segments")
	if to, _ := s.restore(0, "", tuesday); !holds(t, to, "Quill") {
		t.Fatal("the copy never had her name")
	}
	eraseAda(t, s.serve(tt.Store, tuesday))
	sync(t, tt)
	s.wantErased(tt)
	after := s.files("copies/1/segments")
	for path, data := range segments {
		if after[path] != data {
			t.Errorf("%s has changed", path)
		}
	}
}

func TestARestoreLeavesOutWhatIsStillToBeErased(t *testing.T) {
	s := newSite(t)
	tt := trade(s.serve(NewStore(t), monday), 0)
	sync(t, tt)
	tt.SetClock(tuesday)
	eraseAda(t, tt)
	s.failWrites("replace")
	wantError(t, tt.SyncCopy(t.Context()), errWrite.Error())
	s.restoresAs(tt.Store)
	if lag := metric(t, tt, "precept_backup_lag_seconds"); lag != 24*60*60 {
		t.Errorf("the lag is %v, although erasures fail", lag)
	}

	s.mend()
	to, _ := s.restore(0, "", wednesday)
	restored := s.serve(to, wednesday)
	sync(t, restored)
	s.wantErased(restored)
}

func TestRetentionReachesTheCopy(t *testing.T) {
	s := newSite(t)
	tt := s.serve(NewStore(t), monday).Refunds(1)
	tt.Ask(&preceptv1.ValidateActionRequest{Action: "note", ArgsJson: `{"order":"1","text":"Call Ada Quill","n":1}`})
	sync(t, tt)
	if to, _ := s.restore(0, "", tuesday); !holds(t, to, "Quill") {
		t.Fatal("the copy never had her name")
	}
	tt.SetClock("2026-09-01")
	_, err := tt.SetRetention(t.Context(), tenant.Admin(), &preceptv1.SetRetentionRequest{Period: "60d"})
	must(t, err)
	must(t, tt.EraseExpired(t.Context()))
	sync(t, tt)
	s.wantErased(tt)
}

func TestAnErasureWithoutACopyReachesWhatAnOldCopyShares(t *testing.T) {
	s := newSite(t)
	old := trade(s.serve(NewStore(t), monday), 0)
	old.SetClock(tuesday)
	old.Facts(Order(9))
	old.Expect(Refund(9, 101), Deny, "Buyer 9")
	sync(t, old)
	to, _ := s.restore(0, monday, wednesday)
	eraseAda(t, Open(t, to, wednesday).Resume())
	sync(t, s.serve(to, wednesday))

	eraseAda(t, Open(t, old.Store, wednesday))
	fromOld, size := s.restore(1, "", thursday)
	wantSame(t, contents(t, fromOld, size), contents(t, old.Store, size))
}

func TestASlowReplicaCannotUndoAnErasure(t *testing.T) {
	for _, file := range []string{"segments", "personal"} {
		s := newSite(t)
		slow := s.serve(NewStore(t), monday).Refunds(1)
		quick := s.serve(slow.Store, tuesday)
		sync(t, slow)
		slow.Facts(`{"node":"Order/7","props":{"buyer":"Ada Quill"},"source":"erp"}`)
		s.beforeWrite(func(name string) error {
			if strings.Contains(name, file) { // by now it has read her name
				s.mend()
				eraseAda(t, quick)
				sync(t, quick)
			}
			return nil
		})
		sync(t, slow)
		s.wantErased(quick)
	}
}

func TestS3(t *testing.T) {
	server := s3server.Start(t)
	t.Run("replicas share one copy", func(t *testing.T) { replicasShare(t, siteAt(t, "s3://"+s3server.Bucket+"/replicas")) })
	t.Run("a bucket must exist", func(t *testing.T) {
		_, err := siteAt(t, "s3://no-such-bucket").archive().Find(t.Context(), 0)
		wantError(t, err, "bucket")
	})
	t.Run("an erasure during an outage leaves no old version", func(t *testing.T) {
		network := tcpproxy.New(t, server.URL)
		t.Setenv("AWS_ENDPOINT_URL_S3", network.URL)
		s := siteAt(t, "s3://"+s3server.Bucket+"/a b+c/")
		tt := trade(s.serve(NewStore(t), monday), 0)
		sync(t, tt)
		network.Stop()
		tt.SetClock(tuesday)
		eraseAda(t, tt)
		tt.Expect(Refund(2, 1), Allow)
		if err := tt.SyncCopy(t.Context()); err == nil {
			t.Fatal("the copy was reached")
		}
		network.Resume()
		sync(t, tt)
		s.wantErased(tt)
		personal := 0
		for o := range server.Client.ListObjectsIter(t.Context(), s3server.Bucket, minio.ListObjectsOptions{Prefix: "a b+c/", WithVersions: true, Recursive: true}) {
			must(t, o.Err)
			personal += strings.Count(o.Key, "/personal/")
			if !o.IsLatest || o.IsDeleteMarker {
				t.Errorf("%s has an old version", o.Key)
			}
		}
		if personal == 0 {
			t.Error("no personal values were listed")
		}
	})
}
