package node

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/shard"
)

type (
	// Player is someone who is in the match.
	Player = core.Player
	// Reason is why a connection ended: a Cause, and a Text that may be empty. It is an error, and fit to print.
	Reason = wire.Reason
	// Cause is the kind of a Reason.
	Cause = wire.Cause
)

// The causes in a Reason.
const (
	Left         = wire.Left         // the client closed it
	TimedOut     = wire.TimedOut     // the client fell silent
	Kicked       = wire.Kicked       // by Kick
	Shutdown     = wire.Shutdown     // by Close
	Overloaded   = wire.Overloaded   // more was queued for it than a limit allows
	Incompatible = wire.Incompatible // the client's types do not fit, or it broke the protocol
)

// link is a connection, as the owner sees it.
type link struct {
	id     shard.Link
	worker *worker
	player *Player // nil if it was refused or replaced
	name   string  // of that player, whose own Name the game can change
	reason *Reason
	closed bool // its shard has been told to close it, or has

	inputs            *inputs
	secret, oldSecret string        // to resume with
	awayUntil         time.Duration // once it has timed out, if its player is kept
}

// shardFill is how many connections each shard in use has before another is woken.
const shardFill = 128

func (n *Node) pickShard() *worker {
	if i := slices.IndexFunc(n.workers, func(w *worker) bool { return w.links < shardFill }); i >= 0 && !n.spread {
		return n.workers[i]
	}
	return slices.MinFunc(n.workers, func(a, b *worker) int { return cmp.Compare(a.links, b.links) })
}

// admit takes a connection that has finished its handshake.
func (n *Node) admit(session *secure.Session, claims Claims) {
	switch spectator, delay, _ := spectating(claims); { // the gate has checked them
	case n.revoked(claims):
		n.refuse(session, &Reason{Cause: wire.Refused, Text: secure.ErrNoResume.Error()})
	case claims.ResumedWith == "" && n.turnsAway(claims.Player): // the drain began during its handshake
		n.refuse(session, &Reason{Cause: wire.Refused, Text: errDraining.Error()})
	case spectator && n.playback == nil && !n.closing:
		n.admitSpectator(session, claims, delay)
	default:
		n.seat(session, claims)
	}
}

// newLink routes a connection to a shard, and returns the order that is to hand it over, or nil if the
// shard has no room.
func (n *Node) newLink(session *secure.Session) (*link, *shard.Order) {
	w := n.pickShard()
	o := w.Orders.Take(n.config.MaxConnections + 1) // always leave room to close all
	if o == nil {
		n.tally.Add(perf.QueueFull, 1)
		return nil, nil
	}
	n.lastLink++
	l := &link{id: n.lastLink, worker: w}
	*o = shard.Order{Kind: shard.Adopt, Tick: n.host.Tick(), Link: l.id, Joiner: &shard.Joiner{Session: session, Catalog: &n.catalog}}
	n.links[l.id] = l
	w.links, w.used = w.links+1, true
	n.router.routes.Store(session.ID(), w)
	return l, o
}

func (n *Node) refuse(session *secure.Session, reason *Reason) {
	if l, o := n.newLink(session); o != nil {
		l.closed, o.Reason = true, reason
		l.worker.Orders.Send(o)
	}
}

