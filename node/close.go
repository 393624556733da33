package node

import (
	"errors"
	"slices"
	"time"

	"github.com/repnode/repnode/shard"
)

// Close delivers what is reliable, for up to 5 s, tells every player that the node is shutting down,
// finishes any recording, and frees the port. It must not be called from a callback: end Run's context
// instead.
//
// In nodetest it does not wait, and the test goes on stepping until no player is left.
func (n *Node) Close() error { return n.CloseWith("") }

// CloseWith is Close with a text for the players to read.
func (n *Node) CloseWith(text string) (err error) {
	if n.closing {
		return nil
	}
	n.beginClose(&Reason{Cause: Shutdown, Text: text})
	if n.udp != nil {
		// Messages may be waiting for their objects, so the world goes on being published.
		for n.Step() == nil && n.connected() {
			time.Sleep(min(n.tickLength(), shard.IdleInterval))
		}
		n.halt()
		n.closed, err = true, errors.Join(n.udp.close(), n.router.spent.close())
		n.own(n.inquire) // what the shards answered last
	}
	for len(n.recordings) > 0 {
		err = errors.Join(err, n.recordings[0].Close())
	}
	if n.playback != nil {
		err = errors.Join(err, n.playback.file.Close())
	}
	return errors.Join(err, n.pace.close())
}

func (n *Node) beginClose(reason *Reason) {
	if n.closing {
		return
	}
	n.closing, n.closeReason = true, reason
	n.board.reach(Closing)
	close(n.inquiries.ended)
	for _, l := range n.sortedLinks() {
		n.closeLink(l, shard.Drain, reason)
	}
	for _, g := range n.galleries {
		g.node.beginClose(reason)
	}
}

func (n *Node) connected() bool {
	return len(n.links) > 0 || slices.ContainsFunc(n.galleries, func(g *gallery) bool { return g.node.connected() })
}
