package wire

import (
	"math/bits"
	"time"

	"github.com/repnode/repnode/internal/rep"
)

// The reliable channels. A message's Delivery is the number of its channel.
const (
	ReliableChannel = int(rep.Reliable)
	BulkChannel     = int(rep.Bulk)
	ControlChannel  = 2
)

const (
	channelBits = 2
	heldBits    = 7
	// segmentHeadBits is the most that a Segment section takes besides its data.
	segmentHeadBits = sectionBits + channelBits + 16 + 17
	// minSegment is the least data that is worth cutting to fill the end of a packet.
	minSegment = 64
)

// Channels is one end of a connection's reliable channels.
type Channels struct {
	Out [3]Sender
	In  [3]Receiver
}

// NewChannels returns channels whose first segments have this number. Both ends must agree on it: the
// protocol says zero, and a simulator starts nearer to the wrap.
func NewChannels(first uint16) (c Channels) {
	for i := range c.Out {
		c.Out[i].first, c.In[i].next = first, first
	}
	return c
}

// Backlog returns the bytes that are not delivered yet, on all channels.
func (c *Channels) Backlog() int { return c.Out[0].Backlog() + c.Out[1].Backlog() + c.Out[2].Backlog() }

// OwesAcks reports whether WriteAcks has anything to write.
func (c *Channels) OwesAcks() bool { return c.In[0].owed|c.In[1].owed|c.In[2].owed != 0 }

// WriteSegments writes what is due on a channel, until the packer has spent budget bytes.
func (c *Channels) WriteSegments(p *Packer, channel int, now time.Duration, budget int) {
	for s := &c.Out[channel]; s.Backlog() > 0 && p.Spent() < budget; {
		size := min((p.Room()-segmentHeadBits)/8, MaxPayload)
		if size < minSegment {
			size = MaxPayload
		}
		number, data := s.next(now, size)
		if data == nil {
			return
		}
		p.Need(segmentHeadBits + 8*len(data))
		p.Section(Segment)
		p.Bits(uint64(channel)|uint64(number)<<channelBits, channelBits+16)
		p.Blob(data)
	}
}

// ReadSegment reads a Segment section.
func (c *Channels) ReadSegment(d *Decoder) {
	channel, number := d.channel()
	if data := d.Blob(MaxPayload); !d.Failed() {
		c.In[channel].accept(number, data)
	}
}

func (d *Decoder) channel() (channel int, number uint16) {
	if channel = int(d.Bits(channelBits)); channel >= len(Channels{}.In) {
		d.Fail()
	}
	return channel, uint16(d.Bits(16))
}

// WriteAcks writes a SegmentAck section for each channel that has news.
func (c *Channels) WriteAcks(p *Packer) {
	for channel := range c.In {
		r := &c.In[channel]
		if r.owed == 0 {
			continue
		}
		r.owed--
		n := uint(bits.Len64(r.held))
		p.Need(sectionBits + channelBits + 16 + heldBits + int(n))
		p.Section(SegmentAck)
		p.Bits(uint64(channel)|uint64(r.next)<<channelBits, channelBits+16)
		p.Bits(uint64(n), heldBits)
		p.Wide(r.held, n)
	}
}

// ReadAck reads a SegmentAck section.
func (c *Channels) ReadAck(d *Decoder, now time.Duration) {
	channel, next := d.channel()
	n := uint(d.Bits(heldBits))
	if n > Window {
		d.Fail()
		return
	}
	if held := d.Wide(n); !d.Failed() {
		c.Out[channel].acknowledge(now, next, held)
	}
}
