package replay

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/pool"
	"github.com/repnode/repnode/schema"
)

// Encoder turns a world's frames into ticks, as someone who owns nothing would see all of it. It
// reads frames as a shard does, and belongs to one goroutine.
type Encoder struct {
	// Messages carries the game's broadcasts and multicasts from the world's owner.
	Messages *pool.Pipe[Message]

	frames   *frame.Reader
	catalog  *rep.Catalog
	audience rep.Audience

	tick    uint64
	rate    int
	time    time.Duration
	roots   pool.Chunked[root] // by index
	present bitarray.Set       // indices with a root that was written
	due     bitarray.Set
	ending  []uint32
	waiting *Message
	decoder wire.Decoder

	out    []byte
	lastID uint64
}

// Message is a message as the wire has it, and the tick in which it was sent.
type Message struct {
	Tick   uint64
	Object schema.Handle
	Data   []byte
}

// MessageRoom is how many messages can wait for an Encoder.
const MessageRoom = 1 << 16

// root is what was last written of a root. It has no Row while it is hidden.
type root struct {
	Object
	shown bool
}

// NewEncoder returns an encoder that starts with the next frame it reads. Replay says whether it gets
// the fields for replays or those for live play.
func NewEncoder(frames *frame.Reader, c *rep.Catalog, replay bool) *Encoder {
	frames.Wake()
	return &Encoder{Messages: pool.NewPipe[Message](MessageRoom), frames: frames, catalog: c, audience: audienceOf(replay)}
}

// audienceOf includes the changes of initial fields, since a viewer can first see an object at any tick.
func audienceOf(replay bool) rep.Audience { return rep.AudienceOf(false, replay).WithInitial() }

// ErrBehind is returned by an encoder that has missed some of the world's news.
var ErrBehind = errors.New("it fell too far behind the game")

// Next returns the newest frame as a tick, or nil if it has had that frame. The bytes are valid until
// the next call.
func (e *Encoder) Next() ([]byte, error) {
	f := e.frames.Pin()
	defer e.frames.Unpin()
	switch {
	case f == nil || f.Tick == e.tick:
		return nil, nil
	case e.tick == 0:
		e.tick = f.Tick - 1 // so that it has the last of what is flushed in this one
		e.findAll(f)
	case f.Forgotten > e.tick:
		return nil, ErrBehind
	default:
		// A tick's rate says when the next one comes.
		e.time += time.Duration(f.Tick-e.tick) * (time.Second / time.Duration(e.rate))
		e.findChanged(f)
	}
	seen := e.tick
	e.tick, e.rate = f.Tick, f.TickRate
	e.begin(e.out[:0])
	e.ending = e.ending[:0]
	for index := range e.due.All() {
		e.visit(f, index, seen)
	}
	e.writeMessages(f)
	for _, index := range e.ending {
		e.end(index, f.Object(index).Fate)
	}
	e.frames.Done(f.Tick, 0)
	e.out = append(e.out, opEnd)
	return e.out, nil
}

func (e *Encoder) findAll(f *frame.Frame) {
	for number, b := range f.Blocks {
		for row := range b.Class.Rows {
			if o, index := &b.Objects[row], uint32(64*number+row); o.ID != 0 && o.Root == index {
				e.due.Add(index)
			}
		}
	}
}

func (e *Encoder) findChanged(f *frame.Frame) {
	clear(e.due)
	for _, news := range f.News {
		if news.Tick > e.tick {
			e.addWithDependents(f, f.Object(news.Index).Root)
		}
	}
	e.due.Or(f.Active)
}

func (e *Encoder) addWithDependents(f *frame.Frame, index uint32) {
	if !e.due.Has(index) {
		e.due.Add(index)
		for _, d := range f.Object(index).Tied().Dependents {
			e.addWithDependents(f, d.Other)
		}
	}
}

func (e *Encoder) begin(b []byte) {
	e.out, e.lastID = b, 0
	e.numbers(uint64(e.time), e.tick, uint64(e.rate))
}

func (e *Encoder) numbers(values ...uint64) {
	for _, v := range values {
		e.out = binary.AppendUvarint(e.out, v)
	}
}

func (e *Encoder) op(op int, id uint64) {
	e.out, e.lastID = binary.AppendVarint(append(e.out, byte(op)), int64(id-e.lastID)), id
}

// public reports whether an object's filters and groups are open to all.
func public(f *frame.Frame, o *frame.Object) bool {
	links := o.Tied()
	return !o.OwnerOnly && !links.Restricted &&
		!slices.ContainsFunc(links.Groups, func(g uint32) bool { return !f.Groups[g].Includes && !f.Groups[g].Public })
}

// shows reports whether a root is in the recording, by rules that have stood since a tick.
func shows(f *frame.Frame, o *frame.Object, since uint64) bool {
	return o.Rescoped <= since && o.Route != frame.Never && public(f, o) && (o.Route != frame.Indirect || drawnIn(f, o, since))
}

// drawnIn reports whether a public group or a parent in the recording brings a root in, wherever it is.
func drawnIn(f *frame.Frame, o *frame.Object, since uint64) bool {
	return slices.ContainsFunc(o.Tied().Groups, func(g uint32) bool { return f.Groups[g].Includes && f.Groups[g].Public }) ||
		slices.ContainsFunc(o.Tied().Parents, func(p frame.Dependency) bool { return shows(f, f.Object(p.Other), since) })
}

// cutShort reports whether an object ended without its last state and messages.
func cutShort(o *frame.Object) bool { return o.Fate == frame.Stopped || o.Fate == frame.Destroyed }

