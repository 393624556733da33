package shard

import (
	"slices"

	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/wire"
)

// encodeRecord writes what the client lacks of a slot's object. Spawn, update and resend all come
// through here.
func (c *conn) encodeRecord(e *wire.Encoder, s *slot) {
	w := s.word
	head := wire.Head{Slot: s.number()}
	switch {
	case s.in(w.leaving):
		head.Verb = s.verb
	case s.in(w.fresh):
		head.Verb = wire.Spawn
	}
	if head.WriteSlot(&e.Writer); head.Verb > wire.Spawn {
		return
	}
	if !s.in(w.owned) && !c.replay && c.worthSharing(s) {
		c.encodeShared(e, s)
	} else {
		c.encodeObject(e, s)
	}
}

func (c *conn) encodeObject(e *wire.Encoder, s *slot) {
	f, w := c.shard.frame, s.word
	o, whole, owned := f.Object(s.index), s.in(w.fresh), s.in(w.owned)
	all, delta := wire.Whole(c.audience(s)), wire.Since(s.base, f.Tick, c.audience(s))
	if whole {
		head := wire.Head{ID: o.ID, Class: w.class.Number, Static: o.Static, Owned: owned}
		head.WriteObject(&e.Writer)
		delta = all
	}
	layout, row := f.Row(s.index)
	e.Tokens = c
	e.Fields(layout, row, delta)

	complete := whole || s.reshapedAt > s.base
	e.Children(complete)
	for _, index := range o.Tied().Children {
		child := f.Object(index)
		if links := child.Tied(); links.Restricted || len(links.Groups) > 0 {
			c.shard.shared.private = true
		}
		if !c.admits(child, owned) || e.Over() {
			continue
		}
		start, d := wire.Child{ID: child.ID}, delta
		if whole || child.Born > s.base {
			start.Whole, start.Class, d = true, f.Class(index).Number, all
		}
		if layout, row := f.Row(index); complete || d.Any(layout, row) {
			start.Write(&e.Writer)
			e.Fields(layout, row, d)
		}
	}
	wire.Child{}.Write(&e.Writer)
}

// writeRecord sends a slot that is due as a record, with those that must appear before or with it.
func (c *conn) writeRecord(s *slot) {
	sh, w := c.shard, s.word
	if !s.in(w.due) {
		return // it went with another
	}
	sh.bundle = append(sh.bundle[:0], s)
	if !s.in(w.confirmed|w.leaving) && sh.frame.Object(s.index).Links != nil {
		sh.bundle, sh.visited = sh.bundle[:0], sh.visited[:0]
		c.bundleUp(s)
	}
	if len(sh.bundle) > 1 && c.writeBundle(sh.bundle) {
		return
	}
	// Too much for one packet: the rest wait until the client has the first.
	first := sh.bundle[0]
	if first.in(first.word.dirty&^first.word.busy) && !c.writeBundle(sh.bundle[:1]) && c.roomForUnit() {
		c.startUnit(first)
	}
}

// maxBundle is more records than a packet holds.
const maxBundle = 512

// bundleUp lists a slot after those that must appear first, and before those that come with it.
func (c *conn) bundleUp(s *slot) {
	sh := c.shard
	sh.visited = append(sh.visited, s)
	links := sh.frame.Object(s.index).Tied()
	c.bundleTies(links.Dependents, frame.Before)
	c.bundleTies(links.Parents, frame.After)
	sh.bundle = append(sh.bundle, s)
	c.bundleTies(links.Dependents, frame.With)
	c.bundleTies(links.Parents, frame.With)
}

func (c *conn) bundleTies(ties []frame.Dependency, order frame.Order) {
	for _, tie := range ties {
		if tie.Order != order || len(c.shard.visited) == maxBundle {
			continue
		}
		if s := c.slotOf(tie.Other); s != nil && s.in(s.word.live&^s.word.confirmed) && !slices.Contains(c.shard.visited, s) {
			c.bundleUp(s)
		}
	}
}

// writeBundle puts the slots' records in one packet, and reports whether one could hold them.
func (c *conn) writeBundle(bundle []*slot) bool {
	e, p, sizes := &c.shard.encoder, &c.shard.packer, &c.shard.recordBits
	inOpenPacket := func(s *slot) bool {
		return len(bundle) > 1 && s.in(s.word.told&^s.word.dirty) && s.packet == uint16(c.flights.next)
	}
	encode := func(all bool) bool {
		e.Start(8 * wire.MaxPayload)
		for i, s := range bundle {
			if s.in(s.word.busy) || e.Over() {
				return false
			}
			start := e.Len()
			if all || !inOpenPacket(s) {
				e.Section(wire.Record)
				c.encodeRecord(e, s)
			}
			sizes[i] = e.Len() - start
		}
		return !e.Over()
	}
	// A new packet needs again those that the open one has.
	if !encode(false) || e.Len() > p.Room() && len(bundle) > 1 && !encode(true) {
		return false
	}
	p.Need(e.Len())
	p.AppendFrom(&e.Writer)
	for i, s := range bundle {
		c.shard.count(s.word.class, sizes[i])
		s.packet = uint16(c.flights.next)
		c.sent(s.word, s.mask(), s.mask())
	}
	return true
}
