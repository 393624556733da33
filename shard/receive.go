package shard

import (
	"errors"

	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/pool"
)

const (
	datagramRoom = 8192
	// What one client can hand the game in a tick. More that is reliable waits, and more that is
	// not is dropped.
	messagesPerTick = 64
	bytesPerTick    = 64 << 10
	// sectionsPerTurn is how much of one client's packets is read between two of the shard's rounds of
	// writing. A packet's ack counts as one. It is more than a client of ours sends in one go.
	sectionsPerTurn = 2560
)

// arrival is a datagram for a connection, and its ack once it has been read.
type arrival struct {
	conn     *conn
	datagram *secure.Datagram
	ack      wire.Ack
}

// inbox counts a client's messages against its quota.
type inbox struct {
	tick            uint64
	messages, bytes int
}

// reading counts a client's sections against its quota. Only authentic packets count, so that nobody
// else can use it up.
type reading struct {
	turn, sections uint32
}

// DropReason returns the counter for an error from package secure.
func DropReason(err error) perf.Counter {
	switch {
	case errors.Is(err, secure.ErrForged):
		return perf.Forged
	case errors.Is(err, secure.ErrReplayed):
		return perf.Replayed
	case errors.Is(err, secure.ErrUnknownConn):
		return perf.UnknownConnection
	case errors.Is(err, secure.ErrRateLimited), errors.Is(err, secure.ErrBusy):
		return perf.HandshakeLimited
	case errors.Is(err, secure.ErrRefused):
		return perf.Refused
	default:
		return perf.Malformed
	}
}

// receive reads what has arrived, and at most a pipeful, so that a flood cannot keep a tick waiting.
func (s *Shard) receive(from *pool.Pipe[secure.Datagram]) {
	const batch = 128
	s.config.Marker.Phase(perf.Receive)
	for range datagramRoom {
		d := from.Receive()
		if d == nil {
			break
		}
		id, _ := secure.ConnID(d.Data)
		if c := s.byID[id]; c == nil {
			s.config.Tally.Add(perf.UnknownConnection, 1)
			from.Release(d)
		} else if s.arrivals = append(s.arrivals, arrival{conn: c, datagram: d}); len(s.arrivals) == batch {
			s.readArrivals(from)
		}
	}
	if len(s.arrivals) > 0 {
		s.readArrivals(from)
	}
}

func (s *Shard) readArrivals(from *pool.Pipe[secure.Datagram]) {
	authentic := 0
	for i := range s.arrivals {
		prefetchOpens(s.arrivals[i:])
		a := &s.arrivals[i]
		if plain := a.conn.decrypt(a.datagram); plain != nil {
			if a.conn.heardAt, authentic = s.now, authentic+1; !a.conn.read(plain, &a.ack) {
				a.conn.reject()
			}
		}
		from.Release(a.datagram)
	}
	s.config.Tally.Add(perf.PacketsIn, authentic)
	s.stopwatch.Lap(perf.Receive)
	s.config.Marker.Phase(perf.Write)
	for i, a := range s.arrivals {
		prefetchAcks(s.arrivals[i:])
		if a.conn.state <= draining && !a.conn.acknowledge(a.ack) {
			a.conn.reject()
		}
	}
	clear(s.arrivals)
	s.arrivals = s.arrivals[:0]
	s.stopwatch.Lap(perf.Write)
	s.config.Marker.Phase(perf.Receive)
}

func (c *conn) reject() {
	c.shard.config.Tally.Add(perf.Malformed, 1)
	c.abort(&wire.Reason{Cause: wire.Incompatible, Text: "the client sent a malformed packet"})
}

func (c *conn) decrypt(d *secure.Datagram) []byte {
	s := c.shard
	if c.reading.turn != s.turn {
		c.reading = reading{turn: s.turn}
	}
	if c.reading.sections >= sectionsPerTurn {
		s.config.Tally.Add(perf.OverQuota, 1)
		return nil
	}
	plain, reply, err := c.session.Open(s.now, *d)
	if err != nil {
		s.config.Tally.Add(DropReason(err), 1)
	}
	if len(reply) > 0 {
		s.outgoing = append(s.outgoing, secure.Datagram{Path: d.Path, Data: reply})
		s.transmit()
	}
	return plain
}

// read takes in all of a client's packet but its ack, and reports whether it was well formed.
func (c *conn) read(plain []byte, ack *wire.Ack) bool {
	if c.reading.sections++; len(plain) == 0 { // a keep-alive
		return true
	}
	d := &c.shard.decoder
	d.Reader = wire.NewReader(plain)
	if *ack = wire.ReadAck(&d.Reader); d.Failed() {
		return false
	}
	section := d.Section()
	if section == wire.End {
		return true
	}
	if c.talking { // what waits goes first, or unreliable messages could use up the quota of every tick
		c.handOver()
	}
	for ; section != wire.End; section = d.Section() {
		c.reading.sections++
		c.talking = c.talking || section == wire.Segment || section == wire.SegmentAck
		switch section {
		case wire.Segment:
			c.channels.ReadSegment(d)
		case wire.SegmentAck:
			c.channels.ReadAck(d, c.shard.now)
		case wire.Unreliable:
			if message := d.Blob(wire.MaxPayload); !d.Failed() && !c.pass(Received, rep.Unreliable, message) {
				c.shard.config.Tally.Add(perf.UnreliableDropped, 1)
			}
		case wire.Close:
			if reason := d.Close(); !d.Failed() {
				if reason.Cause != wire.Incompatible && reason.Cause != wire.TimedOut { // a client cannot claim that the node closed it
					reason.Cause = wire.Left
				}
				c.end(parting, reason)
			}
		case wire.Extension:
			c.readExtension(d)
		default:
			d.Fail()
		}
	}
	if c.talking {
		c.handOver()
	}
	return !d.Failed()
}

// handOver passes the client's whole reliable messages to the owner, and reports whether some must wait.
func (c *conn) handOver() (waiting bool) {
	for channel := range c.channels.In {
		in, kind, limit := &c.channels.In[channel], Received, wire.MaxEncodedSize(c.shard.catalog.MaxMessageBytes)
		if channel == wire.ControlChannel {
			kind, limit = Notified, wire.MaxNoteSize
		}
		for {
			message, err := in.Peek(limit)
			if err != nil {
				c.abort(&wire.Reason{Cause: wire.Incompatible, Text: "the client sent a message larger than MaxMessageBytes"})
			}
			if message == nil {
				break
			}
			if !c.pass(kind, rep.Delivery(channel), message) {
				waiting = true
				break
			}
			in.Take()
		}
	}
	return waiting
}

// pass gives the owner one message, if the client's quota and the pipe have room.
func (c *conn) pass(kind EventKind, delivery rep.Delivery, message []byte) bool {
	s, in := c.shard, &c.inbox
	if c.reported {
		return true
	}
	if in.tick != s.seen {
		*in = inbox{tick: s.seen}
	}
	if in.messages >= messagesPerTick || in.bytes >= bytesPerTick {
		return false
	}
	e := s.Events.Take(2 * eventReserve)
	if e == nil {
		return false
	}
	in.messages, in.bytes = in.messages+1, in.bytes+len(message)
	*e = Event{Kind: kind, Link: c.link, Delivery: delivery, Data: append(pool.Reuse(e.Data), message...)}
	s.Events.Send(e)
	return true
}
