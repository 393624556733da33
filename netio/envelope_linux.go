package netio

import (
	"encoding/binary"
	"net"
	"net/netip"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// envelope is a Path in the kernel's terms.
type envelope struct {
	// sockaddr_in:  family(2) port(2) address(4) zero(8)
	// sockaddr_in6: family(2) port(2) flow(4) address(16) scope(4)
	name [unix.SizeofSockaddrInet6]byte
	// The one control message that the socket asks for.
	control struct {
		unix.Cmsghdr
		// in_pktinfo:  interface(4) source to use(4) destination(4)
		// in6_pktinfo: address(16) interface(4)
		info [unix.SizeofInet6Pktinfo]byte
	}
	_ [unix.SizeofCmsghdr + 8]byte // for that of segment
}

var native = binary.NativeEndian

// path reads what recvmmsg wrote. A dual-stack socket describes IPv4 traffic
// in IPv6 structures, with mapped addresses.
func (e *envelope) path(controlSize int) (p Path) {
	var remote netip.Addr
	if native.Uint16(e.name[:]) == unix.AF_INET {
		remote = netip.AddrFrom4([4]byte(e.name[4:]))
	} else {
		remote = zoned([16]byte(e.name[8:]), native.Uint32(e.name[24:]))
	}
	p.Remote = netip.AddrPortFrom(remote, binary.BigEndian.Uint16(e.name[2:]))

	switch c := &e.control; {
	case controlSize == 0:
	case c.Level == unix.IPPROTO_IP && c.Type == unix.IP_PKTINFO:
		p.Local = netip.AddrFrom4([4]byte(c.info[8:]))
	case c.Level == unix.IPPROTO_IPV6 && c.Type == unix.IPV6_PKTINFO:
		p.Local = zoned([16]byte(c.info[:]), native.Uint32(c.info[16:]))
	}
	return p
}

// address writes p for sendmmsg and returns the sizes that it used. nameSize is
// zero if a socket of this family cannot reach p.
func (e *envelope) address(p Path, ipv6 bool) (nameSize, controlSize int) {
	remote, local := p.Remote.Addr().Unmap(), p.Local.Unmap()
	if !remote.IsValid() || remote.Is6() && !ipv6 {
		return 0, 0
	}
	*e = envelope{}
	binary.BigEndian.PutUint16(e.name[2:], p.Remote.Port())
	if ipv6 {
		native.PutUint16(e.name[:], unix.AF_INET6)
		*(*[16]byte)(e.name[8:]) = remote.As16()
		native.PutUint32(e.name[24:], scope(remote))
		nameSize = unix.SizeofSockaddrInet6
	} else {
		native.PutUint16(e.name[:], unix.AF_INET)
		*(*[4]byte)(e.name[4:]) = remote.As4()
		nameSize = unix.SizeofSockaddrInet4
	}

	switch c := &e.control; {
	case local.BitLen() != remote.BitLen(): // none, or of no use: the kernel chooses
		return nameSize, 0
	case local.Is4(): // a dual-stack socket takes this form too
		c.Level, c.Type = unix.IPPROTO_IP, unix.IP_PKTINFO
		*(*[4]byte)(c.info[4:]) = local.As4()
		controlSize = unix.CmsgLen(unix.SizeofInet4Pktinfo)
	default:
		c.Level, c.Type = unix.IPPROTO_IPV6, unix.IPV6_PKTINFO
		*(*[16]byte)(c.info[:]) = local.As16()
		native.PutUint32(c.info[16:], scope(local))
		controlSize = unix.CmsgLen(unix.SizeofInet6Pktinfo)
	}
	e.control.SetLen(controlSize)
	return nameSize, controlSize
}

// segment adds, after the controlSize bytes in use, the order to cut the payload into datagrams of a size.
func (e *envelope) segment(controlSize, size int) int {
	if controlSize > 0 {
		controlSize = unix.CmsgSpace(controlSize - unix.CmsgLen(0))
	}
	h := (*unix.Cmsghdr)(unsafe.Add(unsafe.Pointer(&e.control), controlSize))
	h.Level, h.Type = unix.SOL_UDP, unix.UDP_SEGMENT
	h.SetLen(unix.CmsgLen(2))
	*(*uint16)(unsafe.Add(unsafe.Pointer(h), unix.CmsgLen(0))) = uint16(size)
	return controlSize + unix.CmsgLen(2)
}

// zoned gives a link-local address its interface, by number: finding the name
// would take system calls.
func zoned(ip [16]byte, index uint32) netip.Addr {
	addr := netip.AddrFrom16(ip).Unmap()
	if addr.Is6() && addr.IsLinkLocalUnicast() {
		return addr.WithZone(strconv.FormatUint(uint64(index), 10))
	}
	return addr
}

// scope returns the number of the interface that addr's zone means, or zero.
func scope(addr netip.Addr) uint32 {
	zone := addr.Zone()
	if zone == "" {
		return 0
	}
	if index, err := strconv.ParseUint(zone, 10, 32); err == nil {
		return uint32(index)
	}
	if link, err := net.InterfaceByName(zone); err == nil {
		return uint32(link.Index)
	}
	return 0
}
