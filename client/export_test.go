package client

import "github.com/repnode/repnode/internal/wire"

// ReadSections applies the sections of a packet of the next tick, and reports whether they were well formed.
func (c *Client) ReadSections(sections []byte) bool {
	d := &c.mirror.packet
	d.Reader = wire.NewReader(sections)
	for section := d.Section(); section != wire.End; section = d.Section() {
		c.readSection(d, section, c.link.tick+1)
	}
	return !d.Failed()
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
