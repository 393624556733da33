package netio

import (
	"net/netip"
	"strings"
)

// NamesLoopback reports whether a host, with no port, is localhost or a loopback address. It asks no DNS,
// since any site can point a name of its own there.
func NamesLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}
