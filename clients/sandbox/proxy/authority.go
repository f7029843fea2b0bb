package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

// An authority signs the certificates with which the proxy stands in for hosts. Its key is only ever in this process's memory.
type authority struct {
	tls.Certificate
	issued *lru.Cache[string, *tls.Certificate] // by host
}

func newAuthority() (*authority, error) {
	root, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "Precept sandbox " + rand.Text()}, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		IsCA: true, MaxPathLenZero: true,
	}, nil)
	if err != nil {
		return nil, err
	}
	issued, err := lru.New[string, *tls.Certificate](maxRoutes)
	return &authority{*root, issued}, err
}

func (a *authority) certificateFor(host string) (*tls.Certificate, error) {
	if certificate, found := a.issued.Get(host); found {
		return certificate, nil
	}
	template := &x509.Certificate{
		Subject: pkix.Name{Organization: []string{"Precept sandbox"}}, DNSNames: []string{host},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		template.DNSNames, template.IPAddresses = nil, []net.IP{ip}
	}
	certificate, err := issue(template, &a.Certificate)
	if err == nil {
		a.issued.Add(host, certificate)
	}
	return certificate, err
}

// issue makes a key and its certificate, which signs itself if there is no issuer.
func issue(template *x509.Certificate, issuer *tls.Certificate) (*tls.Certificate, error) {
	const lifetime = 7 * 24 * time.Hour // longer than any task credential's
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(lifetime)
	template.BasicConstraintsValid = true
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}
