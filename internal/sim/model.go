package sim

import (
	"maps"
	"math"
	"slices"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/schema"
)

// model is what the game has done, in the plainest terms.
type model struct {
	things   []*thing // that are alive
	byID     map[uint64]*thing
	flushed  []*thing // ended, and perhaps still to be sent
	dead     []*thing
	markers  map[uint64]*thing // by static id
	players  []*player
	groups   []*group
	filtered map[class]bool
	light    spotlight
	byteRate int
	history  map[uint64]*snapshot
}

// thing is an object. The slices in its facts are replaced, never changed, so snapshots share them.
type thing struct {
	facts
	now      state
	velocity schema.Vec3
	moving   bool
	slow     bool // it has a poll rate
	movedAt  uint64
	largest  int // more than the bytes of any record of it so far
}

type facts struct {
	handle    core.Handle
	class     class
	marker    bool // it stands for a static object of that class, which was destroyed
	static    uint64
	published *state
	mood      schema.Condition
	root      *thing // nil for a root
	children  []*thing
	parents   []*thing

	route                 core.Route
	cull                  float32
	owner                 *player
	ownerOnly, restricted bool
	allowed               []*player
	groups                []*group

	ruledAt uint64 // when any of those last changed
	endedAt uint64
	flush   bool
	why     client.Departure
}

func (t *thing) publish(tick uint64) {
	now := t.class.narrow(t.now)
	if t.published != nil && now.equal(t.published) {
		return
	}
	if t.published == nil || now.Pos != t.published.Pos {
		t.movedAt = tick
	}
	t.published, t.largest = new(now), max(t.largest, now.size())
}

func (t *thing) liveParents() []*thing {
	return slices.DeleteFunc(slices.Clone(t.parents), func(parent *thing) bool { return parent.endedAt != 0 })
}

func (t *thing) top() *thing {
	if t.root != nil {
		return t.root
	}
	return t
}

type player struct {
	*node.Player
	outlook
	beatAt uint64
	paused bool
	rate   int   // the least that it has been given
	peer   *peer // its newest connection
}

type outlook struct {
	views  []view
	open   []*group
	openAt uint64
	replay bool
}

type view struct {
	follows *thing
	at      schema.Vec3
	scale   float32
}

type group struct {
	*core.Group
	includes, level bool
}

// snapshot is the model at one tick.
type snapshot struct {
	tick     uint64
	things   map[*thing]*facts
	players  map[*player]outlook
	filtered map[class]bool
	light    spotlight
}

// at returns the model as of a published tick.
func (s *sim) at(tick uint64) *snapshot {
	if shot := s.history[tick]; shot != nil {
		return shot
	}
	if tick != s.world.Tick()-1 {
		s.fail(NeverTorn, "a client shows tick %d, which was never published", tick)
	}
	s.flushed = slices.DeleteFunc(s.flushed, func(t *thing) bool { return t.endedAt+longestStall < tick })
	for _, t := range s.things {
		t.parents = t.liveParents()
	}
	all := slices.Concat(s.things, s.flushed, slices.Collect(maps.Values(s.markers)))
	shot := &snapshot{tick, make(map[*thing]*facts, len(all)), map[*player]outlook{}, maps.Clone(s.filtered), s.light}
	copies := make([]facts, len(all))
	for i, t := range all {
		if t.endedAt == 0 && !t.marker && !t.top().slow {
			t.publish(tick)
		}
		copies[i], shot.things[t] = t.facts, &copies[i]
	}
	for _, p := range s.players {
		s.followLevels(p)
		shot.players[p] = p.outlook
	}
	s.history[tick] = shot
	return shot
}

// followLevels copies from the world which levels are open, since that waits on the network.
func (s *sim) followLevels(p *player) {
	for _, g := range s.groups {
		if g.level && g.IsOpen(p.Player) != slices.Contains(p.open, g) {
			p.open, p.openAt = toggled(p.open, g), max(p.openAt, s.world.Tick()-1)
		}
	}
}

// toggled returns a new list, without v if the list has it and with v if not.
func toggled[T comparable](list []T, v T) []T {
	if slices.Contains(list, v) {
		return without(list, v)
	}
	return append(slices.Clip(list), v)
}

func without[T comparable](list []T, v T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(other T) bool { return other == v })
}

// reach is a multiple of the cull distance. Hysteresis leaves what is between these to the node.
type reach float64

const (
	must reach = 0.9999
	may  reach = (1 + node.DefaultHysteresis) * 1.0001
)

// sees is the rule of scope, for a root or a subobject.
func (shot *snapshot) sees(p *player, t *thing, r reach) bool {
	f, present := shot.things[t]
	look, joined := shot.players[p]
	switch {
	case !present || !joined || r == must && f.endedAt != 0 && f.endedAt < shot.tick:
		return false
	case f.root != nil:
		return shot.sees(p, f.root, r) && slices.Contains(shot.things[f.root].children, t) && shot.admits(p, t)
	case f.route == core.Never || !shot.admits(p, t) || shot.filtered[f.class] && hides(p.ID(), f.published):
		return false
	}
	return f.route == core.Always ||
		f.route == core.Near && slices.ContainsFunc(look.views, func(v view) bool { return shot.near(v, f, r) }) ||
		shot.light.has(p.ID(), f.handle) ||
		slices.ContainsFunc(f.groups, func(g *group) bool { return g.includes && slices.Contains(look.open, g) }) ||
		slices.ContainsFunc(f.parents, func(parent *thing) bool { return shot.sees(p, parent, r) })
}

func (shot *snapshot) admits(p *player, t *thing) bool {
	f := shot.things[t]
	return (!f.ownerOnly || shot.owns(p, t)) && (!f.restricted || slices.Contains(f.allowed, p)) &&
		!slices.ContainsFunc(f.groups, func(g *group) bool { return !g.includes && !slices.Contains(shot.players[p].open, g) })
}

func (shot *snapshot) owns(p *player, t *thing) bool { return shot.things[t.top()].owner == p }

func (shot *snapshot) near(v view, f *facts, r reach) bool {
	eye, at := v.at, f.published.Pos
	if v.follows != nil {
		eye = shot.things[v.follows].published.Pos
	}
	distance := math.Hypot(math.Hypot(float64(at.X-eye.X), float64(at.Y-eye.Y)), float64(at.Z-eye.Z))
	return distance <= float64(f.cull*v.scale)*float64(r)
}

// shown returns the fields of a thing that a player is entitled to. The first-send field is left out.
func (shot *snapshot) shown(p *player, t *thing) state {
	return shot.shownTo(t, shot.owns(p, t), shot.players[p].replay)
}

func (shot *snapshot) shownTo(t *thing, owns, replay bool) state {
	f := shot.things[t]
	v := *f.published
	if v.Skin = 0; owns {
		v.Hint = 0
	} else {
		v.Ammo, v.Secret = 0, nil
	}
	if replay {
		v.Chat = ""
	} else {
		v.Debug = 0
	}
	if ![schema.Nobody + 1]bool{
		schema.Everyone: true, schema.Owner: owns, schema.Others: !owns, schema.Replay: replay, schema.Live: !replay,
	}[f.mood] {
		v.Mood = 0
	}
	return v
}
