package shard

import (
	"fmt"
	"unsafe"

	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/pool"
	"github.com/repnode/repnode/schema"
)

// outbox is reliable messages that are not in a channel yet.
type outbox struct {
	// held has, for each reliable channel, a message that waits for the client to have its object,
	// and all that came after it.
	held [2]mailQueue
}

type mailQueue struct {
	pool.Queue[mail]
	bytes int
}

type mail struct {
	addressee
	data []byte
}

// addressee is the object that a message addresses, if it has a slot.
type addressee struct {
	slot   *slot
	rootID uint64
	child  schema.Handle // zero for the root itself
	born   uint64        // of the child
}

// mailOverhead is what a queued message counts for besides its bytes.
const mailOverhead = 64

func (q *mailQueue) push(to addressee, data []byte) {
	m := q.Push()
	m.addressee, m.data = to, append(m.data[:0], data...)
	q.bytes += len(data) + mailOverhead
}

func (q *mailQueue) pop() {
	m := q.At(0)
	q.bytes -= len(m.data) + mailOverhead
	*m = mail{data: pool.Reuse(m.data)}
	q.Pop(1)
}

func (o *outbox) holds(s *slot) bool {
	for channel := range o.held {
		for i := range o.held[channel].Len() {
			if m := o.held[channel].At(i); m.slot == s && m.rootID == s.id {
				return true
			}
		}
	}
	return false
}

// address posts a message to those who see its object, or to the one of them that it is for.
func (s *Shard) address(o *Order) {
	f := s.frame
	index, found := f.Find(o.Object)
	if !found {
		s.config.Tally.Add(perf.Cancelled, 1)
		return
	}
	object := f.Object(index)
	root := f.Object(object.Root)
	to := addressee{rootID: root.ID}
	if root != object {
		to.child, to.born = o.Object, object.Born
	}
	post := func(c *conn) bool {
		if to.slot == nil || c.state != open || !c.sees(to) || o.Tick < f.Tick && !c.sawAt(o.Tick, to.slot, object) {
			return false
		}
		c.post(o, to)
		return true
	}
	cancelled := 0
	if o.Link == Everyone {
		if object.Fate == frame.Stopped || object.Fate == frame.Destroyed { // and so it has no holders left
			cancelled++
		}
		for to.slot = s.firstHolder(object.Root); to.slot != nil; to.slot = to.slot.next {
			if !post(to.slot.word.conn) && to.child.IsZero() {
				cancelled++
			}
		}
	} else if c := s.byLink[o.Link]; c != nil {
		if to.slot = c.slotOf(object.Root); !post(c) {
			cancelled++
		}
	}
	s.config.Tally.Add(perf.Cancelled, cancelled)
}

// sawAt reports whether a connection that sees an object is sure to have been allowed to at an earlier
// tick, whose frame the shard does not have.
func (c *conn) sawAt(tick uint64, s *slot, object *frame.Object) bool {
	f, w := c.shard.frame, s.word
	root := f.Object(s.index)
	entered := w.enteredAt == f.Tick && s.in(w.entered)
	if entered && c.shard.hangsOnOthers(s.index) {
		return false
	}
	return !entered && (root == object || !s.in(w.fresh)) || max(root.Rescoped, object.Rescoped, c.openAt) <= tick
}

// sees reports whether a message's object is still in scope.
func (c *conn) sees(to addressee) bool {
	s := to.slot
	switch {
	case s == nil:
		return true
	case s.id != to.rootID || !s.in(s.word.live|s.word.flushing):
		return false
	case to.child.IsZero() || s.in(s.word.flushing):
		return true
	}
	f := c.shard.frame
	index, ok := f.Find(to.child)
	return ok && (f.Object(index).Fate == frame.Alive || f.Object(index).Fate >= frame.Flushed) && c.admits(f.Object(index), s.in(s.word.owned))
}

// arrived reports whether the client is known to have a message's object.
func (to addressee) arrived() bool {
	s := to.slot
	return s == nil || s.in(s.word.confirmed) && (to.child.IsZero() || s.base >= to.born && !s.in(s.word.fresh))
}

func (c *conn) post(o *Order, to addressee) {
	data := o.Data
	if o.Type.HasTokens {
		data = c.tokenise(o.Type, data)
	}
	c.urgent = c.urgent || o.Urgent
	c.shard.urgent = c.shard.urgent || o.Urgent
	if o.Type.Delivery == rep.Unreliable {
		if c.unreliable.bytes < maxUnreliable {
			c.shard.postbag.add(&c.unreliable, to, data)
		} else {
			c.shard.config.Tally.Add(perf.UnreliableDropped, 1)
		}
		return
	}
	c.talking = true
	if held := &c.outbox.held[o.Type.Delivery]; held.Len() > 0 || !to.arrived() {
		held.push(to, data)
	} else {
		c.queue(int(o.Type.Delivery), data)
	}
	c.checkBacklog()
}

// backlog returns the bytes of all that is reliable and not delivered.
func (c *conn) backlog() int {
	return c.channels.Backlog() + c.outbox.held[0].bytes + c.outbox.held[1].bytes
}

// checkBacklog closes a connection that cannot keep up with its messages and flushed objects. Huge
// objects are left out, since they start only when there is room.
func (c *conn) checkBacklog() {
	control, limit := c.channels.Out[wire.ControlChannel].Backlog(), c.shard.config.MaxBacklog
	if c.backlog()-control+min(control, c.flushBytes) > limit {
		c.abort(&wire.Reason{Cause: wire.Overloaded, Text: fmt.Sprintf("more than MaxBacklog (%d) bytes were waiting for it", limit)})
	}
}

// checkRemovals closes a connection that holds slots for far more objects than there are. Those are removals that
// its client has not acknowledged or, being paused, has not been sent; and nothing else limits them.
func (c *conn) checkRemovals() {
	const wordBytes = int(unsafe.Sizeof(word{}) + 64*unsafe.Sizeof(slot{}) + unsafe.Sizeof(ledger{}))
	s := c.shard
	if spare := len(c.words) - 2*len(s.frame.Blocks); spare*wordBytes > s.config.MaxBacklog || len(c.words) == wire.MaxSlots/64 {
		c.abort(&wire.Reason{Cause: wire.Overloaded, Text: fmt.Sprintf("more than MaxBacklog (%d) bytes of removals were waiting for it", s.config.MaxBacklog)})
	}
}

// tend sees to all that waits on acks or on scope.
func (c *conn) tend(ticks bool) {
	if !c.welcomed && c.channels.Out[wire.ControlChannel].Delivered() >= c.welcomeEnd {
		c.welcomed = c.tell(Welcomed)
	}
	c.finishUnits()
	for channel := range c.outbox.held {
		c.release(channel)
	}
	if ticks {
		c.finishFlushes()
		c.checkBacklog()
	}
	waiting := c.handOver()
	c.talking = waiting || !c.welcomed || c.backlog()+len(c.flushes) > 0 || c.channels.OwesAcks()
}

// release moves held messages into their channel, as far as the client has their objects.
func (c *conn) release(channel int) {
	for held := &c.outbox.held[channel]; held.Len() > 0; held.pop() {
		switch m := held.At(0); {
		case !c.sees(m.addressee):
			c.shard.config.Tally.Add(perf.Cancelled, 1)
		case m.arrived():
			c.queue(channel, m.data)
		default:
			if s := m.slot; c.paused && s.in(s.word.live&s.word.dirty&^s.word.busy) && c.roomForUnit() {
				c.startUnit(s) // nothing else would bring it, and all behind this message would wait
			}
			return
		}
	}
}
