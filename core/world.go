// Package core is the world that a game changes: objects, who owns them, and who may see them.
//
// A World belongs to one goroutine, the one that runs its node's ticks; nothing here may be called
// from another. All that is done in a tick is published together at its end, so an object can be
// spawned and then given an owner, a group or a filter without ever being seen in between.
//
// A call that returns an error has changed nothing.
package core

import (
	"errors"
	"fmt"

	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/grid"
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/pool"
	"github.com/repnode/repnode/schema"
)

// Handle names one object for ever: once the object is gone, its handle finds nothing.
type Handle = schema.Handle

// Errors that calls wrap, for errors.Is.
var (
	ErrStale = errors.New("stale handle")
	ErrLimit = wire.ErrLimit
	ErrCycle = errors.New("dependency cycle")
	ErrGone  = errors.New("no longer in this world") // of a player or a group
)

// World is a set of objects and the players who see them.
type World struct {
	config  hostConfig
	draft   frame.Draft
	grid    *grid.Grid
	poller  rep.Poller
	faults  faults
	hooking bool // a BeforePoll hook may be running
	replays bool // its objects are copies from a recording
	frozen  bool // clients have the list of classes

	classes []*class
	markers *Class[gone]

	blocks      []*block
	emptyBlocks []int
	entries     pool.Chunked[entry]
	ids         pool.Table[uint64] // to indices
	statics     map[uint64]uint32  // to the index of the object, or of the marker that it left
	lastID      uint64
	ended       pool.Queue[retired] // indices that some shard may still need

	schedule   schedule
	newsworthy bitarray.Set // objects with news in this tick
	unsaved    bitarray.Set // blocks that changed, of classes that can be rewound
	moved      bitarray.Set
	unplaced   bitarray.Set // objects whose grid entry is to be made anew
	filtered   bitarray.Set // classes that have ever had a Filter
	visited    bitarray.Set // scratch, as are the rest
	walk       []uint32

	players     []*Player // by seat
	byID        map[PlayerID]*Player
	lastPlayer  PlayerID
	groups      []*Group // by number
	named       map[string]*Group
	endedGroups pool.Queue[retired]
	freeGroups  []uint32
	nodeNames   []string
}

// retired is a number that can be used again once every shard has seen a tick.
type retired struct {
	number uint32
	tick   uint64
}

// Tick returns the number of the tick that is being made.
func (w *World) Tick() uint64 { return w.draft.Tick }

// Len returns the number of objects, counting subobjects and destroyed static objects.
func (w *World) Len() int { return w.ids.Len() }

// Alive reports whether the handle's object is in the world.
func (w *World) Alive(h Handle) bool {
	_, ok := w.lookUp(h)
	return ok
}

// Resolve returns the handle of the object with this id. If there is none, the handle is stale.
func (w *World) Resolve(id uint64) Handle {
	index, _ := w.ids.Get(id)
	return w.draft.Space.Handle(id, index)
}

func (w *World) lookUp(h Handle) (index uint32, ok bool) {
	index, ok = w.draft.Find(h)
	return index, ok && w.draft.Object(index).Fate == frame.Alive && (w.replays || w.draft.Class(index) != w.markers.shared)
}

func (w *World) find(h Handle) (uint32, error) {
	index, ok := w.lookUp(h)
	if ok {
		return index, nil
	}
	switch _, ours := w.draft.Space.Index(h); {
	case h.IsZero():
		return 0, fmt.Errorf("%w: the zero handle names no object", ErrStale)
	case !ours:
		return 0, fmt.Errorf("%w: %v is of another world", ErrStale, h)
	default:
		return 0, fmt.Errorf("%w: %v is gone", ErrStale, h)
	}
}

// findRoot is find for the calls that make no sense for a subobject.
func (w *World) findRoot(h Handle, call string) (uint32, error) {
	index, err := w.find(h)
	if err == nil && w.draft.Object(index).Root != index {
		err = fmt.Errorf("%s: %v is a subobject; use its root, %v", call, h, w.draft.Handle(w.draft.Object(index).Root))
	}
	return index, err
}

// announce has shards told, at the end of the tick, that something happened to an object.
func (w *World) announce(index uint32, what frame.Event) {
	w.entries.At(index).news |= what
	w.newsworthy.Add(index)
}
