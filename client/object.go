package client

import (
	"time"
	"unsafe"

	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/pool"
)

// object is a root or a subobject. It takes three cache lines.
type object struct {
	changed bitarray.Set // fields that the game has not been told of
	few     [1]uint64    // the memory of that set, unless the class has more fields
	track   wire.Track
	tick    uint64         // of a root
	value   unsafe.Pointer // the game's instance
	id      uint64
	class   int
	ties    *ties // nil for most
	phase   phase
	dirty   bool // changed is not empty
	owned   bool
	written bool // fields have been applied to it
	listed  bool // scratch: in the record being read
	waiting bool // in the list of deferred roots
	pinned  bool // a prediction may point to it even after it is removed
	row     rep.Rows

	layout  *rep.Layout
	static  uint64
	root    *object  // itself, for a root
	place   int      // in its class's list
	samples *samples // if its class is interpolated
}

// ties is what few objects have.
type ties struct {
	children []*object
	refs     []uint64
	deadline time.Duration // while deferred
}

// phase is how far an object is on its way to the game.
type phase uint8

const (
	unmade   phase = iota // its factory has not been asked
	deferred              // its factory said to come back
	made                  // the game is about to be told
	shown
	failed
	removed
)

func (o *object) tie() *ties {
	if o.ties == nil {
		o.ties = new(ties)
	}
	return o.ties
}

func (o *object) children() []*object {
	if o.ties == nil {
		return nil
	}
	return o.ties.children
}

// forget empties the set of changes.
func (o *object) forget() {
	if o.few[0], o.dirty = 0, false; len(o.changed) > len(o.few) {
		clear(o.changed)
	}
}

const (
	maxObjects = 1 << 21 // is more than a node can have
	maxSpare   = 64      // of a class: enough for what comes and goes in play, and little to be left with after a storm
)

// add puts an object with zero fields in the mirror.
func (m *mirror) add(d *wire.Decoder, id uint64, class int, root *object) *object {
	l := m.client.catalog.Classes[class]
	if d.Failed() || m.byID[id] != nil || len(m.byID) == maxObjects || !m.client.memory.Take(m.weight(class)+l.Weight()) {
		d.Fail()
		return nil
	}
	m.spare = pool.Resize(m.spare, len(m.classes))
	var o *object
	if spare := m.spare[class]; len(spare) > 0 {
		o, m.spare[class] = spare[len(spare)-1], spare[:len(spare)-1]
	} else {
		o = &object{class: class, layout: l, row: l.NewRows(1)}
		o.changed = o.few[:]
		o.changed.Grow((len(l.Fields) + 63) / 64)
	}
	if o.id, o.root, o.phase = id, root, unmade; root == nil {
		o.root = o
	}
	m.byID[id] = o
	return o
}

// recycle keeps the memory of an object that has been removed, if nothing else points to it.
func (m *mirror) recycle(o *object) {
	// A class that is mirrored late defers its objects without marking them.
	if o.pinned || len(m.deferred) > 0 || len(m.spare[o.class]) == maxSpare {
		o.row, o.samples, o.track = rep.Rows{}, nil, nil // which nothing weighs any more
		return
	}
	o.row.Clear()
	o.forget()
	if o.samples != nil {
		o.samples.clear()
	}
	if o.ties != nil {
		clear(o.ties.children)
		o.ties.children = o.ties.children[:0]
	}
	*o = object{
		id: o.id, class: o.class, layout: o.layout, phase: removed, // its root's Despawn hook may yet ask for the id
		changed: o.changed, track: o.track[:0], ties: o.ties, row: o.row, samples: o.samples,
	}
	m.spare[o.class] = append(m.spare[o.class], o)
}
