package footprint

import (
	"regexp"
	"strconv"
	"strings"
)

// An Address is where a connection goes.
type Address struct {
	// Host is in lower case, with no final dot and no brackets. It is "(unclear)" for a URL that programs may read in different ways.
	Host string `json:"host"`
	// Port is 0 where it is not known.
	Port int `json:"port"`
}

// plainURL leaves out all that parsers disagree on: a user's name, a backslash, and escapes or other letters in the host.
var plainURL = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+]*)://(?:([A-Za-z0-9.-]+)|\[([0-9A-Fa-f:.]+)\])(?::(\d{1,5}))?(?:[/?#][^\x00-\x20]*)?$`)

// AddressOf returns where a URL leads.
func AddressOf(url string) Address {
	m := plainURL.FindStringSubmatch(url)
	if m == nil {
		return Address{Host: "(unclear)"}
	}
	port, err := strconv.Atoi(m[4])
	if err != nil {
		port = map[string]int{"http": 80, "ws": 80, "https": 443, "wss": 443, "ssh": 22}[strings.ToLower(m[1])]
	}
	return Address{strings.TrimSuffix(strings.ToLower(m[2]+m[3]), "."), port}
}

func (t *tracer) connect(url string) { add(t, &t.Addresses, AddressOf(url), equal) }
