package wire_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/wire"
)

// end is one end of some channels, whose packets have no header.
type end struct {
	wire.Channels
	packer  wire.Packer
	decoder wire.Decoder
}

func (*end) OpenPacket(*wire.Writer) {}

// write adds all that is due to the packer.
func (e *end) write(now time.Duration) {
	e.packer.Begin(e)
	e.WriteAcks(&e.packer)
	for channel := range e.Out {
		e.WriteSegments(&e.packer, channel, now, 1<<20)
	}
	e.packer.Finish()
}

// packets takes what the packer has.
func (e *end) packets() (all [][]byte) {
	for i := range e.packer.Count() {
		all = append(all, bytes.Clone(e.packer.Packet(i)))
	}
	e.packer.Reset()
	return all
}

func (e *end) read(now time.Duration, packet []byte) error {
	d := &e.decoder
	d.Reader = wire.NewReader(packet)
	for section := d.Section(); section != wire.End; section = d.Section() {
		if section == wire.Segment {
			e.ReadSegment(d)
		} else {
			e.ReadAck(d, now)
		}
	}
	return d.Err()
}

// take hands over a channel's whole messages.
func (e *end) take(t *testing.T, channel int, got func([]byte)) {
	for in := &e.In[channel]; ; in.Take() {
		message, err := in.Peek(limit)
		if err != nil {
			t.Fatal(err)
		}
		if message == nil {
			return
		}
		got(message)
	}
}

// path loses half of its packets, repeats a third of the rest, and delays each by up to 8 steps.
type path [8][][]byte

func (p *path) carry(t *testing.T, r *rand.Rand, step int, from, to *end) {
	now := time.Duration(step) * 10 * time.Millisecond
	from.write(now)
	for _, packet := range from.packets() {
		if len(packet) > wire.MaxPacket {
			t.Fatalf("a packet has %d bytes", len(packet))
		}
		for range []int{0, 0, 0, 1, 1, 2}[r.IntN(6)] {
			due := &p[(step+r.IntN(len(p)))%len(p)]
			*due = append(*due, packet)
		}
	}
	for _, packet := range p[step%len(p)] {
		if err := to.read(now, packet); err != nil {
			t.Fatal(err)
		}
	}
	p[step%len(p)] = nil
}

func TestChannelsDeliverOnceAndInOrderOverABadPath(t *testing.T) {
	eachSeed(t, 10, func(r *rand.Rand) {
		var a, b end
		var there, back path
		var sent, got [3][]string
		for step := 0; step < 200 || a.Backlog() > 0; step++ {
			require.Less(t, step, 100_000, "it has stopped")
			if channel := r.IntN(3); step < 200 {
				message := randomBytes(r, r.IntN(1<<r.IntN(14)))
				a.Out[channel].Queue(message)
				sent[channel] = append(sent[channel], string(message))
			}
			there.carry(t, r, step, &a, &b)
			for channel := range got {
				b.take(t, channel, func(m []byte) { got[channel] = append(got[channel], string(m)) })
			}
			back.carry(t, r, step, &b, &a)
		}
		require.Equal(t, sent, got)
	})
}

func TestSegmentNumbersWrapOverABadPath(t *testing.T) {
	eachSeed(t, 1, func(r *rand.Rand) {
		const total = 1<<16 + 2000
		var a, b end
		var there, back path
		var sent, got uint32
		for step := 0; got < total; step++ {
			if step > 10*total {
				t.Fatalf("it has stopped at message %d", got)
			}
			// A message is queued only when the window has room, so each is a segment of its own.
			for ; sent < total && a.Backlog() < 5*wire.Window; sent++ {
				a.Out[0].Queue(binary.BigEndian.AppendUint32(nil, sent))
				a.write(time.Duration(step) * 10 * time.Millisecond)
			}
			there.carry(t, r, step, &a, &b)
			b.take(t, 0, func(m []byte) {
				if n := binary.BigEndian.Uint32(m); n != got {
					t.Fatalf("message %d came in place of %d", n, got)
				}
				got++
			})
			back.carry(t, r, step, &b, &a)
		}
	})
}

func TestSenderWaitsForAReceiverThatTakesNothing(t *testing.T) {
	eachSeed(t, 1, func(r *rand.Rand) {
		var a, b end
		var there, back path
		for range 200 {
			a.Out[0].Queue(make([]byte, 1000))
		}
		got := 0
		for step := range 5000 {
			if step == 500 {
				require.Zero(t, a.Out[0].Delivered())
			}
			if there.carry(t, r, step, &a, &b); step >= 500 {
				b.take(t, 0, func([]byte) { got++ })
			}
			back.carry(t, r, step, &b, &a)
		}
		require.Equal(t, 200, got)
		require.Zero(t, a.Backlog())
	})
}

func TestMessagePastTheLimitIsRefusedAtItsFirstSegment(t *testing.T) {
	var a, b end
	a.Out[0].Queue(make([]byte, 5001))
	a.write(0)
	require.NoError(t, b.read(0, a.packets()[0]))
	_, err := b.In[0].Peek(5000)
	require.ErrorIs(t, err, wire.ErrTooLarge)
}
