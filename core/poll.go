package core

import (
	"slices"

	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/rep"
)

const (
	// An object that changes twice within activeWithin ticks is active: it gets shared codes, and
	// a place among the grid's moving objects.
	activeWithin = 8
	// It stops being so after between one and two sweeps without a change.
	sweepTicks = 32
)

// RunHooks calls the BeforePoll hooks. They are the last of the game's work in a tick, and may
// change the world.
func (h *host) RunHooks() {
	w := h.World
	w.hooking = true
	defer func() { w.hooking = false }()
	for _, c := range w.classes {
		if c.beforePoll == nil {
			continue
		}
		due := w.schedule.findDue(w.Tick())
		for number := range c.blocks.All() {
			for row := range bitarray.Bits(due.Word(int(number))) {
				if value := w.blocks[number].values[row]; value != nil && c.beforePoll != nil {
					c.beforePoll(w.draft.Handle(64*number+uint32(row)), value)
				}
			}
		}
	}
}

// runLastHooks calls the BeforePoll hooks of an object, and perhaps its subobjects, ahead of a poll that
// will not wait for the tick's end.
func (w *World) runLastHooks(h Handle, subobjects bool) {
	index, ok := w.lookUp(h)
	if !ok || w.hooking {
		return
	}
	w.hooking = true
	defer func() { w.hooking = false }()
	hook := func(index uint32) {
		if b := w.blocks[index/64]; b.class.beforePoll != nil && b.values[index%64] != nil {
			b.class.beforePoll(w.draft.Handle(index), b.values[index%64])
		}
	}
	if hook(index); !subobjects {
		return
	}
	for _, child := range slices.Clone(w.draft.Object(index).Tied().Children) {
		hook(child)
	}
}

func (w *World) pollDue() {
	s := &w.schedule
	if w.config.CheckWrites {
		for number, idle := range s.idle.Words() {
			if w.poll(number, idle).Any() != 0 {
				w.report("", rawWrite)
			}
		}
	}
	w.prefetchScattered(s.findDue(w.Tick()))
	for number, due := range s.due.Words() {
		w.prefetch(number+1, s.due.Word(number+1))
		w.poll(number, due)
		if quiet := due & s.quiet.Word(number); quiet != 0 {
			s.idle.AddWord(number, quiet)
		}
	}
	clear(s.urgent)
}

func (w *World) pollNow(index uint32) { w.poll(int(index/64), 1<<(index%64)) }

// poll quantises some rows of a block, and notes what that changed.
func (w *World) poll(number int, rows uint64) rep.Changes {
	b := w.blocks[number]
	c := b.class
	w.faults.polling, w.poller.Stamp = c, uint32(w.Tick())
	if rows &= b.attached; c.binding.Layout.Parts > 0 {
		for row := range bitarray.Bits(rows) {
			if !c.fits(b.values[row]) {
				rows &^= 1 << row
				w.report("", tooLarge)
			}
		}
	}
	changes := w.poller.Poll(c.binding, w.draft.Blocks[number].Rows, b.values[:], rows)
	if c.settings.Predicted {
		for row := range bitarray.Bits(rows) {
			c.lossy.Store(b.values[row], c.binding.Layout.Row(w.draft.Blocks[number].Rows, row), w)
		}
	}
	if changes.Any() != 0 {
		w.noteChanges(number, changes)
	}
	return changes
}

func (w *World) noteChanges(number int, changes rep.Changes) {
	b := w.blocks[number]
	w.draft.TouchRows(number, changes.Any())
	if b.class.settings.Rewind > 0 {
		w.unsaved.Add(uint32(number))
	}
	w.moved.AddWord(number, changes.Moved)
	b.discrete |= changes.By[rep.Discrete]

	public, active := changes.By[rep.Motion]|changes.By[rep.Discrete], w.draft.Active.Word(number)
	w.draft.Changed.AddWord(number, public)
	b.stirred |= public
	for row := range bitarray.Bits(public&^active | changes.By[rep.Detail]) {
		w.noteChange(uint32(64*number+row), (public&^active)>>row&1 != 0, changes.By[rep.Detail]>>row&1 != 0)
	}
}

// noteChange announces a change that shards would not find by themselves.
func (w *World) noteChange(index uint32, public, detail bool) {
	o, e := w.draft.Object(index), w.entries.At(index)
	if o.Born == w.Tick() {
		return
	}
	if detail || o.Root != index {
		w.announce(index, frame.Detailed)
	}
	if !public || o.Root != index {
		return
	}
	w.announce(index, frame.Changed)
	if w.Tick()-e.changedAt <= activeWithin && o.Fate == frame.Alive {
		w.setActive(index, true)
	}
	e.changedAt = w.Tick()
}

func (w *World) setActive(index uint32, active bool) {
	if c := w.blocks[index/64].class; active {
		c.active++
	} else {
		c.active--
	}
	w.draft.Active.Put(index, active)
	w.draft.TouchSets()
	w.unplaced.Add(index)
	w.announce(index, frame.Activated)
}

// sweep ends the activity of objects that have stopped changing, a share of the blocks each tick.
func (w *World) sweep() {
	for number := int(w.Tick() % sweepTicks); number < len(w.draft.Active); number += sweepTicks {
		b := w.blocks[number]
		for row := range bitarray.Bits(w.draft.Active[number] &^ b.stirred) {
			w.setActive(uint32(64*number+row), false)
		}
		b.stirred = 0
		if w.draft.Active[number] == 0 {
			b.dropHistory()
		}
	}
}
