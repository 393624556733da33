package client

import (
	"fmt"
	"unsafe"

	"github.com/repnode/repnode/internal/foreign"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/schema"
)

// foreignClass is a Class of a Foreign client.
type foreignClass struct {
	client    *Foreign
	typed     typedClass
	tag       uint64
	size      int
	zero      unsafe.Pointer // nil unless changes are events
	predictor *predictor     // nil unless it is predicted
}

// Mirror is as the package's.
func (f *foreignClient) Mirror(s *rep.Struct, hooks foreign.Hooks) (*ForeignClass, error) {
	b, err := rep.DescribeFlat(s, f.heap)
	if err != nil {
		return nil, fmt.Errorf("class %w", err)
	}
	c := &ForeignClass{client: f, tag: hooks.Tag, size: s.Size}
	c.typed = typedClass{
		name: s.Name, binding: b, size: s.Size, interpolate: hooks.Interpolate,
		create: c.create, spawned: c.spawned, changed: func(*object) {}, despawned: c.despawned,
		update: func(o *object) bool { return f.refresh(&c.typed, o) },
	}
	if hooks.Change {
		c.typed.update, c.typed.changed, c.zero = c.update, c.changed, newFlat(c.size)
	}
	if hooks.Resolve {
		c.typed.resolved = func(o *object, target schema.Handle) { c.tell(foreign.ResolveEvent, o, target.ID()) }
	}
	if err := f.addClass(&c.typed); err != nil {
		return nil, err
	}
	f.mirrors = append(f.mirrors, c)
	return c, nil
}

func (c *foreignClass) tell(kind foreign.EventKind, o *object, detail uint64) {
	c.client.tell(foreign.Event{Kind: kind, Tag: c.tag, Object: o.id, Detail: detail, Value: o.value})
}

// trailer follows each instance of a class whose changes are events.
type trailer struct {
	event int // the place of its last ChangeEvent
	_     int // keeps what follows aligned for any type: the value from before that event
}

func (c *foreignClass) trailerAt() int { return (c.size + 15) &^ 15 }

func (c *foreignClass) trailer(o *object) (t *trailer, was unsafe.Pointer) {
	at := unsafe.Add(o.value, c.trailerAt())
	return (*trailer)(at), unsafe.Add(at, unsafe.Sizeof(*t))
}

func (c *foreignClass) create(o *object) error {
	size := c.size
	if c.zero != nil {
		size += c.trailerAt() + int(unsafe.Sizeof(trailer{}))
	}
	value := c.client.allocate(size)
	c.typed.binding.Store(value, o.row, c.client.space)
	c.client.adopt(&c.typed, o, value)
	return nil
}

func (c *foreignClass) spawned(o *object) {
	var owned uint64
	if o.root.owned {
		owned = 1
	}
	c.tell(foreign.SpawnEvent, o, owned)
}

// pending returns an object's ChangeEvent. It has only one, so that a long frame makes no more than a short
// one. It returns nil if there is none yet.
func (c *foreignClass) pending(o *object) *foreign.Event {
	t, was := c.trailer(o)
	if events := c.client.events; t.event < len(events) && events[t.event].Was == was {
		return &events[t.event]
	}
	return nil
}

// noteWas leaves out texts and collections, whose memory is used again for the new ones.
func (c *foreignClass) noteWas(o *object) {
	_, was := c.trailer(o)
	c.copy(was, o.value)
	c.typed.binding.Lend(was, c.zero)
}

func (c *foreignClass) update(o *object) (stored bool) {
	if c.pending(o) == nil {
		c.noteWas(o)
	}
	return c.client.refresh(&c.typed, o)
}

func (c *foreignClass) changed(o *object) {
	f, members := c.client, c.typed.binding.Members(o.changed)
	if e := c.pending(o); e != nil {
		e.Detail |= members
		return
	}
	if members == 0 { // update may not have run
		c.noteWas(o)
	}
	t, was := c.trailer(o)
	t.event = len(f.events)
	f.tell(foreign.Event{Kind: foreign.ChangeEvent, Tag: c.tag, Object: o.id, Detail: members, Value: o.value, Was: was})
}

func (c *foreignClass) despawned(o *object, why Departure) {
	c.typed.drop(o)
	c.tell(foreign.DespawnEvent, o, uint64(why))
	c.client.retire(flatValue{o.value, c.typed.binding}, c.size+o.layout.Weigh(o.row, 1))
	o.value = nil
}

// Len returns the number of instances.
func (c *foreignClass) Len() int { return len(c.typed.list) }

// Read copies the first instances, in no set order, to an array of count values, and their ids to another
// unless that is nil. Their texts and collections are lent until the next Update.
func (c *foreignClass) Read(when foreign.Moment, ids []uint64, values unsafe.Pointer, count int) {
	for i, o := range c.typed.list[:min(count, c.Len())] {
		if c.read(o, when, unsafe.Add(values, i*c.size)); ids != nil {
			ids[i] = o.id
		}
	}
}

// Get is Read for one object. It reports whether that is an instance of the class.
func (c *foreignClass) Get(id uint64, when foreign.Moment, value unsafe.Pointer) bool {
	o := c.client.instance(&c.typed, c.client.Resolve(id))
	if o != nil {
		c.read(o, when, value)
	}
	return o != nil
}

func (c *foreignClass) read(o *object, when foreign.Moment, value unsafe.Pointer) {
	if when == foreign.Predicted && o.owned && c.predictor != nil {
		if own := c.predictor.byObject[o]; own != nil {
			c.copy(value, own.value)
			c.typed.binding.Lend(value, o.value)
			return
		}
	}
	if c.copy(value, o.value); when != foreign.Newest {
		c.client.draw(c.typed.binding, o, value)
	}
}

func (c *foreignClass) copy(to, from unsafe.Pointer) {
	copy(bytesAt(to, c.size), bytesAt(from, c.size))
}

// Predict is as the package's. Texts and collections are not predicted: step is lent the newest, to read.
func (c *foreignClass) Predict(step func(value, input unsafe.Pointer)) error {
	f := c.client
	switch {
	case f.input == nil:
		return fmt.Errorf("class %s: prediction needs inputs, and the client sends none", c.typed.name)
	case c.predictor != nil:
		return fmt.Errorf("class %s is predicted already", c.typed.name)
	}
	p := &predictor{
		newValue: func() unsafe.Pointer { return newFlat(c.size) },
		copy:     c.copy,
		restart:  func(value unsafe.Pointer, o *object) { c.copy(value, o.value) },
		step: func(value unsafe.Pointer, o *object, tick uint64) {
			c.typed.binding.Lend(value, o.value)
			step(value, f.sampled[tick%wire.InputWindow])
		},
		corrected: func(o *object, was, now unsafe.Pointer) {
			f.tell(foreign.Event{Kind: foreign.CorrectionEvent, Tag: c.tag, Object: o.id, Value: c.keep(now, o), Was: c.keep(was, o)})
		},
	}
	err := f.addPredictor(p, &c.typed)
	if err == nil {
		c.predictor = p
	}
	return err
}

// keep copies a prediction for an event. Corrections come last in an Update, so what it is lent lasts.
func (c *foreignClass) keep(prediction unsafe.Pointer, o *object) unsafe.Pointer {
	value := c.client.allocate(c.size)
	c.copy(value, prediction)
	c.typed.binding.Lend(value, o.value)
	c.client.retire(flatValue{at: value}, c.size)
	return value
}
