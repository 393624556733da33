package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

// peer is one connection, and what it has been seen to do.
type peer struct {
	*nodetest.Client
	sim      *sim
	name     string
	player   *player // once the node has admitted it
	joinedAt uint64
	doomed   bool // it has cause to be disconnected
	dropped  bool // it is cut off, and has yet to resume
	inputs   *client.Inputs[beat]
	fussy    bool // its factories put off and fail

	get       map[class]func(schema.Handle) (state, bool)
	sighted   map[uint64]*sighting // what the hooks have said that it has
	sightings []*sighting          // the same, in order
	newest    map[uint64]uint64    // by root: the newest tick that it ever showed
	unmade    map[uint64]bool      // objects whose factory last failed
	departed  map[uint64]departure
	levels    []*group

	expected, sent [2][]parcel // from the node and to it, by reliable channel
	unreliable     map[uint32]parcel

	outageEnd time.Duration
	allowance float64 // bytes that it may still be sent
	offered   int
	meteredAt time.Duration
	service   service
	heardAt   time.Duration // when it last could have got an ack through
}

type sighting struct {
	state
	skin  uint8
	thing *thing

	owedTick uint64 // of a move that it has not been sent, or zero
	owedAt   time.Duration
}

type departure struct {
	why   client.Departure
	state state
}

func (s *sim) connect() bool {
	if len(s.peers) >= s.size.peers {
		return false
	}
	s.serial++
	p := &peer{
		sim: s, name: fmt.Sprint("player ", s.serial), fussy: s.oneIn(4), meteredAt: s.match.Now(), allowance: burstBytes,
		service: service{leastRate: s.byteRate},
		get:     map[class]func(schema.Handle) (state, bool){}, sighted: map[uint64]*sighting{}, newest: map[uint64]uint64{},
		unmade: map[uint64]bool{}, departed: map[uint64]departure{}, unreliable: map[uint32]parcel{},
	}
	// A player can be taken over, but by one new connection at a time.
	if old := pick(s, s.players); old != nil && s.oneIn(2) && !old.peer.doomed && !old.peer.dropped {
		p.name, old.peer.doomed = old.Name, true
		s.tally["takeover"]++
	}
	var err error
	p.Client, err = s.match.Connect(p.name, s.link())
	s.must(err)
	for _, c := range s.classes {
		p.get[c] = c.mirror(p)
	}
	p.OnGone(p.toldGone)
	p.OnResume(func() { p.dropped = false })
	p.handleNotes()
	s.peers = append(s.peers, p)
	s.onConnect(p)
	return true
}

func (s *sim) disconnect() bool {
	p := pick(s, s.peers)
	if len(s.peers) < 2 || p.player == nil || p.doomed || p.dropped {
		return false
	}
	if p.doomed = true; s.oneIn(2) {
		s.must(s.match.Kick(p.player.Player, "by the simulator"))
	} else {
		s.must(p.Close())
	}
	return true
}

func (s *sim) greetPlayers() {
	attach := func(p *player) {
		if p.peer != nil && p.peer.dropped {
			p.peer.resumed()
			return
		}
		i := slices.IndexFunc(s.peers, func(peer *peer) bool { return peer.name == p.Name && peer.player == nil })
		if i < 0 { // its client gave up in the meantime
			p.peer = &peer{doomed: true}
			return
		}
		p.peer = s.peers[i]
		p.peer.player, p.peer.joinedAt = p, s.world.Tick()
	}
	s.match.OnJoin(func(joined *node.Player) {
		p := &player{Player: joined, rate: s.byteRate}
		joined.Data, s.players = p, append(s.players, p)
		attach(p)
		s.setViews(p)
	})
	s.match.OnRejoin(func(p *node.Player) { attach(p.Data.(*player)) })
	s.match.OnLeave(func(left *node.Player, reason *node.Reason) {
		p := left.Data.(*player)
		if s.players = without(s.players, p); !p.peer.doomed {
			s.fail(Works, "%s was dropped: %v", p.Name, reason)
		}
	})
	s.match.OnSpawnFailed(func(_ *node.Player, _ schema.Handle, text string) {
		if s.tally["factory failure reported"]++; text != errFactory.Error() {
			s.fail(Works, "a factory's failure arrived as %q", text)
		}
	})
}

func (s *sim) checkPeers() {
	s.peers = slices.DeleteFunc(s.peers, func(p *peer) bool {
		reason, ended := errors.AsType[*client.Reason](p.Err())
		// A handshake can run out of time on the worst links.
		if unlucky := ended && !p.Joined() && reason.Cause == client.TimedOut && p.Link.Loss > 0.25; unlucky {
			p.doomed = true
		}
		if ended && (!p.doomed || reason.Cause == client.Incompatible || reason.Cause == client.Overloaded) {
			s.fail(Works, "%s lost its connection: %v", p.name, reason)
		}
		return ended
	})
	for _, p := range s.peers {
		p.noteLink()
		p.checkMirror()
		p.checkRate()
	}
}

// burstBytes is a packet too many of each kind of traffic, and a handshake.
const burstBytes = 8 * 1200

// checkRate holds what a connection costs to its byte rate, however little it answers; and to the least rate
// once it has been silent for a while.
func (p *peer) checkRate() {
	now, rate := p.sim.match.Now(), float64(p.sim.byteRate)
	if !p.Mute || !p.Joined() {
		p.heardAt = now
	}
	// That is a second and two round trips after its last ack, which a narrow link or a stall can hold back.
	if worst := p.sim.faults.worst; now-p.heardAt > 3*time.Second+3*(worst.RoundTrip+worst.Jitter) && worst.ByteRate == 0 && !p.sim.faults.stalls && p.sim.pace == wild {
		rate = floorRate
		p.sim.tally["silent ticks"]++
	}
	p.allowance = min(p.allowance+rate*(now-p.meteredAt).Seconds(), rate/4+burstBytes) - float64(p.Offered-p.offered)
	if p.offered, p.meteredAt = p.Offered, now; p.allowance < 0 {
		p.sim.fail(Isolated, "%s was sent %.0f bytes more than its rate allows", p.name, -p.allowance)
	}
}

func (p *peer) reportLevel() {
	if g := pick(p.sim, p.sim.groups); g != nil && g.level {
		p.levels = toggled(p.levels, g)
		p.sim.must(p.SetLevelLoaded(g.Name(), slices.Contains(p.levels, g)))
	}
}

// create is the peer's factory.
func (p *peer) create(h schema.Handle) error {
	delete(p.unmade, h.ID())
	switch s := p.sim; {
	case !p.fussy:
	case s.oneIn(3):
		s.tally["factory put off"]++
		return client.ErrLater
	case s.oneIn(30):
		p.unmade[h.ID()] = true
		return errFactory
	}
	return nil
}
