package node

import (
	"fmt"
	"time"

	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/shard"
)

// pace is how the owner keeps ticks to their time.
type pace struct {
	metronome *perf.Metronome // nil unless the node keeps the time
	late      time.Duration   // by which the last Wait overslept
	lastStart time.Duration   // of a tick, if the game keeps the time
	governor  perf.Governor
	cores     int
	stride    int // ticks to each that a shard sends
	unpin     func()
}

// Wait sleeps until the next tick is due, for a game with a loop of its own; Run is Wait and Step. Deadlines are
// absolute, so a late tick does not put off the next. Ticks whose time has passed altogether are left out and
// counted, and Wait returns how many were.
func (n *Node) Wait() (missed int, err error) {
	p := &n.pace
	if n.closing {
		return 0, ErrClosed
	}
	if p.metronome == nil {
		if p.metronome, err = perf.NewMetronome(); err != nil {
			p.metronome = nil
			return 0, fmt.Errorf("timing ticks: %w", err)
		}
	}
	due, missed := p.metronome.Wait(n.tickLength())
	p.late = perf.Now() - due
	n.tally.Add(perf.MissedTicks, missed)
	return missed, nil
}

// lateness returns how late this tick began. A game that keeps its own time has no deadline that the node
// knows, so its tick is taken to be due one tick after the last began.
func (n *Node) lateness() (late time.Duration) {
	p := &n.pace
	switch {
	case !n.live || n.closing:
	case p.metronome != nil:
		late, p.late = p.late, 0
	case p.lastStart != 0:
		late = max(0, n.startedAt-p.lastStart-n.tickLength())
	}
	p.lastStart = n.startedAt
	return late
}

// rouse wakes the shards whose turn it is, and returns how many. They take turns so as to share the cores.
// One that rests is booked at the cost of its last turn, or else overload would make ticks look cheap.
func (n *Node) rouse(tick uint64, sample *perf.Sample) (awake int) {
	for i, w := range n.workers {
		if (tick+uint64(i))%uint64(n.pace.stride) == 0 || n.closing {
			if w.Due.Store(tick); w.links > 0 {
				signal(w.wake)
				awake++
			}
		} else if w.links > 0 {
			n.tally.Add(perf.ShedTicks, 1)
			sample.Merge(&w.lastTurn)
		}
	}
	return awake
}

// longestStride keeps sends close enough together that no connection loses any of its byte rate.
func (n *Node) longestStride() int {
	return max(1, int(shard.LongestRest*time.Duration(n.config.TickRate)/time.Second))
}

// govern takes the owner's work in a tick, and lowers or restores the send rate.
func (n *Node) govern(work time.Duration) {
	p := &n.pace
	if p.governor.Tick(work, n.tickLength(), p.cores, n.longestStride()); p.governor.Stride() == p.stride {
		return
	}
	stride, log := p.governor.Stride(), n.config.Logger
	if sends := n.config.TickRate / stride; stride > p.stride {
		log.Warn("the node is overloaded, and sends less often", "sends_per_second", sends, "tick_rate", n.config.TickRate)
	} else {
		log.Info("the node has room, and sends more often", "sends_per_second", sends, "tick_rate", n.config.TickRate)
	}
	p.stride = stride
}

// Overload has each shard send only one tick in so many, as far as a node that is overloaded would go. One is
// every tick. A Manual node has no real time, so it never does this by itself.
func (m *manual) Overload(stride int) { m.pace.stride = min(max(stride, 1), m.longestStride()) }

func (p *pace) close() error {
	if p.unpin != nil {
		p.unpin()
	}
	if p.metronome == nil {
		return nil
	}
	return p.metronome.Close()
}
