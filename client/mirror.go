package client

import (
	"slices"
	"time"
	"unsafe"

	"github.com/repnode/repnode/bitarray"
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
	blank           map[*schema.Layout]schema.Rows
	previous        []*object // scratch: a root's children before a record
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

// object is a root or a subobject.
type object struct {
	layout  *schema.Layout
	row     schema.Rows
	changed bitarray.Set   // fields that the game has not been told of
	past    []int32        // motion lanes, for each of the ticks before tick
	tick    uint64         // of a root
	value   unsafe.Pointer // the game's instance
	phase   phase
	owned   bool
	listed  bool // scratch: in the record being read
	class   int

	id, static uint64
	slot       *slot
	root       *object // itself, for a root
	children   []*object
	place      int // in its class's list
	refs       []uint64
	samples    *pool.Queue[sample] // if its class is interpolated
	deadline   time.Duration       // while deferred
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

func (m *mirror) init(c *Client) {
	*m = mirror{
		client: c, byID: map[uint64]*object{}, statics: map[uint64]static{},
		referrers: map[uint64][]*object{}, awaited: map[uint64][]*func(){}, blank: map[*schema.Layout]schema.Rows{},
	}
}

// maxObjects is more than a node can have.
const maxObjects = 1 << 21

func (m *mirror) add(d *wire.Decoder, id uint64, class int, root *object) *object {
	if d.Failed() || m.byID[id] != nil || len(m.byID) == maxObjects {
		d.Fail()
		return nil
	}
	l := m.client.catalog.Classes[class]
	o := &object{id: id, class: class, layout: l, row: l.NewRows(1), root: root}
	if root == nil {
		o.root = o
	}
	m.byID[id] = o
	return o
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
		}
		return
	case o == nil && head.Verb == wire.Spawn:
		if o = m.add(d, head.ID, head.Class, nil); o == nil {
			return
		}
		s.object, o.slot, o.static, o.tick = o, s, head.Static, tick
	case o == nil || head.Verb == wire.Spawn && (o.id != head.ID || o.class != head.Class):
		d.Fail()
		return
	}
	o.advance(tick)
	wasOwned := o.owned
	if head.Verb == wire.Spawn {
		o.owned = head.Owned
	}
	m.readFields(d, o, head.Verb == wire.Spawn)
	if reshaped := m.readChildren(d, o); !d.Failed() {
		m.show(o, reshaped || o.owned != wasOwned)
	}
}

// readFields applies fields to an object. If they are its whole state, the others become zero.
func (m *mirror) readFields(d *wire.Decoder, o *object, whole bool) {
	l, limit := o.layout, m.client.catalog.MaxObjectBytes
	if !whole || o.changed == nil { // nothing has been applied to it yet
		o.changed.Grow(1)
		d.Fields(l, o.row, limit, &o.changed)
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
		}
	}
	row.Clear()
}

// readChildren applies a record's subobjects, and leaves in previous those that are gone. It reports
// whether any came or went.
func (m *mirror) readChildren(d *wire.Decoder, root *object) (reshaped bool) {
	complete := d.Children()
	if m.previous = m.previous[:0]; complete {
		m.previous, root.children = append(m.previous, root.children...), root.children[:0]
	}
	for start := wire.ReadChild(&d.Reader, len(m.classes)); start.ID != 0; start = wire.ReadChild(&d.Reader, len(m.classes)) {
		child := m.byID[start.ID]
		if child == nil && start.Whole && complete {
			child, reshaped = m.add(d, start.ID, start.Class, root), true
		}
		if child == nil || child.root != root || child == root || child.listed || start.Whole && start.Class != child.class ||
			complete && len(root.children) == wire.MaxSubobjects {
			d.Fail()
			return false
		}
		m.readFields(d, child, start.Whole)
		if complete {
			child.listed, root.children = true, append(root.children, child)
		}
	}
	if !complete {
		return false
	}
	m.previous = slices.DeleteFunc(m.previous, func(child *object) bool { return child.listed })
	for _, child := range root.children {
		child.listed = false
	}
	return reshaped || len(m.previous) > 0
}

// advance moves a root on to a tick, and notes where it was until then.
func (o *object) advance(tick uint64) {
	motion := o.layout.Motion
	if o.past == nil && tick > o.tick && len(motion) > 0 {
		o.past = make([]int32, wire.History*len(motion))
	}
	for t := max(o.tick, tick-min(tick, wire.History)); t < tick; t++ {
		for i, lanes := 0, o.lanesAt(t); i < len(lanes); i++ {
			lanes[i] = int32(o.row.Words[motion[i].Word])
		}
	}
	o.tick = tick
}

func (o *object) lanesAt(tick uint64) []int32 {
	n := len(o.layout.Motion)
	return o.past[int(tick%wire.History)*n:][:n]
}

// readMotion applies a section of motion codes.
func (m *mirror) readMotion(d *wire.Decoder, tick uint64) {
	head := wire.ReadMotionHead(&d.Reader)
	age := wire.Ages[head.Age]
	p := wire.Prediction{Age: int32(age)}
	var layout *schema.Layout
	m.previous = m.previous[:0]
	for bit := range bitarray.Bits(head.Slots) {
		s := m.slots.Peek(64*head.Word + uint32(bit))
		if s == nil || s.object == nil || tick <= s.tick || layout != nil && s.object.layout != layout {
			d.Fail()
			return
		}
		o := s.object
		if layout == nil {
			layout, p.Orders = o.layout, wire.ReadOrders(&d.Reader, o.layout)
		}
		s.tick = tick
		o.advance(tick)
		p.Base, p.Before = o.lanesAt(tick-age), o.lanesAt(tick-age-1)
		if d.Code(layout, o.row, &p, &o.changed); d.Failed() {
			return
		}
		m.show(o, false)
	}
}
