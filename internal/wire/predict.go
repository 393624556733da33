package wire

import (
	"math/bits"
	"unsafe"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/rep"
)

// Prediction is what the codes of one Motion section share.
type Prediction struct {
	layout             *rep.Layout
	tick               uint64
	age                int32
	last, base, before int // rows of a Track: the tick before this, and the two that are extrapolated
	lanes              []laneCoding
}

// laneCoding is all that reading a lane needs, worked out once for a section.
type laneCoding struct {
	asm.Lane
	bias, reach uint32
	word        int
	set         int    // the word of a set of fields that has its field
	bit         uint64 // and the bit
}

// Read reads the orders of the class that a section's slots turned out to hold.
func (p *Prediction) Read(r *Reader, l *rep.Layout, h MotionHead, tick uint64) {
	age, n := Ages[h.Age], len(l.Motion)
	*p = Prediction{l, tick, int32(age), rowOf(tick-1, n), rowOf(tick-age, n), rowOf(tick-age-1, n), p.lanes[:0]}
	orders := Orders(r.Wide(uint(orderBits * n)))
	for i, m := range l.Motion {
		order := orders.At(i)
		p.lanes = append(p.lanes, laneCoding{m.Lane(order), 1 << order, reachOf(m), m.Word, m.Field / 64, 1 << (m.Field % 64)})
	}
}

// Touches returns the places in a Track that a code will need, for a prefetch.
func (p *Prediction) Touches(t Track) (last, before unsafe.Pointer) {
	if len(t) <= max(p.last, p.before) {
		return nil, nil
	}
	return unsafe.Pointer(&t[p.last]), unsafe.Pointer(&t[p.before])
}

// Code applies one motion code to a row that is of an earlier tick, and to its Track. It adds the fields
// that it changes to changed, which must have room for all, and reports whether there were any.
func (d *Decoder) Code(p *Prediction, row *rep.Rows, t *Track, since uint64, changed bitarray.Set) (anyNew bool) {
	hasTail := p.layout.HasDiscrete && d.Bool()
	if since+1 < p.tick || len(*t) == 0 {
		t.Extend(p.layout, row.Words, since, p.tick)
	}
	n, done := len(p.lanes), 0
	if t.isNarrow(n) {
		done, anyNew = d.nearLanes(p, row.Words, *t, changed)
	}
	for ; done < n; done++ {
		anyNew = d.anyLane(p, done, row.Words, t, changed) || anyNew
	}
	if hasTail {
		d.limit, d.room = 0, 0
		anyNew = d.fields(p.layout, *row, &changed) || anyNew
	}
	return anyNew
}

func (d *Decoder) anyLane(p *Prediction, i int, words []uint32, t *Track, changed bitarray.Set) (isNew bool) {
	n, lane := len(p.lanes), &p.lanes[i]
	old := words[lane.word]
	prediction := asm.Predict(int32(t.get(n, p.base+i, old)), int32(t.get(n, p.before+i, old)), p.age)
	word := uint32(lane.Value(uint32(d.Number(uint(lane.Order))), prediction))
	if isFar(word-old, lane.reach) && t.isNarrow(n) {
		var newest Lanes
		newest.Load(p.layout, words)
		t.widen(newest[:n])
	}
	t.put(n, p.last+i, old)
	if words[lane.word] = word; word != old {
		changed[lane.set] |= lane.bit
	}
	return word != old
}

// nearLanes is anyLane, with no call, for the lanes of a narrow Track that are within one peek and leave
// it narrow. Those are nearly all. It returns how many it has read.
func (d *Decoder) nearLanes(p *Prediction, words []uint32, t Track, changed bitarray.Set) (i int, anyNew bool) {
	lanes := p.lanes
	last, base, before := t[p.last:][:len(lanes)], t[p.base:][:len(lanes)], t[p.before:][:len(lanes)]
	rest, used, news := d.peek(), uint32(0), uint64(0)
	for ; i < len(lanes); i++ {
		lane := &lanes[i]
		zeros := uint32(bits.TrailingZeros64(rest | 1<<maxBits))
		top := zeros + lane.Order
		after := used + zeros + top + 1
		if after > maxBits {
			break
		}
		rest = rest >> (zeros & 63) >> 1
		high := uint64(1) << (top & 63)
		residual := uint32(rest&(high-1)+high) - lane.bias
		rest >>= top & 63

		old := words[lane.word]
		from := nearest(old, base[i])
		word := uint32(lane.Value(residual, asm.Predict(int32(from), int32(nearest(from, before[i])), p.age)))
		if isFar(word-old, lane.reach) {
			break
		}
		words[lane.word], last[i], used = word, uint16(old), after
		bit := lane.bit // with no branch, since a slow lane changes at random
		if word == old {
			bit = 0
		}
		changed[lane.set] |= bit
		news |= bit
	}
	d.at += int(used)
	return i, news != 0
}