func (e *Encoder) visit(f *frame.Frame, index uint32, seen uint64) {
	o, r := f.Object(index), e.roots.At(index)
	switch {
	case cutShort(o) && public(f, o):
	case shows(f, o, f.Tick) && (o.Fate == frame.Alive || o.Ended > seen):
		e.show(f, index)
	case r.shown:
		e.op(opHide, o.ID)
		*r = root{Object: Object{ID: o.ID}}
	}
	if o.Fate != frame.Alive && r.ID != 0 { // after the messages to it
		e.ending = append(e.ending, index)
	}
}

func (e *Encoder) show(f *frame.Frame, index uint32) {
	o, r := f.Object(index), e.roots.At(index)
	layout, row := f.Row(index)
	var cull float32
	if o.Route == frame.Near && layout.Position.When == schema.Everyone && !drawnIn(f, o, f.Tick) {
		cull = o.Cull
	}
	if r.shown {
		e.update(&r.Object, layout, row)
	} else {
		*r = root{Object{ID: o.ID, Static: o.Static, Class: f.Class(index).Number, Cull: cull}, true}
		e.present.Add(index)
		e.spawn(&r.Object, row)
	}
	if cull != r.Cull {
		r.Cull = cull
		e.op(opPlace, o.ID)
		e.numbers(uint64(math.Float32bits(cull)))
	}
	e.showChildren(f, &r.Object, o.Tied().Children)
}

// showChildren merges a root's subobjects into those that were written. Both are in order of id.
func (e *Encoder) showChildren(f *frame.Frame, r *Object, children []uint32) {
	// The leavers go first, so that there are never more than a root can have.
	rest := children
	r.Children = slices.DeleteFunc(r.Children, func(child *Object) bool {
		for len(rest) > 0 && f.Object(rest[0]).ID < child.ID {
			rest = rest[1:]
		}
		leaves := len(rest) == 0 || f.Object(rest[0]).ID != child.ID || !public(f, f.Object(rest[0]))
		if leaves {
			e.op(opDestroy, child.ID)
		}
		return leaves
	})
	for _, index := range children {
		o := f.Object(index)
		layout, row := f.Row(index)
		if place, written := r.child(o.ID); written {
			e.update(r.Children[place], layout, row)
		} else if public(f, o) {
			r.Children = slices.Insert(r.Children, place, &Object{ID: o.ID, Class: f.Class(index).Number, Root: r})
			e.spawn(r.Children[place], row)
		}
	}
}

// end writes that a root has ended. How a hidden one did is not for the recording to know.
func (e *Encoder) end(index uint32, fate frame.Fate) {
	r := e.roots.At(index)
	if !r.shown {
		fate = frame.Stopped
	}
	e.op(opHide+slices.Index(fates[:], fate), r.ID)
	*r = root{}
	e.present.Remove(index)
}

// spawn writes an object whole, and keeps what it wrote as the object's Row.
func (e *Encoder) spawn(o *Object, row rep.Rows) {
	var rootID uint64
	if o.Root != nil {
		rootID = o.Root.ID
	}
	e.op(opSpawn, o.ID)
	e.numbers(uint64(o.Class), o.Static, rootID, uint64(math.Float32bits(o.Cull)))
	layout := e.catalog.Classes[o.Class]
	o.Row = layout.NewRows(1)
	e.out = append(appendFields(e.out, layout, o.Row, row, e.audience), 0)
}

func (e *Encoder) update(o *Object, layout *rep.Layout, row rep.Rows) {
	start, lastID := len(e.out), e.lastID
	e.op(opUpdate, o.ID)
	listed := len(e.out)
	if e.out = appendFields(e.out, layout, o.Row, row, e.audience); len(e.out) == listed {
		e.out, e.lastID = e.out[:start], lastID
	} else {
		e.out = append(e.out, 0)
	}
}

func (e *Encoder) writeMessages(f *frame.Frame) {
	for {
		if e.waiting == nil {
			e.waiting = e.Messages.Receive()
		}
		m := e.waiting
		if m == nil || m.Tick > f.Tick {
			return
		}
		if m.Object.IsZero() || e.has(f, m) {
			e.decoder.Reader = wire.NewReader(m.Data)
			number, id := e.decoder.MessageHead(e.catalog)
			layout := e.catalog.Messages[number].Layout
			rows := layout.NewRows(2)
			e.decoder.Fields(layout, layout.Row(rows, 1), e.catalog.MaxObjectBytes, nil)
			e.op(opMessage, id)
			e.numbers(uint64(number))
			e.out = append(appendFields(e.out, layout, layout.Row(rows, 0), layout.Row(rows, 1), e.audience), 0)
		}
		e.Messages.Release(m)
		e.waiting = nil
	}
}

// has reports whether a message's object is in the recording, and was when the message was sent.
func (e *Encoder) has(f *frame.Frame, m *Message) bool {
	index, ok := f.Find(m.Object)
	if !ok {
		return false
	}
	o := f.Object(index)
	r := e.roots.At(o.Root)
	_, isChild := r.child(o.ID)
	return r.shown && (r.ID == o.ID || isChild) && !cutShort(o) && o.Rescoped <= m.Tick && shows(f, f.Object(o.Root), m.Tick)
}

// keyframe appends a tick that spawns all that has been written and has not ended.
func (e *Encoder) keyframe(b []byte) []byte {
	out, audience := e.out, e.audience
	e.audience = math.MaxUint8 // its own rows have been filtered
	e.begin(b)
	for index := range e.present.All() {
		if r := e.roots.At(index); r.shown {
			e.spawn(&r.Object, r.Row)
			for _, child := range r.Children {
				e.spawn(child, child.Row)
			}
		}
	}
	b, e.out, e.audience = e.out, out, audience
	return append(b, opEnd)
}
