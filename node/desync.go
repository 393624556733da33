package node

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/repnode/repnode/shard"
)

// Desync is an object that a client's mirror had wrong.
type Desync struct {
	Player string `json:"player"`
	Object uint64 `json:"object"` // a root, which stands for its subobjects too
	Class  string `json:"class"`
	Tick   uint64 `json:"tick"` // the first at which it was found so
}

func (d Desync) String() string {
	return fmt.Sprintf("at tick %d, the client of %q had object %d of class %q other than it was sent", d.Tick, d.Player, d.Object, d.Class)
}

// keptDesyncs is how many Desyncs returns.
const keptDesyncs = 64

// SetChecksums switches the checking of a player's mirror on or off, until its connection ends. Each tick the client
// is asked for the checksums of up to 64 more of its objects. One that does not know how is none the worse.
func (n *Node) SetChecksums(p *Player, on bool) error {
	l, err := n.liveLink(p)
	if err != nil {
		return err
	}
	order := shard.Order{Kind: shard.StopChecksums, Link: l.id}
	if on {
		order.Kind = shard.StartChecksums
	}
	return n.tryOrder(l.worker, order)
}

// OnDesync sets what is done when a checksum is wrong. By default it is logged. It is the client's own word.
func (n *Node) OnDesync(desync func(*Player, Desync)) { n.hooks.desync = desync }

// Desyncs returns the last 64, oldest first. Any goroutine may call it.
func (n *Node) Desyncs() []Desync { return slices.Clone(*cmp.Or(n.desyncs.Load(), new([]Desync))) }

func (n *Node) desynced(l *link, e *shard.Event) {
	d := Desync{l.name, e.Object, n.catalog.Classes[e.Class].Name, e.Tick}
	kept := append(n.Desyncs(), d)
	n.desyncs.Store(new(kept[max(len(kept)-keptDesyncs, 0):]))
	if n.hooks.desync != nil {
		n.hooks.desync(l.player, d)
	} else {
		n.config.Logger.Warn("a client's mirror differs from what it was sent", "player", d.Player, "object", d.Object, "class", d.Class, "tick", d.Tick)
	}
}
