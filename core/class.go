package core

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/rep"
)

// Settings are a class's rules. The zero value suits most: polled each tick, sent to all who are
// near if it has a position and to all if not, and every change sent while it fits.
type Settings struct {
	Name string // by which clients know the class; by default the Go type's

	Route     Route
	Cull      float32 // how near is near, in the position's unit; by default DefaultCull
	OwnerOnly bool    // nobody but an object's owner sees it

	Push     bool    // an object is polled only after Edit or Force
	PollRate float64 // polls a second; by default one each tick
	Dormant  bool    // objects start asleep

	Priority Priority // by default ByDistance(4, 1)
	PerTick  int      // a player is sent changes of at most this many objects a tick; 0 for no limit

	// Predicted lets an object's owner predict it. The owner is sent it at every tick, and each poll
	// writes the quantised values back to the game's struct, so that both sides step the same state.
	Predicted bool
	// Rewind is how far back Class.Rewind can go, up to MaxRewind. By default no past is kept.
	Rewind time.Duration
}

// DefaultCull is the cull distance of a class that sets none.
const DefaultCull = 150

// Class is the objects of one Go type in one world.
type Class[T any] struct {
	*class
	scratch T // so that Rewind's result does not escape to the heap
}

type class struct {
	world      *World
	settings   Settings
	shared     *frame.Class
	binding    *rep.Binding
	lossy      *rep.Binding
	beforePoll func(Handle, unsafe.Pointer)

	blocks        bitarray.Set
	roomy         bitarray.Set // those with a free row
	count, active int
	motion        classMotion
}

// Register makes a tagged struct a class of the world. It must be called before the first tick.
func Register[T any](w *World, s Settings) (*Class[T], error) {
	b, err := rep.Describe(reflect.TypeFor[T]())
	if err != nil {
		return nil, fmt.Errorf("class %w", err)
	}
	c, err := w.register(b, s)
	if err != nil {
		return nil, err
	}
	return &Class[T]{class: c}, nil
}

func (w *World) register(b *rep.Binding, s Settings) (*class, error) {
	b.Layout.Name, b.Layout.Predicted = cmp.Or(s.Name, b.Layout.Name), s.Predicted
	c, err := w.addClass(b, s)
	if err != nil {
		return nil, fmt.Errorf("class %s: %w", b.Layout.Name, err)
	}
	return c, nil
}

func (w *World) addClass(b *rep.Binding, s Settings) (*class, error) {
	l := b.Layout
	s.Cull = cmp.Or(s.Cull, DefaultCull)
	if s.Route == 0 {
		if s.Route = Always; l.Position != nil {
			s.Route = Near
		}
	}
	if err := cmp.Or(w.checkClass(l, s), checkRoute(s.Route, l), checkCull(s.Cull), checkPollRate(s.PollRate)); err != nil {
		return nil, err
	}
	const blockWords = 16 << 10
	c := &class{world: w, settings: s, binding: b, lossy: b.Lossy(), shared: &frame.Class{
		Number: len(w.classes), Layout: l, Rows: min(64, max(1, blockWords/max(l.Words, 1))),
		Priority: s.Priority, PerTick: s.PerTick,
	}}
	c.motion.init(l)
	w.classes, w.draft.Filters = append(w.classes, c), append(w.draft.Filters, nil)
	return c, nil
}

func (w *World) checkClass(l *rep.Layout, s Settings) error {
	switch {
	case w.frozen:
		return errors.New("classes must be registered before the first tick")
	case slices.ContainsFunc(w.classes, func(c *class) bool { return c.binding.Layout.Name == l.Name }):
		return errors.New("a class has this name already; set Settings.Name")
	case s.Rewind < 0 || s.Rewind > MaxRewind:
		return fmt.Errorf("its Rewind of %v is not from 0 to %v", s.Rewind, MaxRewind)
	case s.Predicted && s.PollRate != 0:
		return errors.New("a Predicted class cannot have a PollRate")
	case s.PerTick < 0:
		return fmt.Errorf("PerTick is %d, and cannot be negative", s.PerTick)
	default:
		return nil
	}
}
