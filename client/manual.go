package client

import (
	"time"

	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/internal/wire"
)

// manual is a client with no socket, no goroutine and no clock, for simulators and benchmarks. Its
// driver delivers the datagrams and steps it, in place of Update. Times are since it was made.
type manual struct{ *Client }

// NewManual returns a client that starts its handshake at its first Step. The datagram that send is
// given is valid during that call.
func NewManual(joinString string, send func(datagram []byte)) (*Manual, error) {
	join, err := secure.ParseJoin(joinString)
	if err != nil {
		return nil, err
	}
	c, err := newClient(join, send)
	return &Manual{c}, err
}

// SetFirstSegment is for a node whose ManualConfig has a FirstSegment. Call it before the first Step.
func (m *Manual) SetFirstSegment(first uint16) {
	m.link.first, m.link.channels = first, wire.NewChannels(first)
}

// Joined reports whether the node has admitted the player and sent its schema.
func (m *manual) Joined() bool { return m.catalog != nil }

// Deliver applies a datagram that arrived at this time, which it overwrites, and runs hooks and handlers.
func (m *manual) Deliver(now time.Duration, datagram []byte) {
	m.busy = true
	m.receive(now, now, datagram)
	m.busy = false
}

// Step sends what is due, and returns why the connection ended once it has.
func (m *manual) Step(now time.Duration) error {
	m.busy = true
	m.step(now)
	m.busy = false
	if !m.closed {
		return nil
	}
	return m.reason
}

// SetTap has a function see each packet from the node, just before the client reads it.
func (m *manual) SetTap(tap func(now time.Duration, connection uint32, packet []byte)) { m.tap = tap }
