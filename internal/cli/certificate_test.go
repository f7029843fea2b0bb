package cli

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// certify NAME [AUTHORITY [expired]] writes NAME.pem and NAME.key: an authority's own, or those that one gives 127.0.0.1.
func certify(ts *testscript.TestScript, _ bool, args []string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	ts.Check(err)
	cert := &x509.Certificate{
		Subject: pkix.Name{CommonName: args[0]}, NotBefore: time.Now().Add(-2 * time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: len(args) == 1, BasicConstraintsValid: true, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	authority := tls.Certificate{Leaf: cert, PrivateKey: key}
	if len(args) > 1 {
		authority, err = tls.LoadX509KeyPair(ts.MkAbs(args[1]+".pem"), ts.MkAbs(args[1]+".key"))
		ts.Check(err)
	}
	if len(args) > 2 {
		cert.NotAfter = time.Now().Add(-time.Hour)
	}
	public, err := x509.CreateCertificate(rand.Reader, cert, authority.Leaf, key.Public(), authority.PrivateKey)
	ts.Check(err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]+".pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: public}), 0o600))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]+".key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
}

// browse URL AUTHORITY [CLIENT] prints the answer to a client that offers both HTTP/2 and HTTP/1.1.
func browse(ts *testscript.TestScript, mustFail bool, args []string) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(ts.ReadFile(args[1] + ".pem"))) {
		ts.Fatalf("%s.pem holds no certificate", args[1])
	}
	config := &tls.Config{RootCAs: roots}
	for _, name := range args[2:] {
		pair, err := tls.LoadX509KeyPair(ts.MkAbs(name+".pem"), ts.MkAbs(name+".key"))
		ts.Check(err)
		config.Certificates = append(config.Certificates, pair)
	}
	client := http.Client{Transport: &http.Transport{TLSClientConfig: config, ForceAttemptHTTP2: true, DisableKeepAlives: true}}
	res, err := client.Get(args[0])
	if (err != nil) != mustFail {
		ts.Fatalf("got %v, %v", res, err)
	} else if err == nil {
		body, err := io.ReadAll(res.Body)
		_, printErr := fmt.Fprintf(ts.Stdout(), "%s %d %s", res.Proto, res.StatusCode, body)
		ts.Check(errors.Join(err, printErr, res.Body.Close()))
	}
}
