package core

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/schema"
)

// These calls fill a world with copies of another's objects, for playback. Such a world has no Go
// types, and nothing else spawns in it.

// AddLayouts gives an empty world the classes of another, and a new limit on its objects.
func (h *host) AddLayouts(layouts []*rep.Layout, maxObjects int) error {
	h.replays, h.config.MaxObjects = true, maxObjects
	for _, l := range layouts[wire.GoneClass+1:] {
		if _, err := h.addClass(&rep.Binding{Layout: l}, Settings{Route: Always, Push: true}); err != nil {
			return fmt.Errorf("class %q: %w", l.Name, err)
		}
	}
	return nil
}

// SpawnCopy adds an object with zero fields, under an id that no other has. It is a subobject if root
// is not zero, and otherwise has the route Always.
func (h *host) SpawnCopy(id uint64, class int, static uint64, root Handle) (handle Handle, err error) {
	c := h.classes[class]
	if h.lastID = id - 1; root.IsZero() {
		if err = h.checkRoom(0); err == nil {
			handle = h.draft.Handle(h.spawn(c, nil))
			err = h.SetRoute(handle, Always)
		}
	} else if handle, err = c.spawnIn(root, nil); err == nil {
		h.sortChildren(root)
	}
	if err != nil {
		return handle, err
	}
	index, _ := h.lookUp(handle)
	h.draft.Object(index).Static = static
	l, row := h.draft.Row(index)
	for i := range l.Fields {
		if f := &l.Fields[i]; f.When == schema.Switch {
			f.SetCondition(row, schema.Everyone)
		}
	}
	return handle, nil
}

// sortChildren puts a subobject that was hidden for a while back in its place.
func (h *host) sortChildren(root Handle) {
	index, _ := h.lookUp(root)
	slices.SortFunc(h.draft.EditLinks(index).Children, func(a, b uint32) int {
		return cmp.Compare(h.draft.Object(a).ID, h.draft.Object(b).ID)
	})
}

// SetCopy sets the fields of a copy. It adds shift to each id in them.
func (h *host) SetCopy(handle Handle, from rep.Rows, shift uint64) {
	index, ok := h.lookUp(handle)
	if !ok || h.draft.Class(index).Number == wire.GoneClass {
		return
	}
	h.poller.Stamp = uint32(h.Tick())
	l, row := h.draft.Row(index)
	if changes := h.poller.Copy(l, row, from, shift); changes.Any() != 0 {
		for role := range changes.By {
			changes.By[role] <<= index % 64
		}
		changes.Moved <<= index % 64
		h.noteChanges(int(index/64), changes)
	}
}

// blockWeight is about what a block takes besides its rows, with the history of its motion.
func blockWeight(c *frame.Class) int {
	const each = int(unsafe.Sizeof(frame.Block{}) + unsafe.Sizeof(block{}) + 64*unsafe.Sizeof(entry{}))
	return each + wire.History*len(c.Layout.Motion)*int(unsafe.Sizeof(asm.Column{}))
}

// BlockWeight returns the most memory that SpawnCopy takes for a class.
func (h *host) BlockWeight(class int) int {
	c := h.classes[class].shared
	return blockWeight(c) + c.Rows*c.Layout.Weight()
}

// WeighCopies returns the memory of all objects, with those that are hidden or have just ended. Each frame
// has as much again.
func (h *host) WeighCopies() (bytes int) {
	for _, b := range h.draft.Blocks {
		bytes += blockWeight(b.Class) + b.Class.Layout.Weigh(b.Rows, 0)
	}
	return bytes
}

// EndCopy ends a copy as its original ended.
func (h *host) EndCopy(handle Handle, fate frame.Fate) {
	if index, ok := h.lookUp(handle); ok {
		h.end(index, fate)
	}
}
