package node

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
)

// These are for types that were made at run time, as a bridge makes those of a game in another language.
// Each value is a pointer to the type of the binding. A game in Go has no need of them.

// HandleUntyped is Handle with each message left in value.
func HandleUntyped(n *Node, b *rep.Binding, delivery Delivery, value reflect.Value, handle func(from *Player, on core.Handle)) error {
	t, err := n.declare(b, rep.Message{Delivery: delivery, ToNode: true})
	if err != nil {
		return err
	}
	message, pointer := value.Elem(), value.UnsafePointer()
	n.handlers[len(n.handlers)-1] = handler{delivery, func(from *Player, on core.Handle) bool {
		message.SetZero()
		ok := t.Decode(&n.decoder, pointer, n.host.World)
		if ok {
			handle(from, on)
		}
		return ok
	}}
	return nil
}

// HandleUntypedInput is HandleInput with each input left in value.
func HandleUntypedInput(n *Node, b *rep.Binding, value reflect.Value, handle func(from *Player, in Input[struct{}])) (err error) {
	switch {
	case n.hooks.input != nil:
		err = errors.New("the node has a type of input already")
	case b.Layout.Parts > 0 || b.Layout.Size > wire.MaxInputSize:
		err = fmt.Errorf("it must have no strings or collections, and take at most %d bytes", wire.MaxInputSize)
	}
	if err != nil {
		return fmt.Errorf("input %s: %w", b.Layout.Name, err)
	}
	t, err := n.declare(b, rep.Message{Delivery: Unreliable, ToNode: true, Input: true})
	if err != nil {
		return err
	}
	input, pointer := value.Elem(), value.UnsafePointer()
	n.hooks.input = func(from *Player, message []byte, in Input[struct{}]) bool {
		if input.SetZero(); message != nil {
			n.decoder.Reader = wire.NewReader(message)
			if n.decoder.MessageHead(&n.catalog); !t.Decode(&n.decoder, pointer, n.host.World) {
				return false
			}
		}
		handle(from, in)
		return true
	}
	return nil
}

// untypedMessage is a Message that is checked in one step and sent in another.
type untypedMessage struct {
	node *Node
	typ  *wire.MessageType
}

// DeclareUntyped is Declare.
func DeclareUntyped(n *Node, b *rep.Binding, delivery Delivery) (UntypedMessage, error) {
	t, err := n.declare(b, rep.Message{Delivery: delivery})
	return UntypedMessage{n, t}, err
}

// sealed is a message whose values have passed.
type sealed struct {
	UntypedMessage
	on   uint64
	data []byte
}

// Seal encodes a message on an object, which need not have been spawned yet, or on the zero Handle.
func (m untypedMessage) Seal(on core.Handle, value reflect.Value) (sealed, error) {
	data, err := m.typ.Encode(on.ID(), value.UnsafePointer())
	return sealed{m, on.ID(), bytes.Clone(data)}, err
}

// Send sends the message to a player, or to all if to is nil. Now is as for Message.Now.
func (m sealed) Send(to *Player, now bool) error {
	o, err := m.node.address(m.typ, m.node.host.Resolve(m.on), m.on != 0, now)
	if err != nil {
		return err
	}
	if o.Data = m.data; to != nil {
		return m.node.toPlayer(to, o)
	}
	m.node.toAll(o)
	return nil
}
