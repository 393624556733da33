package core

import (
	"math/bits"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/pool"
)

// history is the recent ticks of a block that has active objects.
type history struct {
	columns  []asm.Column         // the class's motion lanes for one tick after another
	discrete [wire.History]uint64 // rows in which a Discrete field changed
	tails    [64]asm.Code         // of each row's last such change alone; zero if that is long
}

func (h *history) at(tick uint64) []asm.Column {
	lanes := len(h.columns) / wire.History
	return h.columns[int(tick%wire.History)*lanes:][:lanes]
}

// prefetch asks for what recording a tick will write.
func (h *history) prefetch(tick uint64) {
	if h != nil {
		asm.PrefetchAll(h.at(tick))
		asm.PrefetchAll(h.discrete[:])
		asm.PrefetchAll(h.tails[:])
	}
}

// prefetchAge asks for what coding an age will read.
func (h *history) prefetchAge(tick uint64, age int) {
	if h != nil {
		asm.PrefetchAll(h.at(tick - wire.Ages[age] - 1))
		asm.PrefetchAll(h.at(tick - wire.Ages[age]))
	}
}

// record adds this tick to the block's history.
func (c *coder) record(b *block, rows rep.Rows, active, tick uint64) {
	words := rows.Words
	l, spare := b.class.binding.Layout, &b.class.motion.spare
	if n := len(*spare); b.history == nil && n > 0 {
		b.history, *spare = (*spare)[n-1], (*spare)[:n-1]
	} else if b.history == nil {
		b.history = &history{columns: make([]asm.Column, wire.History*len(l.Motion))}
	}
	for row := range bitarray.Bits(b.discrete) {
		if b.history.tails[row] = c.tail(l, rows, row, tick, 1); wire.IsLong(b.history.tails[row]) {
			b.history.tails[row] = 0
		}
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
	piece   [64]asm.Code
	tails   [64]asm.Code // of the block's rows, as of the last age
	tailAge uint64
	tailed  uint64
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
	c.aside = codes.Aside
	c.aside.Reset()
	c.aside.Bits(0, 0) // takes its first buffer now, not at some rare long code
	for number, active := range d.Active.Words() {
		b, rows := w.blocks[number], d.Blocks[number].Rows
		var next *history // asked for a piece at a time, since the CPU drops a flood of prefetches
		if d.Active.Word(number+1) != 0 {
			next = w.blocks[number+1].history
		}
		next.prefetch(d.Tick)
		c.record(b, rows, active, d.Tick)
		if changed := d.Changed.Word(number) & active; changed != 0 {
			c.tailAge, c.tailed = 0, 0
			for age := range bitarray.Bits(uint64(ages)) {
				next.prefetchAge(d.Tick, age)
				c.encodeBlock((*[64]asm.Code)(codes.ByAge[age][64*number:]), b, rows, changed, d.Tick, age)
			}
			b.class.motion.offer(b.history, changed, d.Tick, ages)
		}
	}
	codes.Aside = c.aside
}

func (c *coder) tail(l *rep.Layout, rows rep.Rows, row int, tick, age uint64) asm.Code {
	c.encoder.Start(0)
	c.encoder.DiscreteTail(l, l.Row(rows, row), tick, age)
	return c.encoder.AsCode(&c.aside)
}

// growTails brings the tails up to an older age. Most rows have no change in the ticks that this adds, and
// most that do have just one.
func (c *coder) growTails(b *block, rows rep.Rows, changed, tick, age uint64) {
	var grown, again uint64
	for ; c.tailAge < age; c.tailAge++ {
		then := b.history.discrete[(tick-c.tailAge)%wire.History] & changed
		grown, again, c.tailed = grown|then, again|then&c.tailed, c.tailed|then
	}
	for row := range bitarray.Bits(grown) {
		if c.tails[row] = b.history.tails[row]; again>>row&1 != 0 || c.tails[row] == 0 {
			c.tails[row] = c.tail(b.class.binding.Layout, rows, row, tick, age)
		}
	}
}

func (c *coder) encodeBlock(codes *[64]asm.Code, b *block, rows rep.Rows, changed, tick uint64, ageIndex int) {
	m := b.class.motion.at(b.history, tick, ageIndex)
	if b.class.binding.Layout.HasDiscrete {
		m.Lead = 1
		c.growTails(b, rows, changed, tick, wire.Ages[ageIndex])
	}
	lanes := m.Lanes
	m.Lanes = lanes[:min(len(lanes), pieceLanes)]
	asm.EncodeMotion(codes, &m, changed)

	for lanes = lanes[len(m.Lanes):]; len(lanes) > 0; lanes = lanes[len(m.Lanes):] {
		m.Now, m.Base, m.Before = m.Now[pieceLanes:], m.Base[pieceLanes:], m.Before[pieceLanes:]
		m.Lanes, m.Lead = lanes[:min(len(lanes), pieceLanes)], 0
		asm.EncodeMotion(&c.piece, &m, changed)
		c.encoder.Join(codes, &c.piece, changed, 0, &c.aside)
	}
	c.encoder.Join(codes, &c.tails, c.tailed, wire.DiscreteFlag, &c.aside)
}
