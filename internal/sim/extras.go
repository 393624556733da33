package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

// These are inputs, resuming and spectators, among all else that goes on.

// beat is an input that says which tick it was made for.
type beat struct{ Tick uint64 }

func (s *sim) handleBeats() {
	s.must(node.HandleInput(s.match.Node, func(from *node.Player, in node.Input[beat]) {
		p, tick := from.Data.(*player), s.world.Tick()
		if p.beatAt == tick || in.Missing == 0 && in.Value.Tick != tick {
			s.fail(ExactlyOnce, "%s's input for tick %d came twice or at another tick", p.Name, in.Value.Tick)
		}
		p.beatAt = tick
		s.tally["inputs"]++
	}))
}

func (p *peer) startInputs() {
	if p.inputs == nil {
		var err error
		p.inputs, err = client.SendInputs(p.Client.Client, func() beat { return beat{p.inputs.Tick() + 1} })
		p.sim.must(err)
	}
}

// slowestLink is longer than a datagram can still be on its way when an outage begins.
const slowestLink = 3 * time.Second

// drop cuts a peer off for so long that it must resume.
func (p *peer) drop() {
	if s := p.sim; !p.doomed && !p.dropped && p.player != nil && s.oneIn(4) {
		p.dropped, p.Deaf, p.Mute, p.outageEnd = true, true, true, s.match.Now()+client.Timeout+slowestLink
	}
}

// resumed starts the peer's books again, since what was on its way is lost.
func (p *peer) resumed() {
	p.expected, p.sent, p.joinedAt, p.allowance = [2][]parcel{}, [2][]parcel{}, p.sim.world.Tick(), burstBytes
	p.sim.tally["resumed"]++
}

// spectator watches from a delay, through the same stream that a recording holds.
type spectator struct {
	*nodetest.Client
	get map[class]func(schema.Handle) (state, bool)
}

func (s *sim) spectate() bool {
	if s.spectator != nil {
		return false
	}
	join, err := s.match.Invite("spectator", map[string]any{node.SpectatorClaim: true, node.DelayClaim: s.random.IntN(2)})
	s.must(err)
	c, err := s.match.ConnectWith(join, nodetest.WiFi)
	s.must(err)
	s.spectator = &spectator{c, map[class]func(schema.Handle) (state, bool){}}
	for _, class := range s.classes {
		s.spectator.get[class] = class.watch(c.Client)
	}
	return true
}

// public is the rule for what a spectator sees.
func (t *thing) public() bool {
	open := !t.ownerOnly && !t.restricted && !slices.ContainsFunc(t.groups, func(g *group) bool { return !g.includes && !g.level })
	if t.root != nil {
		return open && t.root.public()
	}
	return open && t.route != core.Never && (t.route != core.Indirect || slices.ContainsFunc(t.parents, (*thing).public))
}

// divergence says how the spectator has yet to catch up with a world that is still.
func (w *spectator) divergence(s *sim) string {
	s.must(w.Err())
	shot := s.at(s.world.Tick() - 1)
	for _, t := range slices.Concat(s.things, s.dead) {
		got, has := w.get[t.class](w.Resolve(t.handle.ID()))
		if has != (t.endedAt == 0 && t.public()) {
			return fmt.Sprintf("it has %v: %v", t.handle, has)
		}
		if !has {
			continue
		}
		if text := difference(w.Client, got, shot.shownTo(t, false, false)); text != "" {
			return fmt.Sprintf("%v: %s", t.handle, text)
		}
	}
	return ""
}
