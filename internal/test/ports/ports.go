// Package ports finds ports on loopback for the servers that cannot pick their own.
package ports

import (
	"fmt"
	"net"
	"strconv"
	"sync"
)

// The system gives none of these to a connection, or to a listener that asks for any port.
const first, last = 20_000, 30_000

// reserved has a UDP socket for each port that this process has taken, which tells other processes so.
var reserved sync.Map

// Reserve returns a free TCP port that no other test takes until this process ends, however late or often a server starts on it.
func Reserve() (port string, err error) {
	for n := first; n < last; n++ {
		port = strconv.Itoa(n)
		if err = reserve("127.0.0.1:" + port); err == nil {
			return port, nil
		}
	}
	return "", fmt.Errorf("no port from %d to %d is free: %w", first, last, err)
}

func reserve(address string) error {
	mark, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	reserved.Store(address, mark)
	l, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	return l.Close()
}
