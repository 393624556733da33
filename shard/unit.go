package shard

import (
	"fmt"
	"slices"

	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/wire"
)

// unit is a record that travels on the control channel, so that it arrives whole or not at all:
// because no packet holds it, or because its object will not be there to be sent again.
type unit struct {
	slot *slot // nil once its object has left
	tick uint64
	end  uint64 // in the channel
	void bool   // its arrival proves nothing, because the slot has been restarted
}

// unitBacklog is how much may be on its way before another huge object starts. It bounds what a
// connection holds, and each starts from state that is as new as can be.
const unitBacklog = 64 << 10

func (c *conn) roomForUnit() bool { return c.channels.Out[wire.ControlChannel].Backlog() < unitBacklog }

func (c *conn) startUnit(s *slot) {
	e, tick := &c.shard.encoder, c.shard.frame.Tick
	e.Start(8 * wire.MaxUnitSize)
	e.Unit(tick)
	if c.encodeRecord(e, s); e.Over() {
		c.abort(&wire.Reason{Cause: wire.Overloaded, Text: fmt.Sprintf("object %d and its subobjects take more than %d bytes", s.id, wire.MaxUnitSize)})
		return
	}
	c.shard.count(s.word.class, e.Len())
	c.queue(wire.ControlChannel, e.Bytes())
	*c.units.Push() = unit{slot: s, tick: tick, end: c.channels.Out[wire.ControlChannel].Queued()}
	s.word.busy |= s.mask()
	s.word.clean(s.mask())
}

func (c *conn) finishUnits() {
	delivered := c.channels.Out[wire.ControlChannel].Delivered()
	for ; c.units.Len() > 0 && c.units.At(0).end <= delivered; c.units.Pop(1) {
		u := c.units.At(0)
		if u.slot == nil {
			continue
		}
		if u.slot.word.busy &^= u.slot.mask(); !u.void {
			c.confirm(u.slot, u.tick)
		}
	}
}

// ending is an object that is to be flushed, and a connection that may have it.
type ending struct {
	conn  *conn
	index uint32
}

// flush is a slot whose removal waits for its object's last state and messages.
type flush struct {
	slot *slot
	verb wire.Verb
	ends [3]uint64 // what each channel must have delivered
	held bool      // a message to it was not in its channel when ends was noted
}

// flushEndings sends the last state of the objects that ended in this frame.
func (s *Shard) flushEndings() {
	for _, e := range s.ending {
		c := e.conn
		c.guards.drop(s.frame.Class(e.index).Number, e.index)
		slot := c.slotOf(e.index)
		if slot == nil || c.state > draining {
			continue
		}
		w, verb := slot.word, wire.Destroyed
		if s.frame.Object(e.index).Fate == frame.TornOff {
			verb = wire.TornOff
		}
		// This unit says all that is still on its way.
		c.restart(slot)
		if c.openAt > s.seen { // its subobjects have left their groups, so followGroups missed them
			c.reissue(slot)
		}
		c.dropUnits(slot)
		c.startUnit(slot)
		c.unlink(slot)
		w.setHot(slot, false)
		w.want &^= slot.mask()
		w.live &^= slot.mask()
		w.near &^= slot.mask()
		w.flushing |= slot.mask()
		c.flushes = append(c.flushes, flush{slot: slot, verb: verb, held: true})
		c.flushBytes += s.encoder.Len() / 8
	}
	clear(s.ending)
	s.ending = s.ending[:0]
}

func (c *conn) dropUnits(s *slot) {
	for i := range c.units.Len() {
		if u := c.units.At(i); u.slot == s {
			u.slot = nil
		}
	}
}

func (c *conn) finishFlushes() {
	waiting := c.flushes[:0]
	for _, f := range c.flushes {
		if f.held {
			f.held = c.outbox.holds(f.slot)
			for channel := range f.ends {
				f.ends[channel] = c.channels.Out[channel].Queued()
			}
		}
		if f.held || slices.ContainsFunc([]int{0, 1, 2}, func(i int) bool { return c.channels.Out[i].Delivered() < f.ends[i] }) {
			waiting = append(waiting, f)
		} else {
			c.dismiss(f.slot, f.verb)
		}
	}
	if c.flushes = waiting; len(waiting) == 0 {
		c.flushBytes = 0
	}
}
