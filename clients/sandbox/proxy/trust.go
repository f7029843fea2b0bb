package proxy

import (
	"crypto/sha1" //nolint:gosec // Java's format has it, as a checksum
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"os"
	"slices"
	"strconv"
)

// systemBundles are where Linux distributions keep their authorities.
var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
}

// CABundle returns the authorities for the sandbox to trust, in PEM: those that are trusted outside, and the session's own.
func (p *Proxy) CABundle() (bundle []byte) {
	for _, der := range p.trusted {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	return bundle
}

// readAuthorities returns, in DER, the system's authorities and those that the variables name outside, such as a company's.
func readAuthorities(getenv func(string) string) (all [][]byte, _ error) {
	var files []string
	for _, name := range trustVariables {
		if file := getenv(name); isFile(file) && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	if i := slices.IndexFunc(systemBundles, isFile); i >= 0 && !isFile(getenv("SSL_CERT_FILE")) && !slices.Contains(files, systemBundles[i]) {
		files = append(files, systemBundles[i])
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("the authorities for the sandbox to trust: %w", err)
		}
		for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" { // and never a key that the file holds too
				all = append(all, block.Bytes)
			}
		}
	}
	return all, nil
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// rootsWith returns a pool with some more authorities. A nil pool stands for the system's.
func rootsWith(roots *x509.CertPool, authorities [][]byte) *x509.CertPool {
	if roots != nil {
		roots = roots.Clone()
	} else if roots, _ = x509.SystemCertPool(); roots == nil {
		roots = x509.NewCertPool()
	}
	for _, der := range authorities {
		if certificate, err := x509.ParseCertificate(der); err == nil {
			roots.AddCert(certificate)
		}
	}
	return roots
}

// javaKeyStore returns authorities in the format JKS, which every Java reads with no password.
func javaKeyStore(authorities [][]byte) []byte {
	const magic, version, trustedCertificate = 0xfeedfeed, 2, 2
	var store []byte
	number := func(n uint32) { store = binary.BigEndian.AppendUint32(store, n) }
	text := func(s string) { store = append(append(store, 0, byte(len(s))), s...) } //nolint:gosec // each is a few bytes
	number(magic)
	number(version)
	number(uint32(len(authorities))) //nolint:gosec // there are some hundreds
	for i, der := range authorities {
		number(trustedCertificate)
		text(strconv.Itoa(i))                     // its alias
		store = append(store, make([]byte, 8)...) // its date
		text("X.509")
		number(uint32(len(der))) //nolint:gosec // it has some kilobytes
		store = append(store, der...)
	}
	// The checksum starts with Java's usual password, in UTF-16, for the programs that give it.
	checksum := sha1.Sum(append([]byte("\x00c\x00h\x00a\x00n\x00g\x00e\x00i\x00tMighty Aphrodite"), store...)) //nolint:gosec // as above
	return append(store, checksum[:]...)
}
