package sim

import (
	"errors"
	"slices"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
)

// inspect asks why some things are or are not sent, and has the players' mirrors checked. It draws on luck of its
// own, so that a run with it can be compared with one without.
func (s *sim) inspect() {
	if s.curiosity == nil || len(s.players) == 0 {
		return
	}
	p := s.players[s.curiosity.IntN(len(s.players))]
	var err error
	if s.checksums && s.curiosity.IntN(8) == 0 {
		err = s.match.SetChecksums(p.Player, s.curiosity.IntN(8) > 0)
	}
	for i := 0; i < 8 && err == nil; i++ {
		from := s.things
		if i == 0 {
			from = s.dead
		}
		if len(from) > 0 {
			t := from[s.curiosity.IntN(len(from))]
			err = s.match.Explain(p.Player, t.handle, func(e node.Explanation, err error) {
				if err == nil {
					s.checkExplanation(p, t, e)
				}
			})
		}
	}
	if !errors.Is(err, node.ErrNotConnected) && !errors.Is(err, core.ErrLimit) {
		s.must(err)
	}
}

func (s *sim) checkExplanation(p *player, t *thing, e node.Explanation) {
	shot := s.at(e.Tick)
	if _, joined := shot.players[p]; !joined {
		return
	}
	if s.tally["explained: "+e.Why.String()]++; e.InScope != e.Why.InScope() || !shot.bearsOut(p, t, e) {
		s.fail(Works, "the model does not bear out that\n%v", e)
	}
	s.tally["explained: "+e.Progress.String()]++
	if !e.InScope || p.peer.doomed || p.peer.dropped || p.peer.joinedAt > e.Tick {
		return
	}
	// The client has gone on since, so it may be ahead, or have lost the object; but never behind.
	if info, has := p.peer.Info(p.peer.Resolve(t.top().handle.ID())); e.Acknowledged > e.Sent || e.Sent > e.Tick || has && info.Tick < e.Acknowledged {
		s.fail(Works, "the client has tick %d, which does not bear out that\n%v", info.Tick, e)
	}
}

// bearsOut reports whether an explanation's verdict, and the reason that it gives, are true of the model.
func (shot *snapshot) bearsOut(p *player, t *thing, e node.Explanation) bool {
	f, look := shot.things[t], shot.players[p]
	if gone := f == nil || f.endedAt != 0; gone || e.Why == node.Gone {
		return gone && e.Why == node.Gone
	}
	if e.InScope && !shot.sees(p, t, may) || !e.InScope && shot.sees(p, t, must) {
		return false
	}
	if e.ByRoot {
		t, f = f.root, shot.things[f.root]
	}
	near := func(r reach) bool {
		return f.route == core.Near && slices.ContainsFunc(look.views, func(v view) bool { return shot.near(v, f, r) })
	}
	inGroup := func(includes bool) bool {
		return slices.ContainsFunc(f.groups, func(g *group) bool {
			return g.Name() == e.Group && g.includes == includes && slices.Contains(look.open, g) == includes
		})
	}
	switch e.Why {
	case node.NeverRouted:
		return f.route == core.Never
	case node.OwnerOnly:
		return f.ownerOnly && !shot.owns(p, t)
	case node.Restricted:
		return f.restricted && !slices.Contains(f.allowed, p)
	case node.Excluded:
		return inGroup(false)
	case node.TooFar:
		return f.route == core.Near && !near(must) && shot.admits(p, t)
	case node.Unclaimed:
		return f.route == core.Indirect && shot.admits(p, t)
	case node.Filtered:
		return shot.filtered[f.class] && hides(p.ID(), f.published)
	case node.Near:
		return near(2 - must)
	case node.Lingering:
		return near(may) && !near(must)
	case node.AlwaysRouted:
		return f.route == core.Always
	case node.Included:
		return inGroup(true)
	case node.WithParent:
		return slices.ContainsFunc(f.parents, func(parent *thing) bool { return parent.handle.ID() == e.Parent && shot.sees(p, parent, may) })
	default:
		return shot.light.has(p.ID(), f.handle)
	}
}
