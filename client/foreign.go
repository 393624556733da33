package client

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
	"unsafe"

	"github.com/repnode/repnode/internal/foreign"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/schema"
)

// foreignClient is a client that has joined, as a library for another language sees it; client/c is one. Structs
// are described at run time and lie in that language's heap, objects go by their ids, and what hooks
// and handlers would hear is kept as events.
type foreignClient struct {
	*Client
	heap    rep.Heap
	asked   int // bytes, of the heap, in all
	events  []foreign.Event
	retired []flatValue // that only events still point to
	mirrors []*ForeignClass
	awaited map[uint64]func() // what cancels each wait

	input   []byte
	sampled [wire.InputWindow]unsafe.Pointer // by tick, as the node will get them
}

// flatValue is a value in the heap. It owns its texts and collections if it has a binding.
type flatValue struct {
	at      unsafe.Pointer
	binding *rep.Binding
}

// NewForeign takes over a client's OnGone and OnResume. The client must have joined.
func NewForeign(c *Client, heap rep.Heap) *Foreign {
	f := &Foreign{Client: c, awaited: map[uint64]func(){}}
	f.heap = func(block unsafe.Pointer, size int) unsafe.Pointer {
		f.asked += size
		return heap(block, size)
	}
	c.OnGone(func(id uint64) { f.tell(foreign.Event{Kind: foreign.GoneEvent, Detail: id}) })
	c.OnResume(func() { f.tell(foreign.Event{Kind: foreign.ResumeEvent}) })
	return f
}

// Events returns what has happened since Forget, in order.
func (f *foreignClient) Events() []foreign.Event { return f.events }

// Forget ends the life of the events so far.
func (f *foreignClient) Forget() {
	for _, value := range f.retired {
		f.free(value)
	}
	f.events, f.retired, f.lent = f.events[:0], f.retired[:0], 0
}

func (f *foreignClient) tell(e foreign.Event) {
	f.events = append(f.events, e)
	f.lend(int(unsafe.Sizeof(e)))
}

func (f *foreignClient) retire(value flatValue, weight int) {
	f.retired = append(f.retired, value)
	f.lend(weight)
}

// lend counts memory that is held until Forget.
func (f *foreignClient) lend(bytes int) {
	f.memory.Take(bytes)
	f.lent += bytes
}

// Release frees all that the client has in the heap. It must be closed, and is of no use afterwards.
func (f *foreignClient) Release() {
	f.Forget()
	for _, class := range f.mirrors {
		for _, o := range class.typed.list {
			f.free(flatValue{o.value, class.typed.binding})
		}
	}
}

func (f *foreignClient) allocate(size int) unsafe.Pointer {
	value := f.heap(nil, size)
	clear(bytesAt(value, size))
	return value
}

func (f *foreignClient) free(value flatValue) {
	if value.binding != nil {
		value.binding.Release(value.at)
	}
	f.heap(value.at, 0)
}

func bytesAt(value unsafe.Pointer, size int) []byte { return unsafe.Slice((*byte)(value), size) }

// newFlat returns room in Go's memory for a value that owns nothing.
func newFlat(size int) unsafe.Pointer { return unsafe.Pointer(&make([]uint64, (size+15)/16*2)[0]) }

// Wait blocks until there is something for Update to do, for no longer than it is told. Update must follow.
func (f *foreignClient) Wait(longest time.Duration) {
	if f.socket != nil && !f.closed {
		f.socket.wait(context.Background(), min(longest, f.patience()))
	}
}

// Catalog returns the node's schema, to read.
func (f *foreignClient) Catalog() *rep.Catalog { return f.catalog }

// Objects returns the ids of the objects that the client has, of all the node's classes, in rising order.
func (f *foreignClient) Objects() []uint64 {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.mirror.byID)), func(id uint64) bool { return f.mirror.byID[id].class == wire.GoneClass })
}

