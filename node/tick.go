package node

import (
	"context"
	"errors"
	"time"

	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/shard"
)

// Run ticks at the tick rate until ctx ends, and then closes the node. A tick whose time has passed
// is left out, and counted.
func (n *Node) Run(ctx context.Context) error {
	timer, next := time.NewTimer(0), perf.Now()
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return n.Close()
		case <-timer.C:
		}
		if err := n.Step(); err != nil {
			return errors.Join(err, n.Close())
		}
		next += n.tickLength()
		missed := max(0, perf.Now()-next) / n.tickLength()
		n.tally.Add(perf.MissedTicks, int(missed))
		next += missed * n.tickLength()
		timer.Reset(next - perf.Now())
	}
}

func (n *Node) tickLength() time.Duration { return time.Second / time.Duration(n.config.TickRate) }

// Step runs one tick, for a game that has a loop of its own: Receive, the OnTick function, and then
// the world is published. It does not wait for the shards.
func (n *Node) Step() error {
	if n.closed {
		return ErrClosed
	}
	n.Receive()
	if n.hooks.tick != nil && !n.closing {
		n.hooks.tick(n.tickLength())
	}
	n.host.RunHooks()

	tick, watch, awake := n.host.Tick(), perf.Stopwatch{}, 0
	watch.Start()
	start := watch.Last()
	n.host.Publish(&watch)
	for _, w := range n.workers {
		if w.links > 0 {
			signal(w.wake)
			awake++
		}
	}
	if n.udp == nil {
		n.timeline.begin(tick, start, &watch, awake)
		return nil
	}
	watch.Sample[perf.Receive] = n.udp.reading()
	n.timeline.begin(tick, start, &watch, awake)
	return n.udp.failure()
}

// Receive runs the callbacks for the joins, leaves and messages that have come in. Step calls it; a
// game with its own loop may call it before its own step too, to act on them a tick sooner.
func (n *Node) Receive() {
	if n.catalogJSON == nil {
		n.freeze()
	}
	// Shards hold each client to a quota until the next frame, so these loops end.
	for _, w := range n.workers {
		for e := w.Events.Receive(); e != nil; e = w.Events.Receive() {
			n.handle(w, e)
			w.Events.Release(e)
		}
	}
	admissions := n.router.admissions
	for a := admissions.Receive(); a != nil; a = admissions.Receive() {
		n.admit(a.Session, a.Claims)
		a.Session, a.Claims = nil, Claims{}
		admissions.Release(a)
	}
}

func (n *Node) handle(w *worker, e *shard.Event) {
	switch l := n.links[e.Link]; {
	case e.Kind == shard.Ticked:
		n.timeline.add(e.Tick, &e.Sample)
	case e.Kind == shard.Disconnected:
		if w.links--; w.links == 0 {
			n.timeline.forgive()
		}
		n.depart(l, e.Reason)
	case l.closed:
	case e.Kind == shard.Received:
		n.dispatch(l, e)
	default:
		n.heed(l, e.Data)
	}
}

// SetTickRate changes the ticks a second. Poll rates stay what they are in seconds.
func (n *Node) SetTickRate(rate int) error {
	if err := checkTickRate(&rate, 0); err != nil {
		return err
	}
	n.config.TickRate = rate
	n.host.SetTickRate(rate)
	var note wire.Writer
	note.Note(wire.TickRateControl, wire.Note{Number: uint64(rate)})
	n.orderAll(shard.Order{Kind: shard.Control, Data: note.Bytes()})
	return nil
}

// Close delivers what is reliable, for up to 5 s, tells every player that the node is shutting down,
// and frees the port. It must not be called from a callback: end Run's context instead.
//
// On a Manual node it only begins that, and the driver goes on stepping until no player is left.
func (n *Node) Close() error {
	if n.closing {
		return nil
	}
	n.closing = true
	for _, l := range n.sortedLinks() {
		n.closeLink(l, shard.Drain, &Reason{Cause: Shutdown})
	}
	if n.udp == nil {
		return nil
	}
	// Messages may be waiting for their objects, so the world goes on being published.
	for len(n.links) > 0 && n.Step() == nil {
		time.Sleep(min(n.tickLength(), shard.IdleInterval))
	}
	n.closed = true
	return n.udp.close()
}

// TickRate returns the ticks a second.
func (n *Node) TickRate() int { return n.config.TickRate }
