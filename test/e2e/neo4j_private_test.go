package e2e_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	mathrand "math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/boltproxy"
	"github.com/precept-graph/precept/internal/test/databases"
	"github.com/precept-graph/precept/internal/test/ports"
)

// A privateNeo4j is a server of one test's own, which it may kill or spoil.
type privateNeo4j struct {
	home, port string
	cmd        *exec.Cmd
	ended      chan struct{}
}

func newPrivateNeo4j(t *testing.T) *privateNeo4j {
	tenanttest.Neo4jURL(t) // a run without the shared server has not asked for Java
	if _, err := exec.LookPath("java"); err != nil {
		tenanttest.Lacking(t, "this starts a Neo4j of its own, and so needs Java")
	}
	port, err := ports.Reserve()
	if err != nil {
		t.Fatal(err)
	}
	key, certificate := selfSigned(t)
	n := &privateNeo4j{port: port, home: files{"certificates/bolt/private.key": key, certificatePath: certificate}.write(t)}
	t.Cleanup(n.kill)
	n.start(t)
	return n
}

const certificatePath = "certificates/bolt/public.crt"

func selfSigned(t *testing.T) (key, certificate string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "a database in a test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	encoded, keyErr := x509.MarshalPKCS8PrivateKey(private)
	if err = errors.Join(err, keyErr); err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded})),
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}))
}

// start returns once the server takes connections.
func (n *privateNeo4j) start(t *testing.T) {
	t.Helper()
	output, err := os.Create(filepath.Join(n.home, "output"))
	if err != nil {
		t.Fatal(err)
	}
	cmd, ended := exec.Command(filepath.Join(repoRoot, "test", "neo4j.sh"), "serve", n.home, n.port), make(chan struct{})
	cmd.Stdout, cmd.Stderr = output, output
	if err := errors.Join(cmd.Start(), output.Close()); err != nil {
		t.Fatal(err)
	}
	n.cmd, n.ended = cmd, ended
	go func() {
		_ = cmd.Wait() // it ends only by failing or being killed
		close(ended)
	}()
	eventually(t, "Neo4j has started", func() bool {
		said, _ := os.ReadFile(output.Name())
		select {
		case <-ended:
			t.Fatalf("Neo4j ended:\n%s", said)
		default:
		}
		return strings.Contains(string(said), " Started.\n")
	})
}

// kill is kill -9.
func (n *privateNeo4j) kill() {
	if n.cmd != nil {
		_ = n.cmd.Process.Kill() // it may have ended already
		<-n.ended
	}
}

func (n *privateNeo4j) url(scheme string) string {
	return scheme + "://neo4j:precept-test@127.0.0.1:" + n.port
}

// The subtests share one server, which is slow to start. The first needs it new, and the last spoils it.
func TestNeo4jOfItsOwn(t *testing.T) {
	t.Parallel()
	n := newPrivateNeo4j(t)
	t.Run("replicas make the constraints together", func(t *testing.T) {
		for _, s := range startTogether(t, 4, storage{"--store", n.url("neo4j")}, "--pack", shop(t, nil)) {
			s.expect(0, "100.00 EUR", allow)
		}
		db := connectAnalyst(t, n.url("bolt"), "default")
		db.expect("SHOW CONSTRAINTS YIELD name RETURN name ORDER BY name", nil, "[precept_format]", "[precept_head]", "[precept_record]")
		db.expect("SHOW INDEXES YIELD state RETURN DISTINCT state", nil, "[ONLINE]")
		db.expect("MATCH (n:Head|Format) RETURN labels(n) AS labels ORDER BY labels", nil, "[[Format]]", "[[Head]]")
	})
	t.Run("TLS", func(t *testing.T) {
		for _, scheme := range []string{"bolt+s", "neo4j+s"} {
			where := storage{"--store", n.url(scheme), "--tenant", tenanttest.NewName()}
			refusedToServe(t, where, "certificate")
			s := &server{t: t, cmd: serve(t, where, "--pack", shop(t, nil))}
			s.cmd.Env = append(s.cmd.Env, "SSL_CERT_FILE="+filepath.Join(n.home, certificatePath))
			s.launch()
			s.connect()
			s.expect(0, "100.00 EUR", allow)
		}
		start(t, storage{"--store", n.url("bolt+ssc")}).expect(0, "100.00 EUR", allow)
	})
	t.Run("faults", func(t *testing.T) { refundThroughFaults(t, n) })
	t.Run("a newer format is refused", func(t *testing.T) {
		db := tenanttest.Connect(t, n.url("bolt"))
		reader, writer := tenanttest.Open(t, db.Tenant("reader"), "2026-06-01"), tenanttest.Open(t, db.Tenant("writer"), "2026-06-01").Refunds(1)
		connectAnalyst(t, n.url("bolt"), "default").rows("CREATE (:Format {version: 99})", nil)
		appendErr := db.Tenant("other").Append(t.Context(), func(head uint64) ([]store.Record, uint64, error) { return nil, head + 1, nil })
		_, decideErr := writer.ValidateAction(t.Context(), tenant.Admin(), tenanttest.Refund(1, 1))
		for _, err := range []error{appendErr, decideErr, reader.Ready(t.Context())} {
			if !errors.Is(err, store.ErrNewerFormat) {
				t.Errorf("a running replica got %v", err)
			}
		}
		refusedToServe(t, storage{"--store", n.url("neo4j")}, "127.0.0.1:"+n.port+" holds data in format version 99")
	})
}

func refundThroughFaults(t *testing.T, n *privateNeo4j) {
	proxy := boltproxy.New(t, n.url("bolt"))
	r, random := startRefunding(t, at(proxy.URL)), mathrand.New(mathrand.NewPCG(0, 0))
	proxy.AtCommit(func() boltproxy.Fault {
		roll := random.IntN(10)
		return boltproxy.Fault{LoseReply: roll < 2, LoseCommit: roll == 2}
	})
	r.killReplica()
	r.outlast(n.kill, func() { n.start(t) })
	r.finish()
	if commits, replies := proxy.Lost(); commits == 0 || replies == 0 {
		t.Errorf("%d commits and %d replies were cut", commits, replies)
	}
}

// refusedToServe checks that a server does not start, and says why without the password.
func refusedToServe(t *testing.T, where storage, why string) {
	t.Helper()
	var said strings.Builder
	cmd := serve(t, where)
	cmd.Stdout, cmd.Stderr = &said, &said
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	err := cmd.Wait()
	has := func(text string) bool { return strings.Contains(said.String(), text) }
	if err == nil || !has(why) || slices.ContainsFunc([]string{"listening on", "precept-test", databases.Password}, has) {
		t.Errorf("got %v and %q, want a refusal that mentions %q", err, said.String(), why)
	}
}
