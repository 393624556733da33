package client

import (
	"maps"
	"slices"
	"time"

	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/pool"
)

// OnResume sets what is done when the client has come back by itself after a time-out, which it tries
// for as long as the node's ResumeTime. By then every object has left scope, and they are about to
// return under the same handles. Messages that were on their way, in either direction, are lost.
func (c *Client) OnResume(resumed func()) { c.onResume = resumed }

// Resuming reports whether the connection has timed out and the client is trying to come back.
func (c *Client) Resuming() bool { return c.resumeBy != 0 && !c.closed }

// timeOut starts the connection again if the node may still have the player, and otherwise ends it.
func (c *Client) timeOut(reason *Reason) {
	if c.resumeBy == 0 && c.welcome.Resume != "" && c.reason == nil {
		c.resumeBy = c.now + time.Duration(c.welcome.ResumeMillis)*time.Millisecond + max(Timeout, c.nodeTimeout())
	}
	join := c.link.join
	join.Token = c.welcome.Resume
	if c.now >= c.resumeBy || c.reason != nil || c.link.restart(c.now, join) != nil {
		c.fail(reason)
		return
	}
	c.unreliable, c.greeted = c.unreliable[:0], false
	if c.socket != nil {
		c.socket.redial(&c.link)
	}
}

// resume forgets the last connection, now that the node has welcomed a new one.
func (c *Client) resume() {
	m := &c.mirror
	for _, id := range slices.Sorted(maps.Keys(m.byID)) {
		if o := m.byID[id]; o != nil && o.root == o {
			m.remove(o, OutOfScope)
		}
	}
	m.slots, m.message.Tokens, m.packet.Tokens, c.resumeBy = pool.Chunked[slot]{}, nil, nil, 0
	c.clock = clock{on: c.clock.on, render: c.clock.render, rate: float64(c.welcome.TickRate), updatedAt: c.now}
	c.inputs.first, c.inputs.newest = 0, 0
	for _, name := range slices.Sorted(maps.Keys(c.levels)) {
		_ = c.note(wire.LevelLoadedControl, wire.Note{Text: name}) // if it fails the client is closed
	}
	if c.onResume != nil {
		c.onResume()
	}
}
