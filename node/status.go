package node

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/repnode/repnode/perf"
)

// State is how far a node is through its life. It only rises.
type State uint32

// The states.
const (
	Starting State = iota // it has not ticked
	Serving
	Draining // it admits nobody new, and the match goes on
	Closing  // it is closing, or has closed
)

func (s State) String() string { return [...]string{"starting", "serving", "draining", "closing"}[s] }

// Status is whether a node is at work.
type Status struct {
	State     State
	Tick      uint64 // the last that was published
	TickRate  int
	SinceTick time.Duration // by the real clock; zero before the first
	Admitting time.Duration // how long the call of Config.Admit that is under way has taken
	Players   int
	Seats     int // MaxConnections
}

// Stalled reports whether the node has stopped ticking: for a second, or three ticks if that is longer.
func (s Status) Stalled() bool {
	return s.SinceTick > max(time.Second, 3*time.Second/time.Duration(s.TickRate))
}

// admitPatience is longer than a backend that works should take to answer.
const admitPatience = 3 * time.Second

// stuckAdmit returns an error if the hook holds up all who would join.
func (s Status) stuckAdmit() error {
	if s.Admitting <= admitPatience {
		return nil
	}
	return fmt.Errorf("the Admit hook has been stuck for %v, and nobody can join", s.Admitting.Round(time.Millisecond))
}

// Ready returns nil if the node is ticking and admitting players, and otherwise why not.
func (s Status) Ready() error {
	switch {
	case s.State != Serving:
		return fmt.Errorf("the node is %v", s.State)
	case s.Stalled():
		return fmt.Errorf("the game has not ticked for %v", s.SinceTick.Round(time.Millisecond))
	case s.Players >= s.Seats:
		return errors.New(full(s.Seats))
	default:
		return s.stuckAdmit()
	}
}

// Status returns whether the node is at work. Any goroutine may call it, whatever the game is doing.
func (n *Node) Status() Status {
	b := &n.board
	s := Status{
		State: State(b.state.Load()), Tick: b.tick.Load(), TickRate: int(b.tickRate.Load()),
		Players: int(b.players.Load()), Seats: n.config.MaxConnections,
	}
	if at := time.Duration(b.tickedAt.Load()); at != 0 {
		s.SinceTick = perf.Now() - at
	}
	if since := time.Duration(b.admittingSince.Load()); since != 0 {
		s.Admitting = perf.Now() - since
	}
	return s
}

// board is what the owner posts for other goroutines to read.
type board struct {
	state                              atomic.Uint32
	tick, faults                       atomic.Uint64
	tickedAt                           atomic.Int64 // by perf.Now
	admittingSince                     atomic.Int64 // the same, but the handshake posts it; zero between calls
	tickRate, players, objects, shards atomic.Int64
}

// reach moves the node on to a state, unless it is further already. Any goroutine may call it.
func (b *board) reach(state State) {
	for was := b.state.Load(); was < uint32(state) && !b.state.CompareAndSwap(was, uint32(state)); {
		was = b.state.Load()
	}
}

// post brings the board up to a tick that has just been published.
func (n *Node) post(tick uint64, at time.Duration) {
	b, shards := &n.board, 0
	for _, w := range n.workers {
		if w.used {
			shards++
		}
	}
	b.tick.Store(tick)
	b.tickedAt.Store(int64(at))
	b.tickRate.Store(int64(n.config.TickRate))
	b.players.Store(int64(len(n.byPlayer)))
	b.objects.Store(int64(n.host.Len()))
	b.shards.Store(int64(shards))
	b.faults.Store(n.host.Faults())
	b.reach(Serving)
}
