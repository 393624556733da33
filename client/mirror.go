package client

import (
	"slices"
	"unsafe"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/pool"
	"github.com/repnode/repnode/schema"
)

// mirror is the quantised state of every object that the client has, whether or not the game has a
// Go type for it.
type mirror struct {
	client  *Client
	slots   pool.Chunked[slot]
	byID    map[uint64]*object
	statics map[uint64]static
	classes []*typedClass // by number; nil where the game has none

	deferred  []*object // roots with something whose factory said to come back
	referrers map[uint64][]*object
	awaited   map[uint64][]*func()
	onGone    func(uint64)

	packet, message wire.Decoder // a packet can hold a message
	blank           map[*rep.Layout]rep.Rows
	previous        []*object       // scratch: a root's children before a record
	prediction      wire.Prediction // scratch
	spare           [][]*object     // by class: removed, and to be used again
}

// static is the newest object that has had a static id. An older one can arrive after it.
type static struct {
	id   uint64
	gone bool // it is the marker that a destroyed one left
}

type slot struct {
	object *object
	tick   uint64 // of the last record or code, which may have been a removal
}

func (m *mirror) init(c *Client) {
	*m = mirror{
		client: c, byID: map[uint64]*object{}, statics: map[uint64]static{},
		referrers: map[uint64][]*object{}, awaited: map[uint64][]*func(){}, blank: map[*rep.Layout]rep.Rows{},
	}
}

// readRecord applies one record. The game hears of it only once all of it has been read.
func (m *mirror) readRecord(d *wire.Decoder, tick uint64) {
	head := wire.ReadHead(&d.Reader, len(m.classes))
	s := m.slots.At(head.Slot)
	// Only a unit can be overtaken, and nothing follows its record.
	if d.Failed() || tick < s.tick {
		return
	}
	s.tick = tick
	o := s.object
	switch {
	case head.Verb >= wire.OutOfScope:
		if o != nil {
			m.remove(o, Departure(head.Verb))
			s.object = nil
		}
		return
	case o == nil && head.Verb == wire.Spawn:
		if o = m.add(d, head.ID, head.Class, nil); o == nil {
			return
		}
		s.object, o.static, o.tick = o, head.Static, tick
	case o == nil || head.Verb == wire.Spawn && (o.id != head.ID || o.class != head.Class):
		d.Fail()
		return
	}
	var was wire.Lanes
	was.Load(o.layout, o.row.Words)
	o.track.Extend(o.layout, o.row.Words, o.tick, tick)
	o.tick = tick
	wasOwned := o.owned
	if head.Verb == wire.Spawn {
		o.owned, o.pinned = head.Owned, o.pinned || head.Owned
	}
	m.readFields(d, o, head.Verb == wire.Spawn)
	o.track.Follow(o.layout, &was, o.row.Words)
	if reshaped := m.readChildren(d, o); !d.Failed() {
		m.show(o, reshaped || o.owned != wasOwned)
	}
}

// readFields applies fields to an object. If they are its whole state, the others become zero.
func (m *mirror) readFields(d *wire.Decoder, o *object, whole bool) {
	l, limit := o.layout, m.client.catalog.MaxObjectBytes
	if !whole || !o.written {
		d.Fields(l, o.row, limit, &o.changed)
		o.written, o.dirty = true, !o.changed.Empty()
		return
	}
	row, ok := m.blank[l]
	if !ok {
		row = l.NewRows(1)
		m.blank[l] = row
	}
	d.Fields(l, row, limit, nil)
	for i := range l.Fields {
		if f := &l.Fields[i]; f.When != schema.Initial && f.Take(o.row, row) {
			o.changed.Add(uint32(i))
			o.dirty = true
		}
	}
	row.Clear()
}

// readChildren applies a record's subobjects, and leaves in previous those that are gone. It reports
// whether any came or went.
func (m *mirror) readChildren(d *wire.Decoder, root *object) (reshaped bool) {
	complete := d.Children()
	if m.previous = m.previous[:0]; complete && root.ties != nil {
		m.previous, root.ties.children = append(m.previous, root.ties.children...), root.ties.children[:0]
	}
	for start := wire.ReadChild(&d.Reader, len(m.classes)); start.ID != 0; start = wire.ReadChild(&d.Reader, len(m.classes)) {
		child := m.byID[start.ID]
		if child == nil && start.Whole && complete {
			child, reshaped = m.add(d, start.ID, start.Class, root), true
		}
		if child == nil || child.root != root || child == root || child.listed || start.Whole && start.Class != child.class ||
			complete && len(root.children()) == wire.MaxSubobjects {
			d.Fail()
			return false
		}
		m.readFields(d, child, start.Whole)
		if complete {
			child.listed, root.tie().children = true, append(root.children(), child)
		}
	}
	if !complete {
		return false
	}
	m.previous = slices.DeleteFunc(m.previous, func(child *object) bool { return child.listed })
	for _, child := range root.children() {
		child.listed = false
	}
	return reshaped || len(m.previous) > 0
}

// readMotion applies a section of motion codes.
func (m *mirror) readMotion(d *wire.Decoder, tick uint64) {
	head := wire.ReadMotionHead(&d.Reader)
	var room [64]*object
	objects := room[:0]
	for bit := range bitarray.Bits(head.Slots) {
		s := m.slots.Peek(64*head.Word + uint32(bit))
		if s == nil || s.object == nil || tick <= s.tick {
			d.Fail()
			return
		}
		s.tick, objects = tick, append(objects, s.object)
	}
	number, p := objects[0].class, &m.prediction
	p.Read(&d.Reader, objects[0].layout, head, tick)
	prefetch(objects, p)

	class := m.classes[number]
	m.previous = m.previous[:0]
	for _, o := range objects {
		if o.class != number {
			d.Fail()
			return
		}
		if o.dirty = d.Code(p, &o.row, &o.track, o.tick, o.changed); d.Failed() {
			return
		}
		switch o.tick = tick; {
		case o.ties != nil || o.phase != shown || class == nil:
			m.show(o, false)
		case o.dirty:
			m.showAlone(o, class)
		}
	}
}

// prefetch asks for objects, and then for what their codes will touch. A frame of the game has passed
// since their last codes, so little of that is in a cache.
func prefetch(objects []*object, p *wire.Prediction) {
	var own [64][3]unsafe.Pointer
	for i, o := range objects {
		lines, start := &own[i&63], unsafe.Pointer(o) // the address of a field would cost a load, to check for nil
		lines[0], lines[1], lines[2] = start, unsafe.Add(start, unsafe.Sizeof(*o)/2), unsafe.Add(start, unsafe.Sizeof(*o)-1)
	}
	asm.PrefetchEach(unsafe.Slice(&own[0][0], len(objects)*len(own[0])))
	var theirs [64][4]unsafe.Pointer
	for i, o := range objects {
		lines := &theirs[i&63]
		lines[0], lines[1] = p.Touches(o.track)
		lines[2], lines[3] = unsafe.Pointer(unsafe.SliceData(o.row.Words)), o.value
	}
	asm.PrefetchEach(unsafe.Slice(&theirs[0][0], len(objects)*len(theirs[0])))
}
