package replay

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
)

// A tick is its time, number and rate, then operations, each a code and an object's id as the
// difference from the last, then a zero.
const (
	opEnd = iota
	opSpawn
	opUpdate
	opPlace
	opMessage
	opHide
	opStop
	opDestroy
	opFlush
	opTearOff
)

// fates is how each operation from opHide on ends an object. Alive means that it may come back.
var fates = [...]frame.Fate{frame.Alive, frame.Stopped, frame.Destroyed, frame.Flushed, frame.TornOff}

// Object is a root or a subobject as a recording has it.
type Object struct {
	ID, Static uint64
	Class      int
	Cull       float32 // zero for one that is seen from anywhere
	Row        rep.Rows
	Root       *Object   // nil for a root
	Children   []*Object // in order of ID, which is the order in which the game made them
}

// child returns the place of a subobject among the Children, or the place that it would have.
func (o *Object) child(id uint64) (place int, found bool) {
	return slices.BinarySearchFunc(o.Children, id, func(child *Object, id uint64) int { return cmp.Compare(child.ID, id) })
}

// Listener hears what a State is told. The objects and rows are the State's.
type Listener interface {
	Spawned(o *Object)
	Changed(o *Object)
	Placed(o *Object) // its Cull changed
	// Ended is given Alive for an object that is only hidden. One that is hidden can still be Stopped, and
	// then has just its ID. A root takes its subobjects with it.
	Ended(o *Object, fate frame.Fate)
	Message(number int, on uint64, row rep.Rows)
}

// State is the objects of a recording at one tick.
type State struct {
	Time     time.Duration
	Tick     uint64
	TickRate int
	Objects  map[uint64]*Object
	Listener Listener // may be nil

	catalog *rep.Catalog
	cursor
	ops     int // of this tick
	sending struct {
		layout *rep.Layout
		row    rep.Rows
	}
}

// NewState returns a state with no objects.
func NewState(c *rep.Catalog, l Listener) *State {
	return &State{Objects: map[uint64]*Object{}, Listener: l, catalog: c}
}

// TimeOf returns the time of the first of some ticks.
func TimeOf(ticks []byte) time.Duration {
	c := cursor{rest: ticks}
	return time.Duration(c.number())
}

var errTick = errors.New("a tick does not make sense")

// MaxID leaves the high bits of an id for playback to tell one seek's objects from another's.
const MaxID = 1 << 40

// Apply applies the first of some ticks, and returns the rest.
func (s *State) Apply(ticks []byte) ([]byte, error) {
	s.cursor, s.ops = cursor{rest: ticks, memory: s.memory}, 0
	s.Time, s.Tick, s.TickRate = time.Duration(s.number()), s.number(), s.below(1<<10)
	if s.Time < 0 || s.TickRate == 0 {
		s.fail()
	}
	var id uint64
	for op := s.below(opTearOff + 1); op != opEnd; op = s.below(opTearOff + 1) {
		s.room = 4 * s.catalog.MaxObjectBytes
		s.ops++
		if id += uint64(s.signed()); id >= MaxID || !s.memory.Take(opWeight) {
			s.fail()
		} else {
			s.operate(op, id)
		}
	}
	if s.failed {
		return nil, cmp.Or(s.refusal, errTick)
	}
	return s.rest, nil
}

func (s *State) tell(news func(Listener)) {
	if s.Listener != nil && !s.failed {
		news(s.Listener)
	}
}

func (s *State) operate(op int, id uint64) {
	switch o := s.Objects[id]; {
	case s.failed: // the listener would not hear of it
	case op == opMessage:
		s.message(id)
	case id == 0 || o != nil && o.Root != nil && op != opUpdate && op != opDestroy:
		s.fail()
	case op == opStop || op >= opHide && o != nil:
		s.end(id, fates[op-opHide])
	case (o == nil) != (op == opSpawn):
		s.fail()
	case op == opSpawn:
		s.spawn(id)
	case op == opUpdate:
		s.fields(s.catalog.Classes[o.Class], o.Row)
		s.tell(func(l Listener) { l.Changed(o) })
	default:
		o.Cull = s.cull(o)
		s.tell(func(l Listener) { l.Placed(o) })
	}
}

func (s *State) cull(o *Object) float32 {
	cull := math.Float32frombits(uint32(s.number()))
	if cull != 0 && (!(cull >= 1e-3 && cull <= 1e12) || o.Root != nil || s.catalog.Classes[o.Class].Position == nil) {
		s.fail()
	}
	return cull
}

func (s *State) spawn(id uint64) {
	o := &Object{ID: id, Class: s.below(len(s.catalog.Classes)), Static: s.number()}
	layout := s.catalog.Classes[o.Class]
	if !s.memory.Take(opWeight + layout.Weight()) {
		return
	}
	if root := s.number(); root != 0 {
		if o.Root = s.Objects[root]; o.Root == nil || o.Root.Root != nil || len(o.Root.Children) == wire.MaxSubobjects ||
			o.Static != 0 || o.Class == wire.GoneClass || o.Root.Class == wire.GoneClass {
			s.fail()
			return
		}
		place, _ := o.Root.child(id)
		o.Root.Children = slices.Insert(o.Root.Children, place, o)
	}
	o.Cull, o.Row, s.Objects[id] = s.cull(o), layout.NewRows(1), o
	s.fields(layout, o.Row)
	s.tell(func(l Listener) { l.Spawned(o) })
}

func (s *State) end(id uint64, fate frame.Fate) {
	o := s.Objects[id]
	if o == nil {
		o = &Object{ID: id}
	}
	s.tell(func(l Listener) { l.Ended(o, fate) })
	s.forget(o)
	for _, child := range o.Children {
		s.forget(child)
	}
	if o.Root != nil {
		o.Root.Children = slices.DeleteFunc(o.Root.Children, func(child *Object) bool { return child == o })
	}
}

// forget lets go of the row, in case a listener still has the object.
func (s *State) forget(o *Object) {
	delete(s.Objects, o.ID)
	o.Row = rep.Rows{}
}

func (s *State) message(on uint64) {
	number := s.below(len(s.catalog.Messages))
	if s.failed || on != 0 && s.Objects[on] == nil {
		s.fail()
		return
	}
	layout := s.catalog.Messages[number].Layout
	row := layout.NewRows(1)
	s.sending.layout, s.sending.row = layout, row
	s.fields(layout, row)
	s.tell(func(l Listener) { l.Message(number, on, row) })
	s.sending.layout, s.sending.row = nil, rep.Rows{}
}
