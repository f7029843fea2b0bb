package proxy

import (
	"encoding/pem"
	"fmt"
	"os"
	"slices"
	"strings"
)

var (
	// proxyVariables are set in both letter cases, since programs differ in which they read.
	proxyVariables = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}
	// trustVariables each name a file of authorities: for Go and OpenSSL, Node, npm, Python, curl, git, cargo and the AWS tools.
	trustVariables = []string{
		"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "NPM_CONFIG_CAFILE", "REQUESTS_CA_BUNDLE", "PIP_CERT",
		"CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE",
	}
	// systemBundles are where Linux distributions keep their authorities.
	systemBundles = []string{
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
	}
)

// Environment returns the variables to set in the sandbox, as NAME=value. They replace any others of those names.
// address is the proxy's host:port there, and bundlePath the file with [Proxy.CABundle].
func (p *Proxy) Environment(address, bundlePath string) []string {
	const ownLoopback = "localhost,127.0.0.1,::1"
	env := []string{"NO_PROXY=" + ownLoopback, "no_proxy=" + ownLoopback, "NODE_USE_ENV_PROXY=1"}
	for _, name := range proxyVariables {
		env = append(env, name+"=http://"+address, strings.ToLower(name)+"=http://"+address)
	}
	if p.bundle != nil {
		for _, name := range trustVariables {
			env = append(env, name+"="+bundlePath)
		}
	}
	for _, s := range p.secrets {
		env = append(env, s.variable+"="+s.standIn)
	}
	return env
}

// CABundle returns the authorities for the sandbox to trust, in PEM: those that are trusted outside, and the session's own.
// It is nil where the system's will do.
func (p *Proxy) CABundle() []byte { return p.bundle }

// makeBundle takes in the files that the variables name outside, such as a company's, since the sandbox may not see them.
func makeBundle(own *authority, getenv func(string) string) (bundle []byte, _ error) {
	var files []string
	for _, name := range trustVariables {
		if file := getenv(name); isFile(file) && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	if own == nil && len(files) == 0 {
		return nil, nil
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
				bundle = append(bundle, pem.EncodeToMemory(block)...)
			}
		}
	}
	if own != nil {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own.Leaf.Raw})...)
	}
	return bundle, nil
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}
