package sim

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

// difference says how what a peer shows differs from the model's state, or returns "".
func difference(p *nodetest.Client, got, want state) string {
	got.Skin, want.Skin, want.Ref = 0, 0, p.Resolve(want.Ref.ID())
	if got.equal(&want) {
		return ""
	}
	g, w := reflect.ValueOf(got), reflect.ValueOf(want)
	for i := range g.NumField() {
		if a, b := g.Field(i).Interface(), w.Field(i).Interface(); !reflect.DeepEqual(a, b) {
			return fmt.Sprintf("%s is %.80s, not %.80s", g.Type().Field(i).Name, fmt.Sprint(a), fmt.Sprint(b))
		}
	}
	return "a field differs"
}

// checkTree holds a root and its subobjects to the model at the tick that the peer says they are of.
func (p *peer) checkTree(root *thing) {
	s := p.sim
	info, _ := p.Info(p.Resolve(root.handle.ID()))
	shot := s.at(info.Tick)
	if info.Tick < p.newest[root.handle.ID()] {
		s.fail(NeverTorn, "%s took %v back from tick %d to %d", p.name, root.handle, p.newest[root.handle.ID()], info.Tick)
	}
	if p.newest[root.handle.ID()] = info.Tick; !shot.sees(p.player, root, may) {
		s.fail(NeverLeaks, "%s was sent %v at tick %d", p.name, root.handle, info.Tick)
	}
	if text := p.treeDifference(root, shot); text != "" {
		broken := NeverTorn
		if p.leaks(root, shot) {
			broken = NeverLeaks
		}
		s.fail(broken, "%s, at tick %d: %s", p.name, info.Tick, text)
	}
	s.tally["checks"]++
}

func (p *peer) treeDifference(root *thing, shot *snapshot) string {
	info, _ := p.Info(p.Resolve(root.handle.ID()))
	parts, children := []*thing{root}, []schema.Handle(nil)
	for _, child := range shot.things[root].children {
		if shot.admits(p.player, child) {
			parts, children = append(parts, child), append(children, p.Resolve(child.handle.ID()))
		}
	}
	if !slices.Equal(info.Children, children) || info.Owned != shot.owns(p.player, root) || info.Static != root.static {
		return fmt.Sprintf("%v is %+v, and should have the subobjects %v", root.handle, info, children)
	}
	for _, t := range parts {
		got, made := p.get[t.class](p.Resolve(t.handle.ID()))
		if !made && p.fussy {
			continue
		}
		if text := difference(p.Client, got, shot.shown(p.player, t)); text != "" {
			return fmt.Sprintf("%v: %s", t.handle, text)
		}
	}
	return ""
}

// leaks reports whether a peer has a subobject or a field that is not for it.
func (p *peer) leaks(root *thing, shot *snapshot) bool {
	got, _ := p.get[root.class](p.Resolve(root.handle.ID()))
	return !shot.owns(p.player, root) && (got.Ammo != 0 || got.Secret != nil) ||
		slices.ContainsFunc(shot.things[root].children, func(child *thing) bool {
			return p.Has(p.Resolve(child.handle.ID())) && !shot.admits(p.player, child)
		})
}

// checkMirror makes sure that nothing changed without a hook, which is where changes are checked.
func (p *peer) checkMirror() {
	s := p.sim
	for _, seen := range p.sightings {
		t := seen.thing
		id := t.handle.ID()
		h := p.Resolve(id)
		if got, ok := p.get[t.class](h); !ok || !got.equal(&seen.state) {
			s.fail(NeverTorn, "%s: %v changed with no notice", p.name, t.handle)
		}
		if t.root != nil {
			continue
		}
		info, _ := p.Info(h)
		if p.checkWait(seen, info.Tick); info.Tick != p.newest[id] {
			p.checkTree(t)
		}
	}
	if len(s.dead) > 0 {
		t := s.dead[int(s.world.Tick())%len(s.dead)]
		_, ofWorld := p.get[t.class](t.handle)
		if _, found := p.get[t.class](p.Resolve(t.handle.ID())); ofWorld || found && p.sighted[t.handle.ID()] == nil {
			s.fail(NoStale, "%s found %v", p.name, t.handle)
		}
	}
}

func (p *peer) spawned(h schema.Handle, v state) {
	if p.sighted[h.ID()] != nil {
		p.sim.fail(Works, "%s was told twice of %v", p.name, h)
	}
	t := p.sim.byID[h.ID()]
	p.sighted[h.ID()] = &sighting{state: v, skin: v.Skin, thing: t}
	p.sightings = append(p.sightings, p.sighted[h.ID()])
	p.checkTree(t.top())
	if info, _ := p.Info(h); !p.fussy && v.Skin != p.sim.at(info.Tick).things[t].published.Skin {
		p.sim.fail(NeverTorn, "%s: the first-send field of %v is not of tick %d", p.name, h, info.Tick)
	}
}

