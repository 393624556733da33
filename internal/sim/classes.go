package sim

import (
	"errors"
	"slices"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/schema"
)

// class is a class of the world, whatever its Go type.
type class interface {
	settings() core.Settings
	// narrow returns what the Go type keeps of a state.
	narrow(state) state
	spawn(t *thing, root core.Handle) (core.Handle, error)
	write(t *thing)
	reattach(t *thing)
	has(core.Handle) bool
	setMood(core.Handle, schema.Condition)
	setFilter(on bool)
	watch(*client.Client) (get func(schema.Handle) (state, bool))
	mirror(p *peer) (get func(schema.Handle) (state, bool))
}

type typedClass[T any] struct {
	*core.Class[T]
	sim  *sim
	own  core.Settings
	from func(state) T
	to   func(T) state
}

const cull = 90

func (s *sim) registerClasses() {
	for _, settings := range []core.Settings{
		{Name: "Mover", Cull: cull, Predicted: true},
		{Name: "Pushed", Cull: 2 * cull, Push: true},
		{Name: "Slow", Cull: cull, PollRate: 7},
		{Name: "Loot", Cull: cull / 2, Dormant: true},
		{Name: "Score", Route: core.Always, PerTick: 2},
		{Name: "Private", Route: core.Always, OwnerOnly: true},
		{Name: "Gear", Route: core.Indirect, Cull: cull},
		{Name: "Lazy", Cull: cull, Priority: core.OwnerBoost(core.InCone(core.ByDistance(2, 0.5), core.Fixed(0.2)), 1)},
	} {
		register(s, settings, func(v state) state { return v }, func(v state) state { return v })
	}
	for _, settings := range []core.Settings{{Name: "Lean", Cull: cull}, {Name: "FarLean", Cull: 3 * cull}} {
		register(s, settings,
			func(v state) lean { return lean{v.Pos, v.Yaw, v.Health} },
			func(v lean) state { return state{Pos: v.Pos, Yaw: v.Yaw, Health: v.Health} })
	}
	s.filtered = map[class]bool{}
}

func register[T any](s *sim, settings core.Settings, from func(state) T, to func(T) state) {
	registered, err := core.Register[T](s.world, settings)
	s.must(err)
	// The model does not know whose turn it is; it only learns when a slow object is polled.
	registered.BeforePoll(func(h core.Handle, _ *T) { s.byID[h.ID()].publish(s.world.Tick()) })
	if settings.Route == 0 {
		settings.Route = core.Near
	}
	if settings.Cull == 0 {
		settings.Cull = core.DefaultCull
	}
	s.classes = append(s.classes, &typedClass[T]{registered, s, settings, from, to})
}

func (c *typedClass[T]) settings() core.Settings { return c.own }
func (c *typedClass[T]) narrow(v state) state    { return c.to(c.from(v)) }
func (c *typedClass[T]) has(h core.Handle) bool  { return c.Get(h) != nil }

// value returns a thing's state, off its steps by less than half of one.
func (c *typedClass[T]) value(t *thing) *T {
	v := t.now
	v.Pos.X += 0.1
	v.Yaw -= 0.5 + 360
	return new(c.from(v))
}

func (c *typedClass[T]) spawn(t *thing, root core.Handle) (core.Handle, error) {
	switch {
	case !root.IsZero():
		return c.SpawnIn(root, c.value(t))
	case t.static != 0:
		return c.SpawnStatic(t.static, c.value(t))
	default:
		return c.Spawn(c.value(t))
	}
}

func (c *typedClass[T]) write(t *thing) { *c.Edit(t.handle) = *c.value(t) }

func (c *typedClass[T]) reattach(t *thing) {
	old, err := c.Detach(t.handle)
	c.sim.must(err)
	*old = *new(T) // back in a pool, it must no longer matter
	c.sim.must(c.Attach(t.handle, c.value(t)))
}

func (c *typedClass[T]) setMood(h core.Handle, when schema.Condition) {
	if _, hasMood := any(c.Class).(*core.Class[state]); hasMood {
		c.sim.must(c.SetCondition(h, "Mood", when))
	}
}

// stealth is a custom filter.
type stealth[T any] struct{ class *typedClass[T] }

func hides(player core.PlayerID, v *state) bool { return (int(player)+int(v.Health))%3 == 0 }

func (f stealth[T]) Hide(from core.Onlooker, batch []core.Candidate) {
	for i := range batch {
		var v T
		batch[i].Hidden = !f.class.Peek(from, batch[i].Object, &v) || hides(from.Player, new(f.class.to(v)))
	}
}

func (c *typedClass[T]) setFilter(on bool) {
	if on {
		c.SetFilter(stealth[T]{c})
	} else {
		c.SetFilter(nil)
	}
}

// spotlight is a custom node.
type spotlight map[core.PlayerID][]core.Handle

func (n spotlight) Gather(from core.Onlooker, into []core.Handle) []core.Handle {
	return append(into, n[from.Player]...)
}

func (n spotlight) has(player core.PlayerID, h core.Handle) bool {
	return slices.Contains(n[player], h)
}

var errFactory = errors.New("no such asset")

func (c *typedClass[T]) mirror(p *peer) func(schema.Handle) (state, bool) {
	return c.hook(p.Client.Client, client.Hooks[T]{
		Create:  func(h schema.Handle, v *T) (*T, error) { return v, p.create(h) },
		Spawn:   func(h schema.Handle, v *T) { p.spawned(h, c.to(*v)) },
		Change:  func(h schema.Handle, v, old *T, _ client.Fields) { p.changed(h, c.to(*v), c.to(*old)) },
		Despawn: func(h schema.Handle, v *T, why client.Departure) { p.despawned(h, c.to(*v), why) },
		Resolve: func(_ schema.Handle, v *T, target schema.Handle) { p.resolved(c.to(*v), target) },
	})
}

func (c *typedClass[T]) watch(on *client.Client) func(schema.Handle) (state, bool) {
	return c.hook(on, client.Hooks[T]{Interpolate: true})
}

func (c *typedClass[T]) hook(on *client.Client, hooks client.Hooks[T]) func(schema.Handle) (state, bool) {
	hooks.Name = c.own.Name
	mirrored, err := client.Mirror(on, hooks)
	c.sim.must(err)
	return func(h schema.Handle) (state, bool) {
		if v := mirrored.Get(h); v != nil {
			return c.to(*v), true
		}
		return state{}, false
	}
}
