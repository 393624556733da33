package sim

import (
	"errors"
	"slices"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

// move is something that the game can do. Each does it to the world and to the model.
type move struct {
	name   string
	weight int
	play   func(*sim) (done bool)
}

var allMoves = []move{
	{"change", 60, onThing((*sim).change)},
	{"spawn", 10, (*sim).spawn},
	{"end", 8, onThing((*sim).end)},
	{"start or stop", 8, onThing(func(_ *sim, t *thing) { t.moving = !t.moving })},
	{"subobject", 8, onRoot(func(s *sim, t *thing) { s.add(t) })},
	{"private subobject", 4, onRoot((*sim).swapPrivatePart)},
	{"huge object", 1, onThing((*sim).inflate)},
	{"detach and attach", 2, onThing(func(_ *sim, t *thing) { t.class.reattach(t) })},
	{"sleep", 3, onRoot(func(s *sim, t *thing) { s.must(s.world.Sleep(t.handle)) })},
	{"wake", 3, onRoot(func(s *sim, t *thing) { s.must(s.world.Wake(t.handle)) })},
	{"force", 3, onThing(func(s *sim, t *thing) { s.must(s.world.Force(t.handle)) })},
	{"poll rate", 2, onRoot((*sim).setPollRate)},
	{"tick rate", 1, func(s *sim) bool { s.must(s.match.SetTickRate(pick(s, []int{20, 30, 60}))); return true }},
	{"switch", 4, onThing((*sim).switchMood)},
	{"owner", 8, onRoot((*sim).setOwner)},
	{"route", 2, onRoot((*sim).setRoute)},
	{"cull", 2, onRoot((*sim).setCull)},
	{"owner only", 2, onThing((*sim).setOwnerOnly)},
	{"restrict", 2, onThing((*sim).restrict)},
	{"dependent", 8, onRoot((*sim).tie)},
	{"group", 2, (*sim).addOrDeleteGroup},
	{"membership", 6, onThing((*sim).toggleMember)},
	{"open or close", 5, onPlayer((*sim).toggleOpen)},
	{"custom filter", 1, (*sim).toggleFilter},
	{"custom node", 2, onPlayer((*sim).moveSpotlight)},
	{"views", 3, onPlayer((*sim).setViews)},
	{"pause", 1, onPlayer(func(s *sim, p *player) { p.paused = s.oneIn(3); s.must(p.SetPaused(p.paused)) })},
	{"replay", 1, onPlayer(func(s *sim, p *player) { p.replay = !p.replay; s.must(p.SetReplay(p.replay)) })},
	{"byte rate", 1, onPlayer((*sim).setByteRate)},
	{"message", 20, onPlayer((*sim).send)},
	{"client message", 8, onPeer((*peer).send)},
	{"level report", 3, onPeer((*peer).reportLevel)},
	{"join", 1, (*sim).connect},
	{"leave", 1, (*sim).disconnect},
	{"start inputs", 2, onPeer((*peer).startInputs)},
	{"drop", 1, onPeer((*peer).drop)},
	{"spectator", 1, (*sim).spectate},
	{"stale handle", 3, (*sim).useStale},
}

func on[T any](from func(*sim) []*T, do func(*sim, *T)) func(*sim) bool {
	return func(s *sim) bool {
		v := pick(s, from(s))
		if v != nil {
			do(s, v)
		}
		return v != nil
	}
}

func onThing(do func(*sim, *thing)) func(*sim) bool {
	return on(func(s *sim) []*thing { return s.things }, do)
}

func onRoot(do func(*sim, *thing)) func(*sim) bool {
	return onThing(func(s *sim, t *thing) { do(s, t.top()) })
}

func onPlayer(do func(*sim, *player)) func(*sim) bool {
	return on(func(s *sim) []*player { return s.players }, do)
}

func onPeer(do func(*peer)) func(*sim) bool {
	return on(func(s *sim) []*peer { return s.peers }, func(_ *sim, p *peer) {
		if p.Joined() && p.Err() == nil && !p.Resuming() {
			do(p)
		}
	})
}

// pickMoves leaves some moves and classes out, since a fault in one can be hidden by another.
func (s *sim) pickMoves() {
	all := s.oneIn(3)
	for _, m := range allMoves {
		if all || s.oneIn(2) {
			s.moves = append(s.moves, slices.Repeat([]move{m}, m.weight*(1+s.random.IntN(3)))...)
		}
	}
	// With few classes, each fills whole blocks and words.
	if s.spawned = s.classes; s.oneIn(3) {
		s.spawned = []class{pick(s, s.classes), pick(s, s.classes)}
	}
	s.restless = s.oneIn(2)
	s.byID, s.markers = map[uint64]*thing{}, map[uint64]*thing{}
}

func (s *sim) play() {
	for _, t := range s.things {
		if t.moving && s.pace != still {
			s.glide(t)
			t.class.write(t)
		}
	}
	for n := s.random.IntN(8); n > 0 && s.pace == wild && len(s.moves) > 0; n-- {
		if m := pick(s, s.moves); m.play(s) {
			s.tally[m.name]++
		}
	}
}

func (s *sim) change(t *thing) {
	s.mutate(&t.now)
	t.class.write(t)
}

func (s *sim) inflate(t *thing) {
	if s.oneIn(2) {
		t.now.Blob = s.bytes(1 << (10 + s.random.IntN(6)))
	} else {
		t.now.Secret = s.bytes(1 << (10 + s.random.IntN(5)))
	}
	t.class.write(t)
}

func (s *sim) spawn() bool {
	s.add(nil)
	return true
}

func (s *sim) add(root *thing) *thing {
	if len(s.things) >= s.size.things {
		return nil
	}
	class := pick(s, s.spawned)
	settings := class.settings()
	t := &thing{now: state{Pos: s.anywhere()}, moving: s.oneIn(2) && root == nil || s.oneIn(10), slow: settings.PollRate != 0, facts: facts{
		class: class, root: root, mood: schema.Nobody, route: settings.Route, cull: settings.Cull, ownerOnly: settings.OwnerOnly,
	}}
	for range s.random.IntN(6) {
		s.mutate(&t.now)
	}
	var parent core.Handle
	if id := 1 + s.random.Uint64N(12); root != nil {
		parent, root.children = root.handle, append(slices.Clip(root.children), t)
	} else if s.oneIn(4) && !slices.ContainsFunc(s.things, func(t *thing) bool { return t.static == id }) {
		t.static = id
		delete(s.markers, id)
	}
	var err error
	t.handle, err = class.spawn(t, parent)
	s.must(err)
	t.publish(s.world.Tick())
	s.things, s.byID[t.handle.ID()] = append(s.things, t), t
	return t
}

func (s *sim) end(t *thing) {
	endings := []struct {
		call  func(core.Handle) error
		flush bool
		why   client.Departure
	}{
		{s.world.Destroy, false, client.Destroyed},
		{s.world.FlushAndDestroy, true, client.Destroyed},
		{s.world.TearOff, true, client.TornOff},
		{s.world.Stop, false, client.OutOfScope},
	}
	ending := pick(s, endings)
	if t.root != nil {
		ending, t.root.children = endings[0], without(t.root.children, t)
	}
	s.must(ending.call(t.handle))
	s.tally["ended "+ending.why.String()]++
	for _, part := range append(slices.Clip(t.children), t) {
		part.publish(s.world.Tick())
		part.endedAt, part.flush, part.why = s.world.Tick(), ending.flush, ending.why
		if s.things, s.dead = without(s.things, part), append(s.dead, part); ending.flush {
			s.flushed = append(s.flushed, part)
		}
	}
	for _, p := range s.players {
		p.views = slices.Clone(p.views)
		for i, v := range p.views {
			if v.follows == t {
				p.views[i] = view{at: t.now.Pos, scale: v.scale}
			}
		}
	}
	if t.static != 0 && ending.why != client.OutOfScope {
		marker := &thing{facts: t.facts}
		marker.handle, marker.marker, marker.children, marker.parents, marker.endedAt = core.Handle{}, true, nil, nil, 0
		s.markers[t.static] = marker
	}
}

func (s *sim) setPollRate(t *thing) {
	rate := pick(s, []float64{0, 0, 2, 10})
	t.slow = rate != 0
	s.must(s.world.SetPollRate(t.handle, rate))
}

func (s *sim) switchMood(t *thing) {
	t.mood = schema.Condition(s.random.IntN(int(schema.Nobody) + 1))
	t.class.setMood(t.handle, t.mood)
}

func (s *sim) setByteRate(p *player) {
	p.rate = 12 << 10
	s.must(p.SetByteRate(pick(s, []int{0, p.rate, s.byteRate})))
}

func (s *sim) useStale() bool {
	t := pick(s, s.dead)
	if t == nil {
		return false
	}
	h := t.handle
	for _, err := range []error{s.world.Destroy(h), s.world.SetOwner(h, nil), s.world.Force(h), s.notes[0](nil, h, false, note{})} {
		if !errors.Is(err, core.ErrStale) {
			s.fail(NoStale, "a call with %v, which is gone, gave %v", h, err)
		}
	}
	// Another world's first object has the same id and index as this world's.
	if foreign := s.elsewhere(); s.world.Alive(foreign) || !errors.Is(s.world.Destroy(foreign), core.ErrStale) {
		s.fail(NoStale, "%v of another world was found", foreign)
	}
	if s.world.Alive(h) || t.class.has(h) || t.static != 0 && s.world.Static(t.static) == h {
		s.fail(NoStale, "%v is gone, and was found", h)
	}
	return true
}

// elsewhere returns an object of a second world in the process.
func (s *sim) elsewhere() core.Handle {
	if s.foreign.IsZero() {
		other, err := nodetest.New(nodetest.Config{})
		s.must(err)
		class, err := core.Register[state](other.World(), core.Settings{})
		s.must(err)
		s.foreign, err = class.Spawn(&state{})
		s.must(err)
	}
	return s.foreign
}
