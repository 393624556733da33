package node

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/replay"
	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/pool"
)

// The claims that make a token a spectator's.
const (
	SpectatorClaim = "spectator"      // true
	DelayClaim     = "spectatorDelay" // seconds
)

// Limits on spectators.
const (
	MaxDelay  = 5 * time.Minute
	MaxDelays = 4 // different ones at a node
)

// spectating reads a token's claims. Whatever is not clearly a player or a spectator is refused.
func spectating(claims Claims) (spectator bool, delay time.Duration, err error) {
	flag, flagged := claims.Game[SpectatorClaim]
	if flagged {
		if spectator, err = strconv.ParseBool(fmt.Sprint(flag)); err != nil {
			return false, 0, fmt.Errorf("the token's %s claim must be true or false", SpectatorClaim)
		}
	}
	value, delayed := claims.Game[DelayClaim]
	if !delayed {
		return spectator, 0, nil
	}
	seconds, err := strconv.ParseFloat(fmt.Sprint(value), 64)
	if err != nil || !spectator || !(seconds >= 0 && seconds <= MaxDelay.Seconds()) {
		return false, 0, fmt.Errorf("the token's %s claim must be from 0 to %v seconds, and goes with %s", DelayClaim, MaxDelay.Seconds(), SpectatorClaim)
	}
	return true, time.Duration(seconds * float64(time.Second)), nil
}

// gallery is the spectators who have one delay. They are the players of a node within the node, whose
// world is a delayed copy of what a recording would hold, so they cannot touch the match or see more.
type gallery struct {
	*stage
	feed  *feed
	delay time.Duration
	ticks pool.Queue[[]byte]
}

func (n *Node) admitSpectator(session *secure.Session, claims Claims, delay time.Duration) {
	if g, err := n.galleryFor(delay); err != nil {
		n.refuse(session, &Reason{Cause: wire.Refused, Text: err.Error()})
	} else {
		g.node.seat(session, claims)
	}
}

// galleryFor keeps empty galleries going while it can, so that one who comes back need not wait out the
// delay again.
func (n *Node) galleryFor(delay time.Duration) (*gallery, error) {
	if i := slices.IndexFunc(n.galleries, func(g *gallery) bool { return g.delay == delay }); i >= 0 {
		return n.galleries[i], nil
	}
	if len(n.galleries) < MaxDelays {
		return n.addGallery(delay)
	}
	i := slices.IndexFunc(n.galleries, func(g *gallery) bool { return g.err == nil && !g.node.connected() })
	if i < 0 {
		return nil, fmt.Errorf("the node has spectators with MaxDelays (%d) other delays", MaxDelays)
	}
	// What it shows may be too new for this delay, so it starts again from nothing.
	g := n.galleries[i]
	n.removeFeed(g.feed)
	g.feed, g.delay, g.ticks = n.addFeed(false), delay, pool.Queue[[]byte]{}
	g.replace(replay.NewState(&n.catalog, nil), 0)
	return g, nil
}

func (n *Node) addGallery(delay time.Duration) (*gallery, error) {
	config := n.config
	config.Keys, config.ResumeTime, config.CheckWrites = &n.keys, 0, false
	config.OwnerCPUs, config.ShardCPUs = nil, nil
	inner, err := newNode(config, n.host.Tick(), n.clock, n.now)
	if err != nil {
		return nil, err
	}
	inner.router, inner.tally, inner.inner = n.router, n.tally, true
	catalog, err := rep.ParseCatalog(n.catalogJSON)
	if err != nil {
		return nil, err
	}
	g := &gallery{delay: delay}
	if g.stage, err = newStage(inner, catalog, false); err != nil {
		return nil, err
	}
	inner.freeze()
	n.addShard(inner)
	g.feed, n.galleries = n.addFeed(false), append(n.galleries, g)
	return g, nil
}

// step takes the tick that the match has just published, and shows the one that has waited long enough.
func (g *gallery) step(tickRate int) {
	if g.err != nil {
		g.feed.frames.Sleep()
		g.node.beginClose(&Reason{Cause: Overloaded, Text: "spectating has stopped: " + g.err.Error()})
		g.note(g.node.Step())
		return
	}
	tick, err := g.feed.next()
	if g.note(err); tick != nil {
		queued := g.ticks.Push()
		*queued = append((*queued)[:0], tick...)
		for now := replay.TimeOf(tick); g.err == nil && g.ticks.Len() > 0 && now-replay.TimeOf(*g.ticks.At(0)) >= g.delay; g.ticks.Pop(1) {
			_, err = g.state.Apply(*g.ticks.At(0))
			g.note(err)
		}
	}
	g.follow(tickRate)
	g.note(g.node.Step())
}
