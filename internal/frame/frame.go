// Package frame is the world at one tick, as core writes it and shards read it.
//
// A published frame does not change while a shard has it pinned. Besides state it carries the news
// of every tick that some shard has not seen, and an index is not used again until all have seen its
// object end, so a shard that skips frames misses nothing.
package frame

import (
	"time"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/grid"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/schema"
)

// Frame is the world at one tick. Objects are found by index, which is dense and never sent.
type Frame struct {
	Tick       uint64
	TickRate   int
	StartedAt  time.Duration // by the clock that shards are handed
	Space      rep.Space
	Hysteresis float32 // what a cull distance is multiplied by for an object that is held

	Blocks  []*Block
	Changed bitarray.Set // roots whose Motion or Discrete fields changed at this tick
	Active  bitarray.Set // roots that change so often that shards test Changed, and get no News of it
	Always  bitarray.Set // roots with the route Always
	Grid    *grid.Snapshot
	Codes   Codes

	// News is in order of tick, and complete for the ticks after Forgotten.
	News      []News
	Forgotten uint64

	Viewers   []Viewer // by seat
	ViewersAt uint64   // when any of them last changed
	Groups    []Group
	Filters   []Filter // by class
	Nodes     []Node

	stale stale
}

// Block is up to 64 objects of one class: those of one word of a bit set.
type Block struct {
	Class   *Class
	Rows    rep.Rows
	Objects [64]Object
}

// Class is what shards know of a class. It never changes.
type Class struct {
	Number   int
	Layout   *rep.Layout
	Rows     int      // that a block has; fewer than 64 for a very large class
	Priority Priority // nil for the default
	PerTick  int      // the most updates that a connection is sent in a tick; zero for any number
}

// Route says what brings a root into scope.
type Route uint8

// The routes.
const (
	Near     Route = iota + 1 // within its cull distance of a view, or as for Indirect
	Always                    // nothing is needed
	Indirect                  // an inclusion group, a custom node or a parent
	Never                     // nothing does
)

// Fate says whether and how an object ended.
type Fate uint8

// The fates. Those from Flushed on deliver the last state and messages first.
const (
	Alive Fate = iota
	Stopped
	Destroyed
	Flushed
	TornOff
)

// PlayerID names a player for the life of its world. Zero is none.
type PlayerID uint32

// Object is what decides who sees an object. It changes seldom.
type Object struct {
	ID        uint64
	Static    uint64
	Born      uint64
	Ended     uint64 // the tick, once its Fate is not Alive
	Rescoped  uint64 // the last tick at which the rules for who sees it changed
	Links     *Links // nil if it has never had any
	Root      uint32 // its own index, unless it is a subobject
	Owner     PlayerID
	Cull      float32
	Route     Route
	Fate      Fate
	OwnerOnly bool
}

// Order is when a dependent is sent, against its parent.
type Order uint8

// The orders.
const (
	AnyOrder Order = iota
	Before
	After
	With
)

// Dependency is one end of a tie between a parent and a dependent.
type Dependency struct {
	Other uint32
	Order Order
}

// Links is an object's ties to other objects, groups and players.
type Links struct {
	Children            []uint32
	Parents, Dependents []Dependency
	Groups              []uint32
	Restricted          bool // to the Allowed players
	Allowed             []PlayerID
	Remains             schema.Handle // of a marker: the destroyed object, which frames keep for as long
}

// CopyFrom makes l a deep copy of other.
func (l *Links) CopyFrom(other *Links) {
	*l = Links{
		append(l.Children[:0], other.Children...),
		append(l.Parents[:0], other.Parents...), append(l.Dependents[:0], other.Dependents...),
		append(l.Groups[:0], other.Groups...),
		other.Restricted, append(l.Allowed[:0], other.Allowed...), other.Remains,
	}
}

var noLinks Links

// Tied returns the object's links, to read.
func (o *Object) Tied() *Links {
	if o.Links == nil {
		return &noLinks
	}
	return o.Links
}

// News is something that happened to an object.
type News struct {
	Tick  uint64
	Index uint32
	What  Event
}

// Event is a set of things that can happen to an object.
type Event uint16

// The events.
const (
	Rescoped  Event = 1 << iota // any connection may have to see it now, or no longer
	Placed                      // it is a new root, or has a new cull distance; shards learn that from the grid
	Ended                       // see its Fate
	Changed                     // a Motion or Discrete field of a root that was not Active
	Detailed                    // a Detail field, or any field of a subobject
	Reshaped                    // it is a subobject that came or went
	Reissued                    // who sees which part of it changed, so it is sent whole
	Activated                   // it joined or left Active
	Forced                      // it is not to wait for its priority
)

// Codes is the shared encoding of this tick's changes to Active objects.
type Codes struct {
	Ages   uint8                         // which elements of wire.Ages there are codes for
	ByAge  [len(wire.Ages)][]asm.Code    // by index; zero where there is none
	Orders [][len(wire.Ages)]wire.Orders // by class
	Aside  wire.Writer                   // the long codes
}

// View is a point that a player sees from.
type View struct {
	Follows   bool
	Target    uint32 // if it Follows: the index of the object whose position it has
	At        schema.Vec3
	Range     float32
	Direction schema.Vec3 // of length one, or zero for all round
	MinCosine float32     // of the angle off Direction that is in the cone
}

// Viewer is what the game has set for one player.
type Viewer struct {
	ID       PlayerID // zero for an empty seat
	At       uint64   // when it last changed
	Views    []View
	Open     bitarray.Set // groups
	OpenAt   uint64       // when that last changed
	Paused   bool
	Replay   bool
	ByteRate int // a second; zero for the node's default
}

// Group is a set of objects that is opened and closed for each player.
type Group struct {
	Name     string
	Includes bool // open, it adds its members; otherwise, closed, it hides them
	Public   bool // it is open for recordings and spectators
	Members  bitarray.Set
}

// Object returns the object at an index.
func (f *Frame) Object(index uint32) *Object { return &f.Blocks[index/64].Objects[index%64] }

// Class returns the class of the object at an index.
func (f *Frame) Class(index uint32) *Class { return f.Blocks[index/64].Class }

// Row returns the state of the object at an index.
func (f *Frame) Row(index uint32) (*rep.Layout, rep.Rows) {
	b := f.Blocks[index/64]
	return b.Class.Layout, b.Class.Layout.Row(b.Rows, int(index%64))
}

// Position returns where the object at an index is, if its class has a position.
func (f *Frame) Position(index uint32) (at schema.Vec3, ok bool) {
	b := f.Blocks[index/64]
	l := b.Class.Layout
	if l.Position == nil {
		return at, false
	}
	return l.Point(b.Rows.Words[int(index%64)*l.Words:]), true
}

// Ask asks for the object at an index, if there is one, and the start of its state.
func (f *Frame) Ask(asks *asm.Asks, index uint32) {
	if int(index/64) < len(f.Blocks) {
		b := f.Blocks[index/64]
		asm.Ask(asks, &b.Objects[index%64])
		if at := int(index%64) * b.Class.Layout.Words; at < len(b.Rows.Words) {
			asm.Ask(asks, &b.Rows.Words[at])
		}
	}
}

// Handle returns the handle of the object at an index.
func (f *Frame) Handle(index uint32) schema.Handle { return f.Space.Handle(f.Object(index).ID, index) }

// Find returns the index of a handle's object, if the frame still has it, whatever its Fate.
func (f *Frame) Find(h schema.Handle) (index uint32, ok bool) {
	index, ok = f.Space.Index(h)
	return index, ok && int(index/64) < len(f.Blocks) && f.Object(index).ID == h.ID()
}
