package proxy

import (
	"fmt"
	"net"
	"path"
	"strings"
)

var (
	// proxyVariables are set in both letter cases, since programs differ in which they read.
	proxyVariables = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}
	// trustVariables each name a file of authorities: for Go and OpenSSL, Node, npm, Python, curl, git, cargo, the AWS tools and Deno.
	trustVariables = []string{
		"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "NPM_CONFIG_CAFILE", "REQUESTS_CA_BUNDLE", "PIP_CERT",
		"CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE", "DENO_CERT",
	}
)

const bundleFile, keyStoreFile, wgetFile = "authorities.pem", "authorities.jks", "wgetrc"

// Files returns, by name, the files that the sandbox must have in one folder, whose path there is given.
func (p *Proxy) Files(folder string) map[string][]byte {
	return map[string][]byte{
		bundleFile: p.CABundle(), keyStoreFile: javaKeyStore(p.trusted), wgetFile: []byte("ca_certificate = " + path.Join(folder, bundleFile) + "\n"),
	}
}

// Environment returns the variables to set in the sandbox, as NAME=value. They replace any others of those names.
// address is the proxy's host:port there, and folder has the [Proxy.Files].
func (p *Proxy) Environment(address, folder string) []string {
	const ownLoopback = "localhost,127.0.0.1,::1"
	host, port, _ := net.SplitHostPort(address)
	env := []string{
		"NO_PROXY=" + ownLoopback, "no_proxy=" + ownLoopback, "NODE_USE_ENV_PROXY=1", "SYSTEM_WGETRC=" + path.Join(folder, wgetFile),
		// Java reads none of the other variables, and Maven reads these properties only if it is told to.
		fmt.Sprintf("JAVA_TOOL_OPTIONS=-Dhttp.proxyHost=%s -Dhttp.proxyPort=%s -Dhttps.proxyHost=%[1]s -Dhttps.proxyPort=%[2]s "+
			"-Daether.connector.http.useSystemProperties=true -Djavax.net.ssl.trustStore=%s", host, port, path.Join(folder, keyStoreFile)),
	}
	for _, name := range proxyVariables {
		env = append(env, name+"=http://"+address, strings.ToLower(name)+"=http://"+address)
	}
	for _, name := range trustVariables {
		env = append(env, name+"="+path.Join(folder, bundleFile))
	}
	for _, s := range p.secrets {
		env = append(env, s.variable+"="+s.standIn)
	}
	return env
}
