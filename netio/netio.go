// Package netio moves datagrams between a UDP socket and the node. It knows
// bytes, not objects.
//
// On Linux, gnet's epoll loop watches the socket, datagrams cross in batches
// with recvmmsg and sendmmsg, and nothing is allocated for them. Elsewhere a
// plain net.UDPConn serves development. On both:
//
//   - A port belongs to one socket: listening on one in use is an error.
//   - A datagram is handed on whole or not at all.
//   - An IPv4 address is never in its IPv4-mapped form, so addresses compare.
package netio

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/repnode/repnode/internal/secure"
)

// WantedBuffer is the size in bytes that Listen asks for as each socket buffer:
// room for a datagram to or from every player of a full node.
const WantedBuffer = 8 << 20

// Datagram is one UDP payload and its path.
type Datagram = secure.Datagram

// Path is the pair of addresses that a datagram travels between. Local is
// known on Linux only; when it is zero the system chooses.
type Path = secure.Path

// driver is what differs between systems.
type driver interface {
	// serve returns nil once close has been called, even if that came first.
	serve(handle func([]Datagram), meter *meter) error
	newSender() func([]Datagram) (failed int)
	close() error
}

// Socket is a bound UDP socket. Any goroutine may call its methods.
type Socket struct {
	driver      driver
	addr        netip.AddrPort
	read, write int
	served      atomic.Bool
	meter       meter
	closeOnce   sync.Once
}

// Listen binds addr, a host:port. An empty host or [::] means every address of
// both families, and 0.0.0.0 every IPv4 address. Port 0 picks a free port.
func Listen(addr string) (*Socket, error) { return listen(addr, newDriver) }

// listen hands the socket to adopt, which owns it even if it fails.
func listen(addr string, adopt func(*net.UDPConn) (driver, error)) (*Socket, error) {
	conn, err := bind(addr)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("cannot listen on %s: %w; stop what holds that UDP port, or choose another", addr, syscall.EADDRINUSE)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", addr, err)
	}
	s := &Socket{addr: unmap(conn.LocalAddr().(*net.UDPAddr).AddrPort())}
	s.read, s.write = growBuffers(conn)
	if s.driver, err = adopt(conn); err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", addr, err)
	}
	return s, nil
}

func bind(addr string) (*net.UDPConn, error) {
	local, err := net.ResolveUDPAddr("udp", addr)
	switch {
	case err != nil:
		return nil, err
	case local.IP.IsMulticast(): // net would share the port
		return nil, errors.New("it is a multicast address")
	case local.IP.To4() != nil: // "udp" would widen 0.0.0.0 to IPv6
		return net.ListenUDP("udp4", local)
	}
	return net.ListenUDP("udp", local)
}

func unmap(a netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(a.Addr().Unmap(), a.Port()) }

// Addr returns the bound address, with the real port.
func (s *Socket) Addr() netip.AddrPort { return s.addr }

// Buffers returns the socket buffer sizes that the system granted, in the unit
// of WantedBuffer, or zero if it will not say.
func (s *Socket) Buffers() (read, write int) { return s.read, s.write }

// meter is what Serve measures, for any goroutine to read.
type meter struct {
	oversize atomic.Uint64
	busy     atomic.Int64 // nanoseconds
}

// Busy returns how long Serve has spent reading and handling, as against
// waiting. Only Linux tells the two apart; elsewhere it is zero.
func (s *Socket) Busy() time.Duration { return time.Duration(s.meter.busy.Load()) }

// Oversize counts the datagrams dropped for being longer than 1,200 bytes.
func (s *Socket) Oversize() uint64 { return s.meter.oversize.Load() }

// Serve calls handle on this goroutine with what arrives, until Close, and then
// returns nil. A batch is never empty; it and its bytes are handle's to change,
// during the call only. A socket is served once.
func (s *Socket) Serve(handle func(batch []Datagram)) error {
	if s.served.Swap(true) {
		return errors.New("this socket is already served")
	}
	return s.driver.serve(handle, &s.meter)
}

// Close frees the port and ends Serve, without waiting for a call to handle
// that is under way. It may be called at any time, from handle too, and twice.
func (s *Socket) Close() (err error) {
	s.closeOnce.Do(func() { err = s.driver.close() })
	return err
}

// Sender writes to a socket. One goroutine owns it; many share the socket.
type Sender struct {
	send func([]Datagram) int
}

// NewSender returns a Sender with scratch space of its own.
func (s *Socket) NewSender() *Sender { return &Sender{s.driver.newSender()} }

// Send returns how many datagrams the system did not take, because of a bad
// destination, a full buffer or a closed socket. One failure does not stop the
// rest. On Linux it never blocks; elsewhere it may wait for buffer space.
func (s *Sender) Send(batch []Datagram) (failed int) { return s.send(batch) }
