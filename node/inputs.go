package node

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/perf"
)

// Input is what a player does in one tick.
type Input[T any] struct {
	Value T
	// Missing is zero, or for how many ticks in a row the player's input has not come in time. Value
	// is then the last that did, and after half a second the zero value.
	Missing int
	// Seen is the moment that the client was drawing when it made the input, for Class.Rewind.
	Seen core.Moment
	// Buffered is how many ticks ahead the player's newest input is.
	Buffered int
}

// HandleInput lets clients send the tagged struct T once for each tick, and sets what is done with it.
// From a connection's first input on, handle runs exactly once in each tick, before OnTick, however
// many or few the client sends. A node has one type of input, of fixed size.
func HandleInput[T any](n *Node, handle func(from *Player, in Input[T])) error {
	b, err := rep.DescribeMessage(reflect.TypeFor[T]())
	if err != nil {
		return fmt.Errorf("input %w", err)
	}
	if handle == nil {
		return fmt.Errorf("input %s: the handler is nil", b.Layout.Name)
	}
	value := new(T)
	return HandleUntypedInput(n, b, reflect.ValueOf(value), func(from *Player, in Input[struct{}]) {
		handle(from, Input[T]{*value, in.Missing, in.Seen, in.Buffered})
	})
}

// inputs is a connection's inputs for the ticks to come. Each is stamped with its tick, which is why a
// client gains nothing by sending more.
type inputs struct {
	ticks         [wire.InputWindow]uint64
	window        [wire.InputWindow]wire.Input
	first, newest uint64
	last          wire.Input
	missing       int
}

// newInputs makes room for a window of inputs of about the size of the first.
func newInputs(first uint64, size int) *inputs {
	size = min(2*size+16, 256)
	b, room := &inputs{first: first}, make([]byte, (wire.InputWindow+1)*size)
	for i := range b.window {
		b.window[i].Message, room = room[:0:size], room[size:]
	}
	b.last.Message = room[:0]
	return b
}

// buffer keeps those of a run of inputs that are still to come.
func (n *Node) buffer(l *link, data []byte) {
	if n.hooks.input == nil {
		return
	}
	r, now := wire.NewReader(data), n.host.Tick()
	run, in := wire.ReadInputRun(&r), &n.input
	tick := wire.Expand(run.Newest, now)
	in.Message = in.Message[:0]
	for left := run.Count; left > 0 && int64(tick-now) >= 0; left, tick = left-1, tick-1 {
		if in.Next(&r); r.Failed() || len(in.Message) == 0 {
			n.reject(l)
			return
		}
		if tick-now >= wire.InputWindow {
			continue
		}
		if l.inputs == nil {
			l.inputs, n.steering = newInputs(tick, len(in.Message)), append(n.steering, l)
		}
		if b, at := l.inputs, tick%wire.InputWindow; b.ticks[at] != tick {
			b.ticks[at], b.first, b.newest = tick, min(b.first, tick), max(b.newest, tick)
			b.window[at] = wire.Input{Lag: in.Lag, Message: append(b.window[at].Message[:0], in.Message...)}
		}
	}
}

// applyInputs hands the game each player's input for this tick.
func (n *Node) applyInputs() {
	tick := n.host.Tick()
	n.steering = slices.DeleteFunc(n.steering, func(l *link) bool { return l.closed })
	for _, l := range n.steering {
		b, at := l.inputs, tick%wire.InputWindow
		if tick < b.first || l.closed {
			continue
		}
		if b.missing++; b.ticks[at] == tick {
			b.last, b.window[at], b.missing = b.window[at], b.last, 0
		} else {
			n.tally.Add(perf.MissingInputs, 1)
		}
		message := b.last.Message
		if b.missing > n.config.TickRate/2 {
			message = nil
		}
		seen := core.Moment(tick) - core.Moment(float64(b.last.Lag)/wire.LagUnit)
		if !n.hooks.input(l.player, message, Input[struct{}]{Missing: b.missing, Seen: seen, Buffered: int(max(b.newest, tick) - tick)}) {
			n.reject(l)
		}
	}
}
