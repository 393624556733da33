package wire

import "github.com/repnode/repnode/asm"

// A record is all that a client is told about one root object and its subobjects at one tick:
//
//	Head, and unless it is a removal: fields, Children, then a Child and its fields for each, Child{}.

// Verb says what a record does.
type Verb uint8

// The verbs. Those from OutOfScope on remove the object.
const (
	Update Verb = iota // a delta from any state since the client's last acknowledged one
	Spawn              // the whole object, whether or not the client has it
	OutOfScope
	Destroyed
	TornOff
)

// Limits on what records name.
const (
	MaxSlots      = 1 << 22
	MaxSubobjects = 1024
	// GoneClass is the class of the markers that stand for destroyed static objects.
	GoneClass = 0
)

const (
	slotOrder  = 5
	idOrder    = 12
	classOrder = 1
)

// Head starts a record.
type Head struct {
	Slot uint32 // the connection's short name for the object
	Verb Verb

	// For a Spawn:
	ID     uint64
	Class  int
	Static uint64 // the id that the level gives the object, or zero
	Owned  bool
}

// Write writes the head.
func (h *Head) Write(w *Writer) {
	if h.WriteSlot(w); h.Verb == Spawn {
		h.WriteObject(w)
	}
}

// WriteSlot writes the part of the head that every record has.
func (h *Head) WriteSlot(w *Writer) {
	slot, n := asm.Golomb(uint64(h.Slot), slotOrder)
	verb, m := asm.Golomb(uint64(h.Verb), 1)
	w.Bits(slot|verb<<n, n+m)
}

// WriteObject writes the rest of a Spawn's head, which is the same for all who do not own the object.
func (h *Head) WriteObject(w *Writer) {
	w.Number(h.ID, idOrder)
	w.Number(uint64(h.Class), classOrder)
	w.Bool(h.Owned)
	if w.Bool(h.Static != 0); h.Static != 0 {
		w.Wide(h.Static, 64)
	}
}

// ReadHead reads a head, from a node that has that many classes.
func ReadHead(r *Reader, classes int) Head {
	h := Head{Slot: uint32(r.Below(MaxSlots, slotOrder)), Verb: Verb(r.Below(int(TornOff)+1, 1))}
	if h.Verb != Spawn {
		return h
	}
	h.ID, h.Class, h.Owned = r.Number(idOrder), r.Below(classes, classOrder), r.Bool()
	if r.Bool() {
		h.Static = r.Wide(64)
	}
	if h.ID == 0 {
		r.Fail()
	}
	return h
}

// Children starts a record's subobjects. If complete, they are all that the client is to have, in
// order; otherwise they are those that changed.
func (w *Writer) Children(complete bool) { w.Bool(complete) }

// Children reads that start.
func (r *Reader) Children() (complete bool) { return r.Bool() }

// Child starts one subobject. The zero Child ends the list.
type Child struct {
	ID    uint64
	Whole bool
	Class int // if Whole
}

// Write writes the child's start.
func (c Child) Write(w *Writer) {
	if w.ID(c.ID); c.ID == 0 {
		return
	}
	if w.Bool(c.Whole); c.Whole {
		w.Number(uint64(c.Class), classOrder)
	}
}

// ReadChild reads a child's start.
func ReadChild(r *Reader, classes int) (c Child) {
	if c.ID = r.ID(); c.ID == 0 {
		return c
	}
	if c.Whole = r.Bool(); c.Whole {
		c.Class = r.Below(classes, classOrder)
	}
	return c
}

// ID writes an object's id, or zero for none.
func (w *Writer) ID(id uint64) {
	if w.Bool(id != 0); id != 0 {
		w.Number(id, idOrder)
	}
}

// ID reads an object's id, or zero for none.
func (r *Reader) ID() uint64 {
	if !r.Bool() {
		return 0
	}
	return r.Number(idOrder)
}
