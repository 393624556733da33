package core

import (
	"math/bits"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/pool"
	"github.com/repnode/repnode/schema"
)

// history is the recent ticks of a block that has active objects.
type history struct {
	columns  []asm.Column         // the class's motion lanes for one tick after another
	discrete [wire.History]uint64 // rows in which a Discrete field changed
}

func (h *history) at(tick uint64) []asm.Column {
	lanes := len(h.columns) / wire.History
	return h.columns[int(tick%wire.History)*lanes:][:lanes]
}

// record adds this tick to the block's history.
func (b *block) record(tick uint64, words []uint32, active uint64) {
	l, spare := b.class.binding.Layout, &b.class.motion.spare
	if n := len(*spare); b.history == nil && n > 0 {
		b.history, *spare = (*spare)[n-1], (*spare)[:n-1]
	} else if b.history == nil {
		b.history = &history{columns: make([]asm.Column, wire.History*len(l.Motion))}
	}
	b.history.discrete[tick%wire.History], b.discrete = b.discrete, 0
	first, end, columns := bits.TrailingZeros64(active), bits.Len64(active), b.history.at(tick)
	for lane, m := range l.Motion {
		column, at := columns[lane][first:end], first*l.Words+m.Word
		for i := range column {
			column[i] = int32(words[at])
			at += l.Words
		}
	}
}

func (b *block) dropHistory() {
	if b.history != nil {
		b.class.motion.spare, b.history = append(b.class.motion.spare, b.history), nil
	}
}

// pieceLanes is how many lanes are coded together. More would often not fit an asm.Code.
const pieceLanes = 6

// coder makes each tick's shared codes: for each age that connections use, and each active object
// that changed, what a client needs that had it right at that age.
type coder struct {
	pieces  [(schema.MaxMotionLanes + pieceLanes - 1) / pieceLanes][64]asm.Code
	encoder wire.Encoder
	aside   wire.Writer
}

func (c *coder) encode(w *World, codes *frame.Codes, ages uint8) {
	d := &w.draft
	codes.Ages = ages
	codes.Orders = pool.Resize(codes.Orders, len(w.classes))
	for i, class := range w.classes {
		codes.Orders[i] = class.motion.retune()
	}
	// Room for all ages, so that none allocates when it is first wanted. Pages that are never written cost nothing.
	if n := 64 * len(d.Active); n > len(codes.ByAge[0]) {
		for age := range codes.ByAge {
			codes.ByAge[age] = make([]asm.Code, 2*n)
		}
	}
	c.aside.Reset()
	for number, active := range d.Active.Words() {
		b, rows := w.blocks[number], d.Blocks[number].Rows
		b.record(d.Tick, rows.Words, active)
		if changed := d.Changed.Word(number) & active; changed != 0 {
			for age := range bitarray.Bits(uint64(ages)) {
				c.encodeBlock((*[64]asm.Code)(codes.ByAge[age][64*number:]), b, rows, changed, d.Tick, age)
			}
			b.class.motion.offer(b.history, changed, d.Tick, ages)
		}
	}
	codes.Aside = append(codes.Aside[:0], c.aside.Bytes()...)
}

func (c *coder) encodeBlock(codes *[64]asm.Code, b *block, rows schema.Rows, changed, tick uint64, ageIndex int) {
	l, age := b.class.binding.Layout, wire.Ages[ageIndex]
	m := b.class.motion.at(b.history, tick, ageIndex)
	var tailed uint64
	if l.HasDiscrete {
		m.Lead = 1
		for back := range age {
			tailed |= b.history.discrete[(tick-back)%wire.History]
		}
	}
	joined, pieces, lanes := tailed&changed, c.pieces[:0], m.Lanes
	m.Lanes = lanes[:min(len(lanes), pieceLanes)]
	asm.EncodeMotion(codes, &m, changed)
	for lanes = lanes[len(m.Lanes):]; len(lanes) > 0; lanes = lanes[len(m.Lanes):] {
		m.Now, m.Base, m.Before = m.Now[pieceLanes:], m.Base[pieceLanes:], m.Before[pieceLanes:]
		m.Lanes, m.Lead = lanes[:min(len(lanes), pieceLanes)], 0
		joined, pieces = changed, pieces[:len(pieces)+1]
		asm.EncodeMotion(&pieces[len(pieces)-1], &m, changed)
	}

	e := &c.encoder
	for row := range bitarray.Bits(joined) {
		hasTail, fits := tailed>>row&1, codes[row] != 0
		e.Start(wire.MaxCodeBits)
		e.Code(codes[row]|hasTail*wire.DiscreteFlag, nil)
		for i := range pieces {
			e.Code(pieces[i][row], nil)
			fits = fits && pieces[i][row] != 0
		}
		if hasTail != 0 {
			e.DiscreteTail(l, l.Row(rows, row), tick, age)
		}
		if codes[row] = 0; fits {
			codes[row] = e.AsCode(&c.aside)
		}
	}
}
