package server

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
)

func behindTLS(l net.Listener, current func() *tls.Config) net.Listener {
	return tls.NewListener(l, &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		config := current().Clone()
		// HTTP/2 is gRPC's here. Other clients offer both, and get the first; gRPC offers only the second.
		config.NextProtos = []string{"http/1.1", "h2"}
		return config, nil
	}})
}

// refusePlaintext answers an HTTP client whose handshake failed because it made none.
func refusePlaintext(handshake error) {
	if plain, ok := errors.AsType[tls.RecordHeaderError](handshake); ok && plain.Conn != nil {
		// It fails only when the client has gone.
		_, _ = io.WriteString(plain.Conn, "HTTP/1.0 400 Bad Request\r\nContent-Type: application/json\r\n\r\n"+
			`{"code":"INVALID_ARGUMENT","message":"this port speaks TLS; use https://"}`+"\n")
	}
}
