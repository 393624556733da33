package core

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/wire"
)

func (c *class) spawnIn(root Handle, value unsafe.Pointer) (Handle, error) {
	w := c.world
	parent, err := w.findRoot(root, "SpawnIn")
	if err != nil {
		return Handle{}, fmt.Errorf("a subobject needs a live root: %w", err)
	}
	if len(w.draft.Object(parent).Tied().Children) == wire.MaxSubobjects {
		return Handle{}, fmt.Errorf("%w: %v has %d subobjects", ErrLimit, root, wire.MaxSubobjects)
	}
	if err := c.admit(value, 0); err != nil {
		return Handle{}, err
	}
	index := w.create(c, value)
	w.draft.Object(index).Root = parent
	links := w.draft.EditLinks(parent)
	links.Children = append(links.Children, index)
	w.adopt(index, w.entries.At(parent))
	w.announce(index, frame.Reshaped)
	return w.draft.Handle(index), nil
}

// unparent takes a subobject out of its root.
func (w *World) unparent(index uint32) {
	links := w.draft.EditLinks(w.draft.Object(index).Root)
	links.Children = without(links.Children, index)
	w.announce(index, frame.Reshaped)
}

func without[T comparable](list []T, unwanted T) []T {
	return slices.DeleteFunc(list, func(v T) bool { return v == unwanted })
}

// Order is when a dependent first appears on a client, against its parent.
type Order = frame.Order

// The orders. They hold among objects that a client is getting at the same time.
const (
	AnyOrder = frame.AnyOrder
	Before   = frame.Before // the parent does not appear before it
	After    = frame.After  // it does not appear before the parent
	With     = frame.With   // they appear together, if one packet can hold them
)

// AddDependent puts an object in a player's scope whenever its parent is, filters permitting. An
// object can have many parents, and can be a parent in turn. Adding it again changes the order.
func (w *World) AddDependent(parent, dependent Handle, order Order) error {
	p, d, err := w.findPair(parent, dependent, "AddDependent")
	switch {
	case err != nil:
		return err
	case order > With:
		return fmt.Errorf("AddDependent: %d is not an order", order)
	case w.leadsTo(d, p):
		return fmt.Errorf("%w: %v would depend on itself through %v", ErrCycle, dependent, parent)
	}
	w.cut(p, d)
	down, up := w.draft.EditLinks(p), w.draft.EditLinks(d)
	down.Dependents = append(down.Dependents, frame.Dependency{Other: d, Order: order})
	up.Parents = append(up.Parents, frame.Dependency{Other: p, Order: order})
	return nil
}

// RemoveDependent undoes AddDependent.
func (w *World) RemoveDependent(parent, dependent Handle) error {
	p, d, err := w.findPair(parent, dependent, "RemoveDependent")
	if err == nil {
		w.cut(p, d)
	}
	return err
}

func (w *World) findPair(a, b Handle, call string) (first, second uint32, err error) {
	if first, err = w.findRoot(a, call); err == nil {
		second, err = w.findRoot(b, call)
	}
	return first, second, err
}

// leadsTo reports whether to is from, or depends on it at any remove.
func (w *World) leadsTo(from, to uint32) bool {
	walk := w.walk[:0]
	walk = append(walk, from)
	for i := 0; i < len(walk); i++ {
		for _, d := range w.draft.Object(walk[i]).Tied().Dependents {
			if !w.visited.Has(d.Other) {
				w.visited.Add(d.Other)
				walk = append(walk, d.Other)
			}
		}
	}
	for _, index := range walk {
		w.visited.Remove(index)
	}
	w.walk = walk
	return slices.Contains(walk, to)
}

func (w *World) cut(parent, dependent uint32) {
	dropTie(&w.draft.EditLinks(parent).Dependents, dependent)
	dropTie(&w.draft.EditLinks(dependent).Parents, parent)
	w.rescope(dependent)
}

func dropTie(ties *[]frame.Dependency, other uint32) {
	*ties = slices.DeleteFunc(*ties, func(d frame.Dependency) bool { return d.Other == other })
}

// untie removes an ended object from its parents.
func (w *World) untie(index uint32) {
	for _, p := range w.draft.Object(index).Tied().Parents {
		dropTie(&w.draft.EditLinks(p.Other).Dependents, index)
	}
}

// freeDependents parts the objects that ended in this tick from the dependents that outlive them. One
// that ends in the same tick keeps its parent, and so is flushed to all who saw it.
func (w *World) freeDependents() {
	for i := w.ended.Len() - 1; i >= 0 && w.ended.At(i).tick == w.Tick(); i-- {
		index := w.ended.At(i).number
		for links := w.draft.Object(index).Tied(); len(links.Dependents) > 0; {
			w.cut(index, links.Dependents[len(links.Dependents)-1].Other)
		}
	}
}
