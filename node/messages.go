package node

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/shard"
)

// Delivery is how a type of message travels.
type Delivery = rep.Delivery

// The deliveries.
const (
	Reliable   = rep.Reliable   // exactly once, in order with other Reliable messages
	Bulk       = rep.Bulk       // the same, on a channel of its own that never holds up Reliable
	Unreliable = rep.Unreliable // at most once, in any order; it must fit one packet
)

// declare adds a type of message to the catalog.
func (n *Node) declare(b *rep.Binding, m rep.Message) (_ *wire.MessageType, err error) {
	name := b.Layout.Name
	switch {
	case n.catalogJSON != nil:
		err = errors.New("messages must be declared before the first tick")
	case m.Delivery > Unreliable:
		err = fmt.Errorf("%d is not a delivery", m.Delivery)
	case slices.ContainsFunc(n.catalog.Messages, func(other rep.Message) bool { return other.Name == name && other.ToNode == m.ToNode }):
		err = errors.New("a message of this name is declared already")
	}
	if err != nil {
		return nil, fmt.Errorf("message %s: %w", name, err)
	}
	m.Layout = b.Layout
	n.catalog.Messages = append(n.catalog.Messages, m)
	n.handlers = append(n.handlers, handler{})
	return wire.NewMessageType(&n.catalog, len(n.catalog.Messages)-1, b, n.host.Space()), nil
}

// handler decodes one type of message and gives it to the game. It reports false for a malformed one.
type handler struct {
	delivery Delivery
	run      func(from *Player, on core.Handle) bool
}

// Handle lets clients send the tagged struct T, and sets what is done with each. A message is on no
// object, or on one that its sender owns; any other is dropped and counted.
func Handle[T any](n *Node, delivery Delivery, handle func(from *Player, on core.Handle, message T)) error {
	if handle == nil {
		return fmt.Errorf("message %s: the handler is nil", reflect.TypeFor[T]())
	}
	b, err := rep.DescribeMessage(reflect.TypeFor[T]())
	if err != nil {
		return fmt.Errorf("message %w", err)
	}
	value := new(T)
	return HandleUntyped(n, b, delivery, reflect.ValueOf(value), func(from *Player, on core.Handle) { handle(from, on, *value) })
}

func (n *Node) dispatch(l *link, e *shard.Event) {
	n.decoder.Reader = wire.NewReader(e.Data)
	number, id := n.decoder.MessageHead(&n.catalog)
	switch on := n.host.Resolve(id); {
	case n.decoder.Failed() || n.handlers[number].run == nil || n.handlers[number].delivery != e.Delivery:
		n.reject(l)
	case id != 0 && n.host.Owner(on) != l.player:
		n.tally.Add(perf.NotOwner, 1)
	case !n.handlers[number].run(l.player, on):
		n.reject(l)
	}
}

// Message sends one type of message to clients. A message leaves with the tick in which it is sent.
type Message[T any] struct {
	node   *Node
	typ    *wire.MessageType
	value  *T
	urgent bool
}

// Declare lets the node send the tagged struct T.
func Declare[T any](n *Node, delivery Delivery) (Message[T], error) {
	b, err := rep.DescribeMessage(reflect.TypeFor[T]())
	if err != nil {
		return Message[T]{}, fmt.Errorf("message %w", err)
	}
	t, err := n.declare(b, rep.Message{Delivery: delivery})
	return Message[T]{node: n, typ: t, value: new(T)}, err
}

// Now returns a Message whose sends leave at once rather than with the tick, unless that would
// overtake an earlier message. One on an object goes to those who saw it at the last tick.
func (m Message[T]) Now() Message[T] {
	m.urgent = true
	return m
}

// Send sends a message to one player.
func (m Message[T]) Send(to *Player, message T) error {
	return m.toPlayer(to, core.Handle{}, false, &message)
}

// SendOn sends a message on an object to one player, if the player sees the object. It arrives after
// the object has; if the object leaves the player's scope first, it is cancelled and counted.
func (m Message[T]) SendOn(to *Player, on core.Handle, message T) error {
	return m.toPlayer(to, on, true, &message)
}

// Broadcast sends a message to every player.
func (m Message[T]) Broadcast(message T) error { return m.toAll(core.Handle{}, false, &message) }

// Multicast is SendOn to every player who sees the object.
func (m Message[T]) Multicast(on core.Handle, message T) error { return m.toAll(on, true, &message) }

func (m Message[T]) toPlayer(to *Player, on core.Handle, addressed bool, message *T) error {
	o, err := m.order(on, addressed, message)
	if err != nil {
		return err
	}
	return m.node.toPlayer(to, o)
}

func (m Message[T]) toAll(on core.Handle, addressed bool, message *T) error {
	o, err := m.order(on, addressed, message)
	if err == nil {
		m.node.toAll(o)
	}
	return err
}

func (m Message[T]) order(on core.Handle, addressed bool, message *T) (o shard.Order, err error) {
	if m.typ == nil {
		return o, fmt.Errorf("message %s was not declared", reflect.TypeFor[T]())
	}
	if o, err = m.node.address(m.typ, on, addressed, m.urgent); err != nil {
		return o, err
	}
	*m.value = *message // a copy, so that the caller's does not escape to the heap
	o.Data, err = m.typ.Encode(on.ID(), unsafe.Pointer(m.value))
	*m.value = *new(T)
	return o, err
}

// address returns the order for a message, without its bytes.
func (n *Node) address(t *wire.MessageType, on core.Handle, addressed, urgent bool) (shard.Order, error) {
	o := shard.Order{Kind: shard.Message, Type: &t.Message, Object: on, Urgent: urgent}
	if addressed {
		born, err := n.host.Born(on)
		if err != nil {
			return o, err
		}
		if o.Tick = n.host.Tick(); urgent && born < o.Tick {
			o.Tick-- // that frame is out, so it need not wait
		}
	}
	return o, nil
}

func (n *Node) toPlayer(to *Player, o shard.Order) error {
	l, err := n.linkOf(to)
	if err == nil && !l.closed {
		o.Link = l.id
		n.order(l.worker, o)
	}
	return err
}

func (n *Node) toAll(o shard.Order) {
	n.orderAll(o)
	n.tellFeeds(o.Object, o.Data)
}

func (n *Node) orderAll(o shard.Order) {
	for _, w := range n.workers {
		if w.links > 0 {
			n.order(w, o)
		}
	}
}

// order passes a message to a shard. If the shard is too far behind to take it, and it is reliable,
// the connections that it may have been for are closed.
func (n *Node) order(w *worker, o shard.Order) {
	queued := w.Orders.Take(2 * n.config.MaxConnections)
	switch {
	case queued != nil:
		o.Data = append(queued.Data[:0], o.Data...)
		*queued = o
		if w.Orders.Send(queued); o.Urgent {
			signal(w.wake)
		}
	case o.Type != nil && o.Type.Delivery == Unreliable:
		n.tally.Add(perf.UnreliableDropped, 1)
	case o.Link != shard.Everyone:
		n.closeLink(n.links[o.Link], shard.Abort, overrun)
	case w.overrunAt != n.lastLink:
		w.overrunAt = n.lastLink
		for _, l := range n.sortedLinks() {
			if l.worker == w {
				n.closeLink(l, shard.Abort, overrun)
			}
		}
	}
}

var overrun = &Reason{Cause: Overloaded, Text: fmt.Sprintf("more than %d messages were waiting for its shard", shard.OrderRoom)}
