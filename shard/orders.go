package shard

import (
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/pool"
	"github.com/repnode/repnode/schema"
)

// Link names one connection for the life of a node.
type Link uint64

// Everyone is the Link of an order for all connections.
const Everyone Link = 0

// OrderRoom is how many messages can wait for one shard.
const OrderRoom = 1 << 16

// OrderKind says what an Order is for.
type OrderKind uint8

// The kinds of order.
const (
	Adopt   OrderKind = iota // take on a connection; Data is its welcome, or Reason why it gets none
	Message                  // send Data, a game's message
	Control                  // send Data on the control channel
	Drain                    // deliver what is reliable, then close
	Abort                    // close now
	Ask                      // answer Question
	StartChecksums
	StopChecksums
)

// Order is what the world's owner tells a shard. Orders are obeyed in turn, each with the first
// frame that is not older than its Tick.
type Order struct {
	Kind OrderKind
	Tick uint64
	Link Link
	Data []byte

	Type   *rep.Message  // of a Message
	Object schema.Handle // that it addresses, if any
	Urgent bool          // it does not wait for the next tick's packet

	Reason   *wire.Reason
	Joiner   *Joiner
	Question *Question
}

// Joiner is a connection to adopt.
type Joiner struct {
	Session *secure.Session
	Player  frame.PlayerID
	Seat    uint32
	Catalog *rep.Catalog
}

// EventKind says what an Event is of.
type EventKind uint8

// The kinds of event.
const (
	Ticked       EventKind = iota // Sample is of Tick; its Wall is when the shard finished, by perf.Now
	Received                      // Data is a game's message, not yet checked
	Notified                      // Data is a control message, not yet checked
	Inputs                        // Data is the body of an Inputs section, not yet checked
	Welcomed                      // the client has its welcome
	Desynced                      // the client had Object, of Class, wrong at Tick
	Disconnected                  // the last of its Link
)

// Event is what a shard tells the world's owner.
type Event struct {
	Kind     EventKind
	Link     Link
	Data     []byte
	Delivery rep.Delivery
	Reason   *wire.Reason
	Tick     uint64
	Sample   perf.Sample
	Object   uint64
	Class    int
}

// eventReserve is room in Events that messages cannot take from reports, nor those from disconnects.
const eventReserve = 256

// obey runs with the frame pinned, so every order of its tick is in the pipe by now.
func (s *Shard) obey() {
	if s.waiting == nil {
		s.waiting = s.Orders.Receive()
	}
	for s.waiting != nil && s.waiting.Tick <= s.frame.Tick {
		o := s.waiting
		switch {
		case o.Kind == Adopt:
			s.adopt(o)
		case o.Kind == Ask:
			s.questions = append(s.questions, o.Question)
		case !o.Object.IsZero():
			s.address(o)
		case o.Link == Everyone:
			for _, c := range s.conns {
				c.obey(o)
			}
		case s.byLink[o.Link] != nil:
			s.byLink[o.Link].obey(o)
		}
		*o = Order{Data: pool.Reuse(o.Data)}
		s.Orders.Release(o)
		s.waiting = s.Orders.Receive()
	}
}

func (c *conn) obey(o *Order) {
	switch {
	case o.Kind == Abort:
		c.abort(o.Reason)
	case c.state != open:
	case o.Kind == Drain:
		c.drain(o.Reason)
	case o.Kind == StartChecksums || o.Kind == StopChecksums:
		c.setAudit(o.Kind == StartChecksums)
	case o.Kind == Control:
		c.queue(wire.ControlChannel, o.Data)
	default:
		c.post(o, addressee{})
	}
}
