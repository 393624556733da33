package web

import (
	"net/netip"

	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/perf"
)

// maxUnadmitted is how many datagrams a client can send before it is admitted. A handshake takes three,
// and five more for each second that it has to wait.
const maxUnadmitted = 256

// carrier is a connection of either transport. Its methods fail once its seat is left.
type carrier interface {
	// read returns the next datagram, which is valid until the next call.
	read() ([]byte, error)
	// ready waits until what is written would not lie in a queue.
	ready() error
	write(datagram []byte) error
}

// carry moves a client's datagrams, in both directions, until the connection ends.
func (s *Server) carry(seat *seat, client netip.AddrPort, c carrier) {
	defer seat.leave()
	out := newOutbox()
	tunnel, err := s.node.OpenTunnel(client, func(datagram []byte) int {
		now := perf.Now()
		if secure.IsData(datagram) {
			seat.serve(now)
		}
		return out.put(now, datagram)
	})
	if err != nil {
		s.config.Logger.Error("a browser could not be served", "error", err)
		return
	}
	defer tunnel.Close()

	go func() {
		defer seat.leave()
		var datagram []byte
		for out.wait(seat.ctx) && c.ready() == nil {
			if datagram = out.take(datagram); c.write(datagram) != nil {
				return
			}
		}
	}()
	for count := 0; count < maxUnadmitted || seat.admitted.Load(); count++ {
		datagram, err := c.read()
		if err != nil {
			return
		}
		tunnel.Deliver(datagram)
	}
}