func (p *peer) changed(h schema.Handle, v, old state) {
	switch seen := p.sighted[h.ID()]; {
	case seen == nil || !old.equal(&seen.state):
		p.sim.fail(Works, "%s was given a wrong old value of %v", p.name, h)
	case v.Skin != seen.skin:
		p.sim.fail(NeverTorn, "%s: the first-send field of %v changed", p.name, h)
	default:
		seen.state = v
	}
	p.checkTree(p.sim.byID[h.ID()].top())
}

func (p *peer) despawned(h schema.Handle, v state, why client.Departure) {
	t := p.sim.byID[h.ID()]
	if p.sighted[h.ID()] == nil || t.root == nil && why != client.OutOfScope && why != t.why {
		p.sim.fail(Works, "%s was wrongly told that %v is %v", p.name, h, why)
	}
	p.sightings = without(p.sightings, p.sighted[h.ID()])
	delete(p.sighted, h.ID())
	p.departed[h.ID()] = departure{why, v}
}

func (p *peer) resolved(holder state, target schema.Handle) {
	if p.sim.tally["reference resolved"]++; holder.Ref != target || !p.Has(target) {
		p.sim.fail(Works, "%s was wrongly told that %v arrived", p.name, target)
	}
}

func (p *peer) toldGone(static uint64) {
	shot := p.sim.at(p.Tick())
	for t, f := range shot.things {
		if f.marker && f.static == static && shot.sees(p.player, t, may) {
			p.sim.tally["told gone"]++
			return
		}
	}
	p.sim.fail(NeverLeaks, "%s was told that static object %d is gone", p.name, static)
}

// seenThroughout reports whether the peer had to have a thing at every tick of a span.
func (p *peer) seenThroughout(t *thing, from, to uint64) bool {
	for tick := from; tick <= to; tick++ {
		if !p.sim.at(tick).sees(p.player, t, must) {
			return false
		}
	}
	return true
}

// starved names a moving object that has stayed in scope since a tick and has not been sent. It holds
// to the bound those that the peer lacks, which no tick does.
func (p *peer) starved(since uint64, at time.Duration) string {
	if p.doomed {
		return ""
	}
	if p.player == nil || p.dropped {
		return "it has not joined"
	}
	for _, t := range p.sim.things {
		info, _ := p.Info(p.Resolve(t.handle.ID()))
		if t.moving && info.Tick < since && p.seenThroughout(t, max(since, p.joinedAt), p.sim.world.Tick()-1) {
			if !p.fussy && !t.top().slow {
				p.checkBound(t.top(), at)
			}
			return fmt.Sprintf("%v has not been sent since tick %d", t.handle, info.Tick)
		}
	}
	return ""
}

// divergence says how the peer has yet to catch up with a world that is still.
func (p *peer) divergence() string {
	if p.doomed {
		return "it has not been disconnected"
	}
	s := p.sim
	shot := s.at(s.world.Tick() - 1)
	for _, t := range slices.Concat(s.things, s.dead) {
		if text := p.lag(t, shot); text != "" {
			return text
		}
	}
	for _, marker := range s.markers {
		if _, gone := p.Static(marker.static); !gone && shot.sees(p.player, marker, must) {
			return fmt.Sprintf("it does not know that static object %d is gone", marker.static)
		}
	}
	for _, g := range s.groups {
		if g.level && g.IsOpen(p.player.Player) != (slices.Contains(p.levels, g) && agrees(p.player.Player)) {
			return fmt.Sprintf("its report of %s has had no effect", g.Name())
		}
	}
	return p.undelivered()
}

func (p *peer) lag(t *thing, shot *snapshot) string {
	id := t.handle.ID()
	_, has := p.Info(p.Resolve(id))
	switch {
	case has && (t.endedAt != 0 || !shot.sees(p.player, t, may)):
		return fmt.Sprintf("it still has %v", t.handle)
	case t.endedAt != 0:
		return p.unflushed(t)
	case !has && shot.sees(p.player, t, must):
		return fmt.Sprintf("it lacks %v", t.handle)
	case has && p.sighted[id] == nil && !p.unmade[id] && !p.unmade[t.top().handle.ID()]:
		return fmt.Sprintf("it has not made %v", t.handle)
	case has && difference(p.Client, t.class.narrow(t.now), *shot.things[t].published) != "" && t.now.Ref.IsZero():
		return fmt.Sprintf("%v has not been polled", t.handle)
	case has && t.root == nil:
		return p.treeDifference(t, shot)
	}
	return ""
}

// unflushed says how a peer that saw a flushed root to its end did not get its last state.
func (p *peer) unflushed(t *thing) string {
	if !t.flush || t.root != nil || p.fussy || p.sim.faults.stalls || p.joinedAt >= t.endedAt {
		return ""
	}
	shot := p.sim.at(t.endedAt)
	if !shot.sees(p.player, t, must) {
		return ""
	}
	last := p.departed[t.handle.ID()]
	if text := difference(p.Client, last.state, shot.shown(p.player, t)); text != "" || last.why != t.why {
		return fmt.Sprintf("flushed %v left as %q; %s", t.handle, last.why, text)
	}
	return ""
}
