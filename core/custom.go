package core

import (
	"slices"
	"unsafe"

	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/wire"
)

// Filters and nodes run on shards, many at once, while the game makes its next tick. They are
// values: one is published with the frame, and must not be changed after that. To change what it
// knows, set a new one. It reads objects with Class.Peek, and never through the game's pointers.
type (
	// Filter hides objects of one class: behind walls, in stealth. Each tick, for each player, Hide
	// is given those that would be in scope, and sets Hidden on the ones that are not to be:
	//
	//	Hide(from Onlooker, batch []Candidate)
	Filter = frame.Filter
	// Node puts objects in scope. Each tick, for each player, Gather appends their handles:
	//
	//	Gather(from Onlooker, into []Handle) []Handle
	Node = frame.Node
	// Onlooker is the Player that a Filter or a Node is asked about, the Tick, and Eyes: where its views are.
	// It is valid during that call.
	Onlooker = frame.Onlooker
	// Candidate is an Object, with its Position and Owner, that a Filter may set Hidden on.
	Candidate = frame.Candidate
)

// SetFilter sets the filter of the class's roots, or removes it if f is nil. The filter also says who
// learns that a static object is destroyed: it goes on being asked about the object, as that last was.
func (c *class) SetFilter(f Filter) {
	c.setFilter(f)
	w := c.world
	if slices.ContainsFunc(w.draft.Filters[wire.GoneClass+1:], func(f Filter) bool { return f != nil }) {
		w.markers.setFilter(markerFilter{})
	} else {
		w.markers.setFilter(nil)
	}
}

// markerFilter hides a marker if the filter of the object that left it hides that object.
type markerFilter struct{}

func (markerFilter) Hide(from Onlooker, batch []Candidate) {
	f := frame.Of(from)
	for i := range batch {
		marker, _ := f.Find(batch[i].Object)
		batch[i].Object = f.Object(marker).Tied().Remains
		remains, _ := f.Find(batch[i].Object)
		batch[i].Position, _ = f.Position(remains)
		if filter := f.Filters[f.Class(remains).Number]; filter != nil {
			filter.Hide(from, batch[i:i+1:i+1])
		}
	}
}

func (c *class) setFilter(f Filter) {
	w := c.world
	had := w.draft.Filters[c.shared.Number] != nil
	if w.draft.Filters[c.shared.Number] = f; had == (f != nil) {
		return
	}
	w.filtered.Add(uint32(c.shared.Number))
	for number := range c.blocks.All() {
		for row := range bitarray.Bits(w.blocks[number].used) {
			if index := 64*number + uint32(row); w.draft.Object(index).Root == index && w.draft.Object(index).Fate == frame.Alive {
				w.rescope(index)
			}
		}
	}
}

// SetNode sets the custom node with this name, or removes it if n is nil.
func (w *World) SetNode(name string, n Node) {
	if i := slices.Index(w.nodeNames, name); i >= 0 {
		w.nodeNames, w.draft.Nodes = slices.Delete(w.nodeNames, i, i+1), slices.Delete(w.draft.Nodes, i, i+1)
	}
	if n != nil {
		w.nodeNames, w.draft.Nodes = append(w.nodeNames, name), append(w.draft.Nodes, n)
	}
}

// Peek is how a Filter or a Node reads an object: it copies the state published at the onlooker's
// tick into value, and reports whether the object was there. Handles in that state serve only for
// their ID. It is safe on any goroutine. A destroyed static object is there, in its last state, until
// its id is used again.
func (c *Class[T]) Peek(from Onlooker, h Handle, value *T) bool {
	f := frame.Of(from)
	index, ok := f.Find(h)
	if !ok || f.Class(index) != c.shared {
		return false
	}
	_, row := f.Row(index)
	c.binding.Store(unsafe.Pointer(value), row, f.Space)
	return true
}
