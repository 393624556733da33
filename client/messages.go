package client

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/pool"
	"github.com/repnode/repnode/schema"
)

// ErrLimit is wrapped by the error for a message that is too large, or that finds too many waiting.
var ErrLimit = wire.ErrLimit

const (
	maxBacklog    = 4 << 20
	maxUnreliable = 1024
)

// handler decodes one type of message and gives it to the game.
type handler struct {
	binding *rep.Binding
	typ     *wire.MessageType
	run     func(d *wire.Decoder, on schema.Handle) (ok bool)
}

// Handle sets what is done with each message of the tagged struct T. On is the object that it
// addresses, which the client then has, or zero. Messages with no handler are skipped.
func Handle[T any](c *Client, handle func(on schema.Handle, message T)) error {
	b, err := rep.DescribeMessage(reflect.TypeFor[T]())
	switch {
	case err != nil:
		return fmt.Errorf("message %w", err)
	case handle == nil:
		return fmt.Errorf("message %s: the handler is nil", b.Layout.Name)
	}
	h, value := &handler{binding: b}, new(T)
	h.run = func(d *wire.Decoder, on schema.Handle) bool {
		*value = *new(T)
		ok := h.typ.Decode(d, unsafe.Pointer(value), c.space)
		if ok {
			handle(on, *value)
		}
		return ok
	}
	return c.addHandler(h)
}

func (c *Client) addHandler(h *handler) error {
	name := h.binding.Layout.Name
	if c.handlers[name] != nil {
		return fmt.Errorf("message %s has a handler already", name)
	}
	if c.handlers[name] = h; c.catalog == nil {
		return nil
	}
	return c.bindHandler(h)
}

func (c *Client) bindHandler(h *handler) (err error) {
	number := c.messageNumber(h.binding, false)
	if number < 0 {
		return nil
	}
	if h.typ, err = c.bindMessage(number, h.binding); err == nil {
		c.byNumber[number] = h
	}
	return err
}

func (c *Client) messageNumber(b *rep.Binding, toNode bool) int {
	return slices.IndexFunc(c.catalog.Messages, func(m rep.Message) bool { return m.Name == b.Layout.Name && m.ToNode == toNode })
}

func (c *Client) bindMessage(number int, local *rep.Binding) (*wire.MessageType, error) {
	b, err := local.Rebind(c.catalog.Messages[number].Layout)
	if err != nil {
		return nil, c.incompatible("message %s: %v", local.Layout.Name, err)
	}
	b.AddWeight()
	return wire.NewMessageType(c.catalog, number, b, *c.space), nil
}

// deliver hands a message to its handler. It reports false if the message must wait for its
// object's factory.
func (c *Client) deliver(message []byte) bool {
	d := &c.mirror.message
	d.Reader = wire.NewReader(message)
	number, id := d.MessageHead(c.catalog)
	switch o := c.mirror.byID[id]; {
	case d.Failed():
	case id != 0 && (o == nil || o.phase == failed || o.root.phase == failed):
		c.stats.Cancelled++
		return true
	case id != 0 && o.phase != shown:
		return false
	case c.byNumber[number] == nil || c.byNumber[number].run(d, c.space.Resolve(id)):
		return true
	}
	_ = c.incompatible("the node sent a malformed message")
	return true
}

// sendType is a type of message that the game has sent before.
type sendType struct {
	*wire.MessageType
	value unsafe.Pointer // scratch, so that the caller's value does not escape to the heap
}

// Send queues a message of the tagged struct T for the node, which has said how it travels. It
// leaves at the next Update or Flush.
func Send[T any](c *Client, message T) error { return SendOn(c, schema.Handle{}, message) }

// SendOn is Send for a message on an object that the player owns.
func SendOn[T any](c *Client, on schema.Handle, message T) error {
	t, err := c.sendType(reflect.TypeFor[T]())
	if err != nil {
		return err
	}
	*(*T)(t.value) = message
	return c.send(t.MessageType, on, t.value)
}

func (c *Client) send(t *wire.MessageType, on schema.Handle, message unsafe.Pointer) error {
	if t.Input {
		return fmt.Errorf("%s is the node's input: use SendInputs", t.Name)
	}
	if o := c.mirror.find(on); !on.IsZero() && (o == nil || !o.root.owned) {
		return fmt.Errorf("message %s: the player does not own %v", t.Name, on)
	}
	data, err := t.Encode(on.ID(), message)
	switch {
	case err != nil:
		return err
	case t.Delivery != rep.Unreliable:
		return c.queue(int(t.Delivery), data)
	case len(c.unreliable) == maxUnreliable:
		return fmt.Errorf("%w: %d unreliable messages are waiting for Update or Flush", ErrLimit, maxUnreliable)
	}
	n := len(c.unreliable)
	c.unreliable = pool.Resize(c.unreliable, n+1)
	c.unreliable[n] = append(c.unreliable[n][:0], data...)
	return nil
}

func (c *Client) sendType(goType reflect.Type) (sendType, error) {
	t, known := c.sendTypes[goType]
	if known || c.reason != nil {
		return t, c.Err()
	}
	b, err := rep.DescribeMessage(goType)
	if err != nil {
		return t, fmt.Errorf("message %w", err)
	}
	if t.MessageType, err = c.bindToNode(b); err == nil {
		t.value = reflect.New(goType).UnsafePointer()
		c.sendTypes[goType] = t
	}
	return t, err
}

func (c *Client) bindToNode(b *rep.Binding) (*wire.MessageType, error) {
	if c.catalog == nil {
		return nil, fmt.Errorf("message %s: the client has not joined yet", b.Layout.Name)
	}
	number := c.messageNumber(b, true)
	if number < 0 {
		return nil, fmt.Errorf("message %s: the node has no handler for it", b.Layout.Name)
	}
	return c.bindMessage(number, b)
}

func (c *Client) queue(channel int, message []byte) error {
	switch channels := &c.link.channels; {
	case c.reason != nil:
		return c.reason
	case c.Resuming():
		return nil // lost, as those before it were
	case channels.Backlog() > maxBacklog && channel != wire.ControlChannel:
		return fmt.Errorf("%w: more than %d bytes of reliable messages are waiting to be delivered", ErrLimit, maxBacklog)
	default:
		channels.Out[channel].Queue(message)
		c.memory.Take(len(message)) // a node can provoke notes, and never acknowledge them
		return c.Err()
	}
}
