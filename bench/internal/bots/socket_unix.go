//go:build unix

package bots

import (
	"cmp"
	"fmt"
	"net/netip"

	"golang.org/x/sys/unix"
)

// socket is a bot's own UDP socket. It is not a net.Conn, because the runtime would watch that, and
// the node's every send would pay for waking it as no remote client makes it pay.
type socket struct {
	fd     int
	buffer [1500]byte
}

func dial(addr string) (*socket, error) {
	to, err := netip.ParseAddrPort(addr)
	if err != nil {
		return nil, err
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return nil, fmt.Errorf("opening its socket: %w", err)
	}
	s := &socket{fd: fd}
	if err := cmp.Or(unix.SetNonblock(fd, true), unix.Connect(fd, &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())})); err != nil {
		s.close()
		return nil, fmt.Errorf("connecting to %s: %w", addr, err)
	}
	return s, nil
}

// drain hands over the datagrams that are waiting.
func (s *socket) drain(take func(datagram []byte)) {
	for {
		n, err := unix.Read(s.fd, s.buffer[:])
		if err != nil {
			return
		}
		take(s.buffer[:n])
	}
}

// write takes a failure for one more lost datagram.
func (s *socket) write(datagram []byte) { _, _ = unix.Write(s.fd, datagram) }

func (s *socket) close() { _ = unix.Close(s.fd) }
