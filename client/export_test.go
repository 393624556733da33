package client

import "github.com/repnode/repnode/internal/secure"

// Connect finishes a handshake that is under way, with a session from another.
func (c *Client) Connect(session secure.Session) (wasWaiting bool) {
	if wasWaiting = c.link.session == nil; wasWaiting {
		c.link.session = &session
	}
	return wasWaiting
}

// Hear acts on a message as if all its segments had come.
func (m *manual) Hear(control bool, message []byte) {
	switch {
	case m.closed:
	case control:
		m.control(message)
	case m.greeted:
		m.deliver(message)
	}
}

// Damage flips a bit of an object's first lane in the mirror, as a fault in a decoder might.
func (c *Client) Damage(id uint64) { c.mirror.byID[id].row.Words[0] ^= 1 }

// Lose takes a root out of the mirror.
func (c *Client) Lose(id uint64) {
	for number := uint32(0); ; number++ {
		if s := c.mirror.slots.At(number); s.object != nil && s.object.id == id {
			s.object = nil
			return
		}
	}
}
