package sim

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/schema"
)

// These are the moves that change who sees what.

// rule makes a call that changes who may see a thing.
func (s *sim) rule(t *thing, err error) {
	s.must(err)
	t.ruledAt = s.world.Tick()
}

func (s *sim) setOwner(t *thing) {
	if t.owner = pick(s, s.players); t.owner == nil || s.oneIn(6) {
		t.owner = nil
		s.rule(t, s.world.SetOwner(t.handle, nil))
		return
	}
	s.rule(t, s.world.SetOwner(t.handle, t.owner.Player))
}

func (s *sim) setRoute(t *thing) {
	t.route = pick(s, []core.Route{core.Near, core.Near, core.Always, core.Indirect, core.Never})
	s.rule(t, s.world.SetRoute(t.handle, t.route))
}

func (s *sim) setCull(t *thing) {
	t.cull = 5 + float32(300*s.random.Float32()) // converted, so that no CPU fuses it
	s.must(s.world.SetCull(t.handle, t.cull))
}

func (s *sim) setOwnerOnly(t *thing) {
	t.ownerOnly = s.oneIn(2)
	s.rule(t, s.world.SetOwnerOnly(t.handle, t.ownerOnly))
}

func (s *sim) restrict(t *thing) {
	if s.oneIn(2) {
		s.allowSome(t)
		return
	}
	t.allowed, t.restricted = nil, false
	s.rule(t, s.world.Unrestrict(t.handle))
}

// swapPrivatePart ends a subobject that only some players have, or adds one. Either way the players who
// see its root need different records of it.
func (s *sim) swapPrivatePart(root *thing) {
	if i := slices.IndexFunc(root.children, func(t *thing) bool { return t.restricted }); i >= 0 {
		s.end(root.children[i])
	} else if t := s.add(root); t != nil {
		s.allowSome(t)
	}
}

func (s *sim) allowSome(t *thing) {
	t.allowed, t.restricted = nil, true
	var to []*core.Player
	for _, p := range s.players {
		if s.oneIn(2) {
			t.allowed, to = append(t.allowed, p), append(to, p.Player)
		}
	}
	s.rule(t, s.world.Restrict(t.handle, to...))
}

func (t *thing) dependsOn(other *thing) bool {
	return t == other || slices.ContainsFunc(t.liveParents(), func(parent *thing) bool { return parent.dependsOn(other) })
}

func (s *sim) tie(t *thing) {
	if old := pick(s, t.liveParents()); old != nil && s.oneIn(2) {
		t.parents = without(t.parents, old)
		s.rule(t, s.world.RemoveDependent(old.handle, t.handle))
		return
	}
	parent := pick(s, s.things).top()
	err := s.world.AddDependent(parent.handle, t.handle, core.Order(s.random.IntN(4)))
	if !parent.dependsOn(t) {
		t.parents = append(without(t.parents, parent), parent)
		s.rule(t, err)
	} else if !errors.Is(err, core.ErrCycle) {
		s.fail(Works, "a cycle gave %v", err)
	}
}

// agrees is the game's word on whether a player may have a level.
func agrees(p *core.Player) bool { return p.ID()%4 != 0 }

func (s *sim) addOrDeleteGroup() bool {
	if g := pick(s, s.groups); len(s.groups) > 5 {
		s.must(g.Delete())
		s.groups = without(s.groups, g)
		for _, t := range slices.Concat(s.things, slices.Collect(maps.Values(s.markers))) {
			if slices.Contains(t.groups, g) {
				t.groups, t.ruledAt = without(t.groups, g), s.world.Tick()
			}
		}
		for _, p := range s.players {
			p.openAt = s.world.Tick() + longestStall // it closes once every shard has seen this tick
		}
		return true
	}
	s.serial++
	var err error
	g, name := &group{}, fmt.Sprint("group ", s.serial)
	switch s.random.IntN(3) {
	case 0:
		g.Group, err = s.world.NewExclusionGroup(name)
	case 1:
		g.Group, err = s.world.NewInclusionGroup(name)
		g.includes = true
	default:
		g.Group, err = s.world.NewLevel(name, agrees)
		g.level = true
	}
	s.must(err)
	s.groups = append(s.groups, g)
	return true
}

func (s *sim) toggleMember(t *thing) {
	g := pick(s, s.groups)
	if g == nil || g.includes && t.root != nil {
		return
	}
	if t.groups = toggled(t.groups, g); slices.Contains(t.groups, g) {
		s.rule(t, g.Add(t.handle))
	} else {
		s.rule(t, g.Remove(t.handle))
	}
}

func (s *sim) toggleOpen(p *player) {
	g := pick(s, s.groups)
	if g == nil || g.level {
		return
	}
	if p.open, p.openAt = toggled(p.open, g), max(p.openAt, s.world.Tick()); slices.Contains(p.open, g) {
		s.must(g.Open(p.Player))
	} else {
		s.must(g.Close(p.Player))
	}
}

func (s *sim) toggleFilter() bool {
	c := pick(s, s.classes)
	s.filtered[c] = !s.filtered[c]
	c.setFilter(s.filtered[c])
	for _, t := range s.things {
		if t.class == c {
			t.ruledAt = s.world.Tick()
		}
	}
	return true
}

func (s *sim) moveSpotlight(p *player) {
	if s.oneIn(6) {
		s.light = nil
		s.world.SetNode("spotlight", nil)
		return
	}
	light := spotlight{}
	maps.Copy(light, s.light)
	light[p.ID()] = without([]core.Handle{s.anyHandle(), s.anyHandle(), s.anyHandle()}, core.Handle{})
	s.light = light
	s.world.SetNode("spotlight", light)
}

func (s *sim) setViews(p *player) {
	var views []core.View
	p.views = nil
	for range pick(s, []int{0, 1, 1, 1, 1, 2, 3}) {
		v := core.View{At: s.anywhere(), Range: pick(s, []float32{1, 1, 0.5, 2.5})}
		own := view{at: v.At, scale: v.Range}
		if t := pick(s, s.things); t != nil && !s.oneIn(3) {
			own.follows, v.Follow = t.top(), t.top().handle
		}
		if s.oneIn(2) {
			v.Direction, v.Cone = schema.Vec3{X: 1}, 2
		}
		views, p.views = append(views, v), append(p.views, own)
	}
	s.must(p.SetViews(views...))
}