// Values returns an object's fields as rep.Layout.Values does, or nil if the client does not have it.
func (f *foreignClient) Values(id uint64) (map[string]any, error) {
	switch o := f.mirror.find(f.Resolve(id)); {
	case o == nil:
		return nil, nil
	case o.layout.WeighValues(o.row) > f.memory.Limit:
		return nil, fmt.Errorf("%w: object %d would take more than MaxMemory (%d bytes) in this form", ErrLimit, id, f.memory.Limit)
	default:
		return o.layout.Values(o.row), nil
	}
}

const maxAwaited = 1 << 16

// Await is as Client.Await, for an object that the client does not have: its arrival is a ResolveEvent of no
// object. Unless it is wanted, the wait is cancelled.
func (f *foreignClient) Await(id uint64, wanted bool) error {
	switch cancel := f.awaited[id]; {
	case cancel != nil && !wanted:
		cancel()
		delete(f.awaited, id)
	case cancel != nil || !wanted || id == 0 || f.Has(f.Resolve(id)):
	case len(f.awaited) == maxAwaited:
		return fmt.Errorf("%w: %d objects are awaited", ErrLimit, maxAwaited)
	default:
		f.awaited[id] = f.Client.Await(f.Resolve(id), func() {
			delete(f.awaited, id)
			f.tell(foreign.Event{Kind: foreign.ResolveEvent, Detail: id})
		})
	}
	return nil
}

// SpawnFailed tells the node that the game could not make an object, as a factory's error does.
func (f *foreignClient) SpawnFailed(id uint64, why string) error {
	return f.note(wire.SpawnFailedControl, wire.Note{Number: id, Text: why})
}

// Handle is as the package's: each such message becomes an event.
func (f *foreignClient) Handle(s *rep.Struct, tag uint64) error {
	b, err := rep.DescribeFlat(s, f.heap)
	if err != nil {
		return fmt.Errorf("message %w", err)
	}
	h := &handler{binding: b}
	h.run = func(d *wire.Decoder, on schema.Handle) bool {
		before := f.asked
		value := f.allocate(s.Size)
		ok := h.typ.Decode(d, value, f.space)
		if f.retire(flatValue{value, b}, f.asked-before); ok {
			f.tell(foreign.Event{Kind: foreign.MessageEvent, Tag: tag, Object: on.ID(), Value: value})
		}
		return ok
	}
	return f.addHandler(h)
}

func (f *foreignClient) describeToNode(s *rep.Struct) (*rep.Binding, *wire.MessageType, error) {
	b, err := rep.DescribeFlat(s, f.heap)
	if err != nil {
		return nil, nil, fmt.Errorf("message %w", err)
	}
	t, err := f.bindToNode(b)
	return b, t, err
}

// Sender returns what SendOn is for one type of message. It only reads the message, and keeps none of it.
func (f *foreignClient) Sender(s *rep.Struct) (send func(on uint64, message unsafe.Pointer) error, err error) {
	b, t, err := f.describeToNode(s)
	if err != nil {
		return nil, err
	}
	return func(on uint64, message unsafe.Pointer) error {
		if err := b.CheckSpans(message); err != nil {
			return fmt.Errorf("message %s: %w", s.Name, err)
		}
		return f.send(t, f.Resolve(on), message)
	}, nil
}

// SendInputs is as the package's. Each input is a copy of the bytes that it returns, for the game to write.
func (f *foreignClient) SendInputs(s *rep.Struct) (input []byte, err error) {
	_, t, err := f.describeToNode(s)
	if err != nil {
		return nil, err
	}
	err = f.startInputs(t, func(tick uint64) unsafe.Pointer {
		value := f.sampled[tick%wire.InputWindow]
		copy(bytesAt(value, s.Size), f.input)
		return value
	})
	if err != nil {
		return nil, err
	}
	for i := range f.sampled {
		f.sampled[i] = newFlat(s.Size)
	}
	f.input = make([]byte, s.Size)
	return f.input, nil
}

// InputTick is Inputs.Tick.
func (f *foreignClient) InputTick() uint64 { return f.inputs.newest }

// Corrections returns how many times a prediction was wrong, in all classes.
func (f *foreignClient) Corrections() (count int) {
	for _, p := range f.inputs.predictors {
		count += p.corrections
	}
	return count
}
