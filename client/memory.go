package client

import (
	"unsafe"

	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
)

// DefaultMaxMemory is about the most bytes that a node can have a client hold.
const DefaultMaxMemory = rep.DefaultMemory

// SetMaxMemory changes that limit. It covers the mirror, the game's instances and messages. Past it the client
// closes, and tells the node why.
func (c *Client) SetMaxMemory(bytes int) {
	c.memory.Limit = bytes
	c.memory.Recount(0)
}

func (c *Client) limitMemory() {
	c.memory = rep.Allowance{Limit: DefaultMaxMemory, Measure: c.weigh, Refuse: func() {
		_ = c.incompatible("what the node sent needs more than the client's MaxMemory (%d bytes)", c.memory.Limit)
	}}
	c.mirror.packet.Memory, c.mirror.message.Memory = &c.memory, &c.memory
}

// entryWeight is about what one entry of a map takes.
const entryWeight = 48

// weigh returns the bytes of all that grows at the node's word, and has no small limit of its own.
func (c *Client) weigh() int {
	m := &c.mirror
	bytes := c.lent + c.link.channels.Backlog() + entryWeight*(len(m.statics)+len(m.referrers)+len(m.deferred))
	for _, o := range m.byID {
		bytes += m.weigh(o)
	}
	for _, spare := range m.spare {
		for _, o := range spare {
			bytes += m.weigh(o)
		}
	}
	for l, row := range m.blank {
		bytes += l.Weigh(row, 0)
	}
	for _, h := range c.byNumber {
		if h != nil {
			bytes += h.typ.Weigh()
		}
	}
	for _, p := range c.inputs.predictors {
		for _, own := range p.objects {
			bytes += p.weight() + own.object.layout.Weigh(own.object.row, wire.InputWindow)
		}
	}
	return bytes
}

// weight returns what an object of a class takes besides its row.
func (m *mirror) weight(class int) int {
	const trackRow = 2 * int(unsafe.Sizeof(wire.Track{}[0]))
	bytes := int(unsafe.Sizeof(object{})) + entryWeight + trackRow*wire.History*len(m.client.catalog.Classes[class].Motion)
	if typed := m.classes[class]; typed != nil {
		bytes += typed.size
	}
	return bytes
}

func (m *mirror) weigh(o *object) int {
	bytes := m.weight(o.class) + o.layout.Weigh(o.row, 1)
	if s := o.samples; s != nil {
		bytes += s.weight()
	}
	return bytes
}

func (s *samples) weight() int { return 4*cap(s.words) + int(unsafe.Sizeof(sampleTime{}))*cap(s.times) }

// weight returns what each object's predictions take.
func (p *predictor) weight() int { return wire.InputWindow * (p.class.size + 8) }
