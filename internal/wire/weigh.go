package wire

import (
	"math/bits"

	"github.com/repnode/repnode/internal/rep"
)

// Weigher is told how many bits a field took, by its number.
type Weigher func(field, bits int)

// Left returns the bits that have not been read.
func (r *Reader) Left() int { return r.left() }

// WeighFields reads fields as Fields does, into a row that is scratch.
func (d *Decoder) WeighFields(l *rep.Layout, row rep.Rows, limit int, weigh Weigher) {
	d.limit, d.room = limit, gapAllowance*limit
	n, left := len(l.Fields), d.left()
	for i := d.next(0, n); i < n; i = d.next(i+1, n) {
		if f := &l.Fields[i]; f.IsPart() {
			d.part(f, &row.Parts[f.At])
		} else {
			d.words(f, row.Words[f.At:f.Stamp])
		}
		weigh(i, left-d.left())
		left = d.left()
	}
}

// WeighMotion does the same for the rest of a Motion section.
func (d *Decoder) WeighMotion(h MotionHead, l *rep.Layout, row rep.Rows, weigh Weigher) {
	orders := Orders(d.Wide(uint(orderBits * len(l.Motion))))
	for range bits.OnesCount64(h.Slots) {
		hasTail := l.HasDiscrete && d.Bool()
		for i, lane := range l.Motion {
			left := d.left()
			d.Number(uint(orders.At(i)))
			weigh(lane.Field, left-d.left())
		}
		if hasTail {
			d.WeighFields(l, row, 0, weigh)
		}
	}
}

// SkipSegment passes over a Segment section, and returns its channel.
func (d *Decoder) SkipSegment() int {
	channel, _ := d.channel()
	d.Blob(MaxPayload)
	return channel
}

// SkipSegmentAck passes over a SegmentAck section.
func (d *Decoder) SkipSegmentAck() {
	d.channel()
	d.Wide(min(uint(d.Bits(heldBits)), Window))
}
