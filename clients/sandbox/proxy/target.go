package proxy

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A target is a host and a port, each in the one spelling that Precept is asked about.
type target struct {
	host string
	port uint16
}

func (t target) String() string { return net.JoinHostPort(t.host, strconv.Itoa(int(t.port))) }

var (
	hostName = regexp.MustCompile(`^[\w-]{1,63}(\.[\w-]{1,63})*$`)
	// Some resolvers read a name that ends in a number, such as 0x7f.1 or 2130706433, as an address.
	endsInNumber = regexp.MustCompile(`(?i)(^|\.)(\d+|0x[0-9a-f]*)$`)
)

// parseHost returns a name in lower case with no dot at its end, or an address in its usual form.
func parseHost(host string) (string, error) {
	const maxName = 253
	if addr, err := netip.ParseAddr(host); err == nil && addr.Zone() == "" {
		return addr.Unmap().String(), nil
	}
	name := strings.TrimSuffix(host, ".")
	switch {
	case len(name) > maxName || !hostName.MatchString(name):
		return "", errors.New("the host is neither a name in ASCII nor an address")
	case endsInNumber.MatchString(name):
		return "", errors.New("the host ends in a number; write an address as four decimal numbers")
	}
	return strings.ToLower(name), nil
}

// parseTarget reads a host, with a port unless there is a default.
func parseTarget(authority, defaultPort string) (target, error) {
	u := url.URL{Host: authority}
	host, err := parseHost(u.Hostname())
	if err != nil {
		return target{}, err
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), defaultPort), 10, 16)
	if err != nil || port == 0 {
		return target{}, errors.New("the port is not a number from 1 to 65535")
	}
	return target{host, uint16(port)}, nil
}

// serverTarget reads Precept's own address as leniently as its client does.
func serverTarget(server string) target {
	host, service, _ := net.SplitHostPort(server) // the client has checked it
	port, _ := net.LookupPort("tcp", service)
	canonical, _ := parseHost(cmp.Or(host, "localhost"))
	return target{cmp.Or(canonical, host), uint16(port)}
}

var (
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
	// notPublic is what IANA reserves, beside all of IPv6 outside globalIPv6.
	notPublic = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),        // this host
		netip.MustParsePrefix("10.0.0.0/8"),       // private
		netip.MustParsePrefix("100.64.0.0/10"),    // carriers' NAT
		netip.MustParsePrefix("127.0.0.0/8"),      // loopback
		netip.MustParsePrefix("168.63.129.16/32"), // not reserved, but each machine's own host in Azure
		netip.MustParsePrefix("169.254.0.0/16"),   // link-local, with clouds' metadata
		netip.MustParsePrefix("172.16.0.0/12"),    // private
		netip.MustParsePrefix("192.0.0.0/24"),     // protocols
		netip.MustParsePrefix("192.0.2.0/24"),     // documentation
		netip.MustParsePrefix("192.88.99.0/24"),   // 6to4 relays
		netip.MustParsePrefix("192.168.0.0/16"),   // private
		netip.MustParsePrefix("198.18.0.0/15"),    // benchmarks
		netip.MustParsePrefix("198.51.100.0/24"),  // documentation
		netip.MustParsePrefix("203.0.113.0/24"),   // documentation
		netip.MustParsePrefix("224.0.0.0/3"),      // multicast, reserved and broadcast
		netip.MustParsePrefix("2001::/23"),        // protocols, such as Teredo
		netip.MustParsePrefix("2001:db8::/32"),    // documentation
		netip.MustParsePrefix("2002::/16"),        // 6to4
		netip.MustParsePrefix("3fff::/20"),        // documentation
	}
)

// destination returns the IPv4 address that a NAT64 address leads to, and any other as it is.
func destination(addr netip.Addr) netip.Addr {
	if nat64.Contains(addr) {
		return netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	return addr
}

// isPublic reports whether an address is on the internet, and not one of this machine's own.
func isPublic(addr netip.Addr, own []netip.Addr) bool {
	addr = destination(addr)
	isReserved := slices.ContainsFunc(notPublic, func(p netip.Prefix) bool { return p.Contains(addr) })
	return (addr.Is4() || globalIPv6.Contains(addr)) && !isReserved && !slices.Contains(own, addr)
}

func isThisMachine(addr netip.Addr, own []netip.Addr) bool {
	addr = destination(addr)
	return addr.IsLoopback() || addr.IsUnspecified() || slices.Contains(own, addr)
}

func interfaceAddresses() (own []netip.Addr, _ error) {
	all, err := net.InterfaceAddrs()
	for _, a := range all {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil {
			own = append(own, prefix.Addr().Unmap())
		}
	}
	return own, err
}