// seat makes a connection a player's.
func (n *Node) seat(session *secure.Session, claims Claims) {
	p, _ := n.byName.Load(claims.Player)
	old := n.byPlayer[p]
	if old != nil && old.closed && !old.isAway() { // it was on its way out, and stays so
		n.dismiss(old, old.reason)
		old = nil
	}
	switch {
	case n.closing:
		n.refuse(session, n.closeReason)
		return
	case old == nil && len(n.byPlayer) >= n.config.MaxConnections:
		n.refuse(session, &Reason{Cause: wire.Refused, Text: full(n.config.MaxConnections)})
		return
	}
	l, o := n.newLink(session)
	if o == nil {
		return
	}
	hook := n.hooks.join
	if old != nil {
		n.closeLink(old, shard.Abort, &Reason{Cause: wire.Replaced})
		old.player, hook = nil, n.hooks.rejoin
		n.host.CloseLevels(p)
	} else {
		p = n.host.Join(claims.Player)
		n.byName.Store(claims.Player, p)
	}
	n.issueSecret(l, old, claims)
	p.Claims, l.player, l.name, n.byPlayer[p] = claims.Game, p, claims.Player, l
	o.Joiner.Player, o.Joiner.Seat = p.ID(), n.host.Seat(p)
	o.Data = append([]byte{byte(wire.WelcomeControl)}, mustMarshal(wire.Welcome{
		Player: claims.Player, Tick: n.host.Tick(), TickRate: n.config.TickRate, Catalog: n.catalogJSON,
		TimeoutMillis: n.config.Timeout.Milliseconds(), Resume: l.secret, ResumeMillis: n.config.ResumeTime.Milliseconds(),
	})...)
	if l.worker.Orders.Send(o); hook != nil {
		hook(p)
	}
	if claims.Player == n.guestName() {
		n.inviteGuest()
	}
}

// depart forgets a connection that its shard has finished with.
func (n *Node) depart(l *link, reason *Reason) {
	if delete(n.links, l.id); !n.keepAway(l, reason) {
		l.closed = true
		n.dismiss(l, reason)
	}
}

// dismiss takes a closed link's player, if it still has one, out of the match.
func (n *Node) dismiss(l *link, reason *Reason) {
	p := l.player
	if p == nil {
		return
	}
	if n.hooks.leave != nil {
		n.hooks.leave(p, reason)
	}
	l.player = nil
	n.revoke(l)
	delete(n.byPlayer, p)
	n.byName.Delete(l.name)
	n.host.Leave(p)
}

// Kick closes a player's connection, with a text for the player to read. What was sent reliably is
// delivered first, for up to 5 s; OnLeave runs after that.
func (n *Node) Kick(p *Player, text string) error {
	l, err := n.linkOf(p)
	if err == nil {
		n.closeLink(l, shard.Drain, &Reason{Cause: Kicked, Text: text})
	}
	return err
}

func (n *Node) linkOf(p *Player) (*link, error) {
	return n.byPlayer[p], n.host.CheckPlayer(p)
}

func (n *Node) closeLink(l *link, how shard.OrderKind, reason *Reason) {
	if l.isAway() { // its player is not waited for any longer
		l.reason = reason
	}
	if l.closed {
		return
	}
	l.closed, l.reason = true, reason
	o := l.worker.Orders.Take(0) // admit left room for it
	*o = shard.Order{Kind: how, Link: l.id, Reason: reason}
	l.worker.Orders.Send(o)
}

func (n *Node) sortedLinks() []*link {
	return slices.SortedFunc(maps.Values(n.links), func(a, b *link) int { return cmp.Compare(a.id, b.id) })
}

// heed acts on a client's control message.
func (n *Node) heed(l *link, data []byte) {
	n.decoder.Reader = wire.NewReader(data)
	kind, note := n.decoder.Control(), n.decoder.Note()
	switch {
	case n.decoder.Failed():
		n.reject(l)
	case kind == wire.LevelLoadedControl || kind == wire.LevelUnloadedControl:
		n.host.ReportLevel(l.player, note.Text, kind == wire.LevelLoadedControl)
	case kind == wire.SpawnFailedControl && n.hooks.spawnFailed != nil:
		n.hooks.spawnFailed(l.player, n.host.Resolve(note.Number), wire.Printable(note.Text))
	case n.hooks.control != nil:
		n.hooks.control(l.player, kind, note)
	}
}

func (n *Node) reject(l *link) {
	n.tally.Add(perf.Malformed, 1)
	n.closeLink(l, shard.Abort, &Reason{Cause: Incompatible, Text: "the client sent a malformed message"})
}
