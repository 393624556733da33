package node

import (
	"cmp"
	"maps"
	"slices"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/shard"
)

type (
	// Player is someone who is in the match.
	Player = core.Player
	// Reason is why a connection ended. It is an error, and fit to print.
	Reason = wire.Reason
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
	closed bool // its shard has been told to close it
}

// shardFill is how many connections each shard in use has before another is woken.
const shardFill = 128

func (n *Node) pickShard() *worker {
	if i := slices.IndexFunc(n.workers, func(w *worker) bool { return w.links < shardFill }); i >= 0 && !n.spread {
		return n.workers[i]
	}
	return slices.MinFunc(n.workers, func(a, b *worker) int { return cmp.Compare(a.links, b.links) })
}

// admit gives a shard a connection that has finished its handshake.
func (n *Node) admit(session *secure.Session, claims Claims) {
	w := n.pickShard()
	o := w.Orders.Take(n.config.MaxConnections + 1) // always leave room to close all
	if o == nil {
		n.tally.Add(perf.QueueFull, 1)
		return
	}
	n.lastLink++
	l, joiner := &link{id: n.lastLink, worker: w}, &shard.Joiner{Session: session, Catalog: &n.catalog}
	*o = shard.Order{Kind: shard.Adopt, Tick: n.host.Tick(), Link: l.id, Joiner: joiner}
	n.links[l.id] = l
	w.links++
	n.router.routes.Store(session.ID(), w)

	p, present := n.byName.Load(claims.Player)
	switch {
	case n.closing:
		o.Reason = &Reason{Cause: Shutdown}
	case present && n.byPlayer[p].closed:
		n.dismiss(n.byPlayer[p], n.byPlayer[p].reason) // it was on its way out, and stays so
		p, present = nil, false
	case !present && len(n.byPlayer) >= n.config.MaxConnections:
		o.Reason = &Reason{Cause: wire.Refused, Text: full(n.config.MaxConnections)}
	}
	if l.closed = o.Reason != nil; l.closed {
		w.Orders.Send(o)
		return
	}
	hook := n.hooks.join
	if present {
		old := n.byPlayer[p]
		n.closeLink(old, shard.Abort, &Reason{Cause: wire.Replaced})
		old.player, hook = nil, n.hooks.rejoin
		n.host.CloseLevels(p)
	} else {
		p = n.host.Join(claims.Player)
		n.byName.Store(claims.Player, p)
	}
	p.Claims, l.player, l.name, n.byPlayer[p] = claims.Game, p, claims.Player, l
	joiner.Player, joiner.Seat = p.ID(), n.host.Seat(p)
	o.Data = append([]byte{byte(wire.WelcomeControl)}, mustMarshal(wire.Welcome{
		Player: claims.Player, Tick: n.host.Tick(), TickRate: n.config.TickRate, Catalog: n.catalogJSON,
	})...)
	w.Orders.Send(o)
	if hook != nil {
		hook(p)
	}
	if claims.Player == n.guestName() {
		n.inviteGuest()
	}
}

// depart forgets a connection that its shard has finished with.
func (n *Node) depart(l *link, reason *Reason) {
	delete(n.links, l.id)
	l.closed = true
	n.dismiss(l, reason)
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
	}
}

func (n *Node) reject(l *link) {
	n.tally.Add(perf.Malformed, 1)
	n.closeLink(l, shard.Abort, &Reason{Cause: Incompatible, Text: "the client sent a malformed message"})
}
