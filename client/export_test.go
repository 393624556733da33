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
