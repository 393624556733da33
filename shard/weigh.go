package shard

import (
	"slices"

	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
)

// Scale finds what the bytes to one connection, or to Everyone, are spent on. It reads back packets that have
// been sent, so the code that writes them counts nothing for it.
type Scale struct {
	Ticks int // to weigh, and then that were

	// Classes is the bits of state that records and motion codes carried.
	Classes map[*rep.Layout]*Weights
	// The bits of all else. Control has the units, and Framing is headers, encryption, acks and padding.
	Channels                        [3]int
	Unreliable, Extensions, Framing int

	first   uint64 // tick
	turn    int
	share   int // how many packets the one being read stands for
	decoder wire.Decoder
}

// Weights is the bits of one class.
type Weights struct {
	Fields []int
	Heads  int // what names its objects and marks their ends, and their subobjects'

	row rep.Rows // scratch
}

// weighed is how many packets of a batch are read. They stand for the rest.
const weighed = 4

// tick reports whether the scale has had all its ticks.
func (k *Scale) tick(tick uint64) bool {
	if k.first == 0 {
		k.first = tick
	}
	full := int(tick-k.first)+1 >= k.Ticks
	if full {
		k.Ticks = int(tick-k.first) + 1
	}
	return full
}

// weigh reads a sample of the packets that have just been sent.
func (s *Shard) weigh() {
	for _, q := range s.questions {
		start, end := 0, len(s.senders)
		if c := s.byLink[q.Link]; q.Link != Everyone {
			start = slices.Index(s.senders, c)
			for end = start; end >= 0 && end < len(s.senders) && s.senders[end] == c; {
				end++
			}
		}
		if k := q.Scale; k != nil && end > start {
			k.share, k.turn = (end-start+weighed-1)/weighed, k.turn+1
			for i := start + k.turn%k.share; i < end; i += k.share {
				k.packet(s.senders[i], s.packer.Packet(i))
			}
		}
	}
}

// packet reads one. Each bit is booked first to the widest account, and moved on as more is known of it.
func (k *Scale) packet(c *conn, plain []byte) {
	d := &k.decoder
	if k.Classes == nil {
		k.Classes, d.Tokens = map[*rep.Layout]*Weights{}, make([][]byte, wire.MaxTokens)
	}
	k.Framing += k.share * 8 * (len(plain) + wire.PacketOverhead)
	d.Reader = wire.NewReader(plain)
	for wire.ReadNodeHeader(&d.Reader); !d.Failed(); {
		left, account := d.Left(), &k.Framing
		switch d.Section() {
		case wire.Record:
			account = k.record(c)
		case wire.Motion:
			head := wire.ReadMotionHead(&d.Reader)
			l := c.words[head.Word].class.Layout
			account = &k.of(l).Heads
			d.WeighMotion(head, l, k.of(l).row, k.into(l, account))
		case wire.Segment:
			account = &k.Channels[d.SkipSegment()]
		case wire.SegmentAck:
			d.SkipSegmentAck()
		case wire.Unreliable:
			account = &k.Unreliable
			d.Blob(wire.MaxPayload)
		case wire.Extension:
			account = &k.Extensions
			d.Extension()
		default:
			return
		}
		k.move(left-d.Left(), &k.Framing, account)
	}
}

func (k *Scale) move(bits int, from, to *int) {
	*from -= k.share * bits
	*to += k.share * bits
}

func (k *Scale) of(l *rep.Layout) *Weights {
	if k.Classes[l] == nil {
		k.Classes[l] = &Weights{Fields: make([]int, len(l.Fields)), row: l.NewRows(1)}
	}
	return k.Classes[l]
}

func (k *Scale) into(l *rep.Layout, from *int) wire.Weigher {
	fields := k.of(l).Fields
	return func(field, bits int) { k.move(bits, from, &fields[field]) }
}

// record reads a record, and returns the account of its root's class.
func (k *Scale) record(c *conn) (heads *int) {
	d, f, catalog := &k.decoder, c.shard.frame, c.shard.catalog
	head := wire.ReadHead(&d.Reader, len(catalog.Classes))
	w := c.words[head.Slot/64]
	if heads = &k.of(w.class.Layout).Heads; head.Verb > wire.Spawn {
		return heads
	}
	fields := func(class *frame.Class) {
		d.WeighFields(class.Layout, k.of(class.Layout).row, catalog.MaxObjectBytes, k.into(class.Layout, heads))
	}
	fields(w.class)
	d.Children()
	next := wire.ReadChild(&d.Reader, len(catalog.Classes))
	for _, index := range f.Object(w.indices[head.Slot%64]).Tied().Children {
		if f.Object(index).ID == next.ID {
			fields(f.Class(index))
			next = wire.ReadChild(&d.Reader, len(catalog.Classes))
		}
	}
	return heads
}
