package shard

import (
	"cmp"
	"fmt"
	"time"

	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/pool"
)

// conn is one connection. What each tick touches comes first.
type conn struct {
	shard   *Shard
	session *secure.Session
	heardAt time.Duration
	reading reading
	state   state

	welcomed bool // the client has the catalog
	paused   bool
	replay   bool
	behind   bool // changes were left over at the last tick
	talking  bool // there may be reliable messages or their acks to see to
	urgent   bool
	timed    bool // its client uses the clock or inputs
	custom   bool // there are guards or objects that a custom node added

	views      []view
	nominated  []uint32 // objects to look at in this tick
	unreliable letters
	attention  bitarray.Set // words that are hot or dirty
	words      []*word
	flights    flights
	pacer      pacer
	audit      *audit // nil unless checksums are on

	slots  pool.Table[uint32] // by object index
	roomy  []bitarray.Set     // by class: words with a free slot
	empty  bitarray.Set       // words that have been emptied
	player frame.PlayerID
	seat   uint32
	open   bitarray.Set // groups
	openAt uint64
	guards guards
	added  added

	channels   wire.Channels
	outbox     outbox
	inbox      inbox
	timing     timing
	tokens     tokens
	units      pool.Queue[unit]
	flushes    []flush
	flushBytes int // of their units

	link       Link
	welcomeEnd uint64 // in the control channel
	reason     *wire.Reason
	deadline   time.Duration // of draining or closing
	reported   bool          // the owner knows that it is gone
}

// state is how far a connection is through its life.
type state uint8

const (
	open     state = iota
	draining       // delivering what is reliable, before closing
	closing        // telling the client why
	parting        // the client has gone; its last messages are being handed over
	done
)

const (
	// DrainTime is the most that a graceful close waits for what is reliable.
	DrainTime = 5 * time.Second
	// CloseTime is how long a client is told why it was closed, if it does not answer.
	CloseTime = time.Second
)

func (s *Shard) adopt(o *Order) {
	j := o.Joiner
	c := &conn{shard: s, session: j.Session, player: j.Player, seat: j.Seat, link: o.Link, heardAt: s.now}
	c.roomy, c.words, c.empty = make([]bitarray.Set, len(j.Catalog.Classes)), make([]*word, 0, 8), make(bitarray.Set, 1)
	if len(s.stock) <= 2*len(s.conns) {
		s.restock(2)
	}
	c.channels = wire.NewChannels(s.FirstSegment)
	c.flights.start(s.frame.Tick)
	c.pacer.start(s.now, s.config.ByteRate)
	s.catalog, s.classBits = j.Catalog, pool.Resize(s.classBits, len(j.Catalog.Classes))
	s.conns, s.byID[c.session.ID()], s.byLink[c.link] = append(s.conns, c), c, c

	c.queue(wire.ControlChannel, o.Data)
	c.welcomeEnd = c.channels.Out[wire.ControlChannel].Queued()
	// By this frame its player may have joined again on another shard, and left.
	if o.Reason != nil || s.frame.Viewers[c.seat].ID != c.player {
		c.abort(cmp.Or(o.Reason, &wire.Reason{Cause: wire.Replaced}))
		return
	}
	c.followViewer(&s.frame.Viewers[c.seat])
	for index := range s.frame.Always.All() {
		c.nominated = append(c.nominated, index)
	}
	s.gatherFor([]*conn{c})
}

// queue adds a message to a reliable channel.
func (c *conn) queue(channel int, message []byte) {
	c.channels.Out[channel].Queue(message)
	c.talking = true
}

func (c *conn) drain(reason *wire.Reason) {
	c.state, c.reason, c.deadline = draining, reason, c.shard.now+DrainTime
}

// abort closes the connection without delivering anything more.
func (c *conn) abort(reason *wire.Reason) { c.end(closing, reason) }

func (c *conn) end(next state, reason *wire.Reason) {
	if c.state <= draining {
		// A drain keeps its own reason, whatever cut it short.
		if c.state == open {
			c.reason = reason
		}
		c.deadline = c.shard.now + CloseTime
		c.urgent, c.shard.urgent = true, true
	}
	c.state = max(c.state, next)
}

// live moves the connection on through its life, and reports whether it is still replicating.
func (c *conn) live() bool {
	s := c.shard
	switch {
	case c.state > draining:
	case s.now-c.heardAt > s.config.Timeout:
		c.abort(&wire.Reason{Cause: wire.TimedOut, Text: fmt.Sprintf("nothing was heard from the client for %v", s.config.Timeout)})
	case c.flights.lostTouch(s.frame.Tick):
		c.abort(&wire.Reason{Cause: wire.TimedOut, Text: "the client stopped acknowledging packets"})
	case c.state == open:
		return true
	case s.now < c.deadline && (c.backlog() > 0 || len(c.flushes) > 0):
		return true
	default:
		c.abort(nil)
	}
	c.letGo()
	if c.state == parting && c.handOver() && s.now < c.deadline+DrainTime {
		return false
	}
	if !c.reported {
		c.reported = c.tell(Disconnected)
	}
	if c.reported && (c.state == parting || s.now >= c.deadline) {
		c.state, s.anyDone = done, true
	}
	return false
}

// letGo frees all that replication held.
func (c *conn) letGo() {
	for _, w := range c.words {
		for bit := range bitarray.Bits(w.used) {
			c.unlink(&w.slots[bit])
		}
		*w = word{slots: w.slots, ledger: w.ledger}
		clear(w.slots)
		c.shard.stock = append(c.shard.stock, w)
	}
	c.words, c.attention, c.nominated, c.flushes, c.slots = nil, nil, nil, nil, pool.Table[uint32]{}
	c.flights.packets, c.flights.entries, c.units = pool.Queue[packet]{}, pool.Queue[entry]{}, pool.Queue[unit]{}
	c.channels.Out, c.outbox, c.unreliable = [3]wire.Sender{}, outbox{}, letters{}
}

// tell sends the owner a step of the connection's life, and reports false if that must be tried again.
func (c *conn) tell(kind EventKind) bool {
	e := c.shard.Events.Take(0)
	if e != nil {
		*e = Event{Kind: kind, Link: c.link, Reason: c.reason, Data: e.Data}
		c.shard.Events.Send(e)
	}
	return e != nil
}

// remove forgets the connection if it is done, and reports whether it was.
func (c *conn) remove() bool {
	if c.state != done {
		return false
	}
	delete(c.shard.byID, c.session.ID())
	delete(c.shard.byLink, c.link)
	c.shard.config.Unroute(c.session.ID())
	return true
}
