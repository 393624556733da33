package wire

import (
	"math/bits"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/rep"
)

// Ages are how many ticks back a motion code's prediction can start. A code of age a needs the
// client to have had the object right at a and at a+1 ticks before.
var Ages = [...]uint64{2, 4, 6, 8, 10, 14, 20, 28}

// History is how many ticks of an object's motion either end keeps.
const History = 32

const (
	ageBits   = 3
	spanBits  = 6
	orderBits = 4
)

// Orders packs the Exp-Golomb order of each of a class's motion lanes.
type Orders uint64

// At returns the order of a lane.
func (o Orders) At(lane int) uint32 { return uint32(o>>(orderBits*lane)) & (1<<orderBits - 1) }

// With returns the orders with that of one lane replaced.
func (o Orders) With(lane int, order uint32) Orders {
	return o ^ Orders(o.At(lane)^order)<<(orderBits*lane)
}

// MotionHead starts a Motion section, which has a code for each of some of 64 slots of one class.
// The class's Orders follow it, then the codes.
type MotionHead struct {
	Word  uint32 // the first slot is 64 times this
	Age   int    // index into Ages
	Slots uint64 // not zero
}

// MotionHeadBits is the most that a Motion section takes before its codes.
func MotionHeadBits(word uint32, slots uint64, l *rep.Layout) int {
	return sectionBits + 2*bits.Len32(word+1) + ageBits + spanBits + bits.Len64(slots) + orderBits*len(l.Motion)
}

// Write writes the section up to its codes.
func (h MotionHead) Write(w *Writer, l *rep.Layout, orders Orders) {
	top := uint(bits.Len64(h.Slots) - 1) // the last slot is implied
	word, n := asm.Golomb(uint64(h.Word), 0)
	w.Bits(uint64(Motion)|(word|(uint64(h.Age)|uint64(top)<<ageBits)<<n)<<sectionBits, sectionBits+n+ageBits+spanBits)
	w.Wide(h.Slots^1<<top, top)
	w.Wide(uint64(orders), uint(orderBits*len(l.Motion)))
}

// ReadMotionHead reads the section up to its orders.
func ReadMotionHead(r *Reader) MotionHead {
	h := MotionHead{Word: uint32(r.Below(MaxSlots/64, 0)), Age: int(r.Bits(ageBits))}
	top := uint(r.Bits(spanBits))
	h.Slots = r.Wide(top) | 1<<top
	return h
}

// A code that is longer than an asm.Code holds is kept aside, and the Code says where.
const (
	longCode = 0xff
	// maxCodeBits is the longest code of all.
	maxCodeBits = 2048
)

// CodeBits returns the length of a code.
func CodeBits(code asm.Code) int {
	if IsLong(code) {
		return int(uint16(code >> 8))
	}
	return int(uint8(code))
}

// IsLong reports whether the code's bits are kept aside.
func IsLong(code asm.Code) bool { return uint8(code) == longCode }

// PlainMotion writes a Motion section whose code for slot i is codes[indices[i]]. If one of those is missing
// or long, or the open packet is too small, it writes nothing and reports false.
func (p *Packer) PlainMotion(h MotionHead, l *rep.Layout, orders Orders, codes []asm.Code, indices *[64]uint32) bool {
	start := p.end
	h.Write(&p.Writer, l, orders)
	p.reserve(asm.PackRoom)
	if asm.Pack(p.buf, &p.end, codes, indices, h.Slots) && p.Room() >= 0 {
		return true
	}
	p.end = start
	return false
}

// Code writes any code. Aside is where the long ones are.
func (w *Writer) Code(code asm.Code, aside *Writer) {
	if IsLong(code) {
		w.Append(aside.buf[code>>24:], CodeBits(code))
	} else {
		w.Bits(code>>8, uint(uint8(code)))
	}
}

// DiscreteFlag is the first bit of a code, for a class that has Discrete fields: some follow the lanes.
const DiscreteFlag asm.Code = 1 << 8

// DiscreteTail writes the Discrete fields that changed in the last age ticks.
func (e *Encoder) DiscreteTail(l *rep.Layout, row rep.Rows, now, age uint64) {
	e.Fields(l, row, Delta{now: uint32(now), age: uint32(age), mode: tailMode})
}

// AsCode returns what the encoder holds as a code, adding it to aside if it is long. It returns
// zero if it is too long even for that.
func (e *Encoder) AsCode(aside *Writer) asm.Code {
	n := uint64(e.Len())
	switch {
	case n <= asm.MaxCodeBits:
		return load(e.buf)&(1<<n-1)<<8 | n
	case n > maxCodeBits:
		return 0
	}
	at := uint64(len(aside.Bytes()))
	aside.AppendFrom(&e.Writer)
	return at<<24 | n<<8 | longCode
}

// Join appends to the codes of some rows, and sets a flag in their first bits. A code becomes zero if either
// part is. It uses the encoder as scratch.
func (e *Encoder) Join(codes, more *[64]asm.Code, rows uint64, flag asm.Code, aside *Writer) {
	for row := range bitarray.Bits(rows) {
		a, b := codes[row], more[row]
		switch n, m := uint64(uint8(a)), uint64(uint8(b)); {
		case n == 0 || m == 0:
			codes[row] = 0
		case n+m <= asm.MaxCodeBits:
			codes[row] = (a | flag) + (b>>8<<((8+n)&63) | m)
		default:
			e.Start(0)
			e.Code(a, aside)
			e.Code(b, aside)
			e.buf[0] |= byte(flag >> 8)
			codes[row] = e.AsCode(aside)
		}
	}
}
