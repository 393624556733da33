//go:build e2e && linux

package soak

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

var lastAddress atomic.Uint32

// newAddress returns an address in 127.128.0.0/9 that nobody else has.
func newAddress() netip.Addr {
	n := lastAddress.Add(1)
	return netip.AddrFrom4([4]byte{127, 128 | byte(n>>16), byte(n >> 8), byte(n)})
}

// line is a client's socket, which can be moved, cut and overheard without the client's knowing.
type line struct {
	net.Conn // nil: the client calls only the methods below
	to       netip.AddrPort
	socket   atomic.Pointer[net.UDPConn]
	cut      atomic.Bool // nothing leaves
	closed   atomic.Bool

	mu   sync.Mutex
	sent [][]byte // the first few
}

const overheard = 32

func newLine(from netip.Addr, to netip.AddrPort) *line {
	l := &line{to: to}
	l.move(from)
	return l
}

// move takes a new port, as a NAT may at any time.
func (l *line) move(from netip.Addr) {
	socket := must(net.DialUDP("udp", &net.UDPAddr{IP: from.AsSlice()}, net.UDPAddrFromAddrPort(l.to)))
	if old := l.socket.Swap(socket); old != nil {
		check(old.Close())
	}
}

func (l *line) Read(buffer []byte) (int, error) {
	n, err := l.socket.Load().Read(buffer)
	if errors.Is(err, net.ErrClosed) && !l.closed.Load() { // it has moved
		err = os.ErrDeadlineExceeded
	}
	return n, err
}

func (l *line) Write(datagram []byte) (int, error) {
	if l.cut.Load() {
		return len(datagram), nil
	}
	l.mu.Lock()
	if len(l.sent) < overheard {
		l.sent = append(l.sent, slices.Clone(datagram))
	}
	l.mu.Unlock()
	return l.socket.Load().Write(datagram)
}

func (l *line) recording() [][]byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.sent)
}

func (l *line) SetReadDeadline(t time.Time) error { return l.socket.Load().SetReadDeadline(t) }

func (l *line) Close() error {
	l.closed.Store(true)
	return l.socket.Load().Close()
}
