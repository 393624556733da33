package wire

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/repnode/repnode/internal/rep"
)

// MessageType moves one type of message between Go values and bytes. It belongs to one goroutine.
type MessageType struct {
	rep.Message
	number  int
	binding *rep.Binding
	limit   int // on the size of a value

	row     rep.Rows
	poller  rep.Poller
	problem error
	encoder Encoder
}

// NewMessageType ties message number of a catalog to a Go type, whose handles are of the space.
func NewMessageType(c *rep.Catalog, number int, b *rep.Binding, space rep.Space) *MessageType {
	t := &MessageType{Message: c.Messages[number], number: number, binding: b, limit: c.MaxObjectBytes}
	if t.ToNode {
		t.limit = c.MaxMessageBytes
	}
	t.row, t.poller.Space = t.NewRows(1), space
	t.poller.Report = func(f *rep.Field, problem rep.Problem) {
		t.problem = &FieldError{t.Name, f.Name, problem}
	}
	return t
}

// Weigh returns the memory of the message that is being read, or what the last one left.
func (t *MessageType) Weigh() int { return t.Layout.Weigh(t.row, 1) }

// FieldError is a message that was not sent because of the value of one field.
type FieldError struct {
	Message, Field string
	Problem        rep.Problem
}

func (e *FieldError) Error() string {
	return fmt.Sprintf("message %s was not sent: its field %s %s", e.Message, e.Field, e.Problem)
}

// ErrLimit is wrapped by the error for anything that is past a limit.
var ErrLimit = errors.New("limit reached")

// maxExpansion is how many times its bytes a client's message can count for. Zero elements are not sent,
// so without padding a few bytes could have the world's owner build megabytes.
const maxExpansion = 2

// Encode returns the bytes of a message, which are valid until the next call.
func (t *MessageType) Encode(object uint64, value unsafe.Pointer) ([]byte, error) {
	size := t.poller.Size(t.binding, value, t.limit)
	if size > t.limit {
		setting := "MaxObjectBytes"
		if t.ToNode {
			setting = "MaxMessageBytes"
		}
		return nil, fmt.Errorf("%w: message %s is larger than %s (%d)", ErrLimit, t.Name, setting, t.limit)
	}
	defer t.row.Clear()
	t.problem = nil
	if t.poller.PollOne(t.binding, t.row, value); t.problem != nil && !t.Input { // an input must go, clamped
		return nil, t.problem
	}
	t.encoder.Start(0)
	t.encoder.Message(t.number, object, t.Layout, t.row)
	for t.ToNode && t.Size+maxExpansion*(t.encoder.Len()/8) < size {
		t.encoder.Bits(0, maxBits)
	}
	data := t.encoder.Bytes()
	if t.Delivery == rep.Unreliable && len(data) > MaxPayload {
		return nil, fmt.Errorf("%w: unreliable message %s takes %d bytes, and one packet holds %d; make it reliable",
			ErrLimit, t.Name, len(data), MaxPayload)
	}
	return data, nil
}

// Decode reads the fields that follow a message's head into a zero value, and reports whether they
// were well formed and within the limit.
func (t *MessageType) Decode(d *Decoder, value unsafe.Pointer, handles rep.Resolver) bool {
	defer t.row.Clear()
	limit := t.limit
	if t.ToNode {
		limit = min(limit, t.Size+maxExpansion*len(d.buf))
	}
	if d.Fields(t.Layout, t.row, limit, nil); d.Failed() {
		return false
	}
	t.binding.Store(value, t.row, handles)
	return t.poller.Size(t.binding, value, limit) <= limit
}
