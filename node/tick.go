package node

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/shard"
)

// Run ticks at the tick rate until ctx ends, drains for up to Config.DrainTime, and then closes the node. A tick
// whose time has passed is left out, and counted.
func (n *Node) Run(ctx context.Context) (err error) {
	ctx, cancel := n.AfterDrain(ctx)
	defer cancel()
	for err == nil && ctx.Err() == nil {
		if _, err = n.Wait(); err == nil {
			err = n.Step()
		}
	}
	return errors.Join(err, n.Close())
}

func (n *Node) tickLength() time.Duration { return time.Second / time.Duration(n.config.TickRate) }

// Step runs one tick, for a game that has a loop of its own: Receive, the OnTick function, and then
// the world is published. It does not wait for the shards.
func (n *Node) Step() (err error) {
	if n.closed {
		return ErrClosed
	}
	began := perf.Now()
	n.own(func() {
		n.receive()
		err = n.finish(began)
	})
	return err
}

// Finish is Step without its Receive, for a game that must have heard of each player before that player's
// first tick is published.
func (n *Node) Finish() (err error) {
	n.own(func() { err = n.finish(perf.Now()) })
	return err
}

func (n *Node) finish(began time.Duration) error {
	if n.closed {
		return ErrClosed
	}
	if n.receivedAt != n.host.Tick() {
		n.receive()
	}
	n.host.Marker.Enter(perf.Game)
	if n.playback != nil && !n.closing {
		n.playback.step(n.tickLength())
	}
	if n.hooks.tick != nil && !n.closing {
		n.hooks.tick(n.tickLength())
	}
	n.host.RunHooks()
	n.publish()
	n.wakeRecordings()
	n.inquire()
	for _, g := range n.galleries {
		g.step(n.config.TickRate)
	}
	if n.live {
		n.govern(perf.Now() - began)
	}
	if n.playback != nil && n.playback.err != nil && !n.closing {
		return fmt.Errorf("playing the recording: %w", n.playback.err)
	}
	if n.udp != nil {
		return n.udp.failure()
	}
	return nil
}

func (n *Node) publish() {
	tick, watch := n.host.Tick(), perf.Stopwatch{}
	watch.Start()
	start := watch.Last()
	n.host.Publish(n.startedAt, &watch)
	awake := n.rouse(tick, &watch.Sample)
	watch.Sample[perf.Late] = n.lateness()
	if n.udp != nil {
		watch.Sample[perf.Receive] += n.udp.reading()
	}
	n.timeline.begin(tick, start, &watch, awake)
	n.post(tick, watch.Last())
}

// Receive runs the callbacks for the joins, leaves and messages that have come in and, the first time
// in a tick, for its inputs. Step calls it; a game with its own loop calls it before its own step too.
func (n *Node) Receive() { n.own(n.receive) }

func (n *Node) receive() {
	n.freeze()
	n.host.Marker.Enter(perf.Game)
	defer n.host.Marker.Leave()
	first := n.receivedAt != n.host.Tick()
	if first {
		n.receivedAt, n.startedAt = n.host.Tick(), n.now()
		n.tendRecordings()
	}
	// Shards hold each client to a quota until the next frame, so these loops end.
	for _, w := range n.workers {
		for e := w.Events.Receive(); e != nil; e = w.Events.Receive() {
			n.handle(w, e)
			w.Events.Release(e)
		}
	}
	if n.inner {
		return
	}
	admissions := n.router.admissions
	for a := admissions.Receive(); a != nil; a = admissions.Receive() {
		n.admit(a.Session, a.Claims)
		a.Session, a.Claims = nil, Claims{}
		admissions.Release(a)
	}
	if n.dismissAway(); first {
		n.applyInputs()
	}
}

func (n *Node) handle(w *worker, e *shard.Event) {
	switch l := n.links[e.Link]; {
	case e.Kind == shard.Ticked:
		n.pace.governor.Shard(w.number, e.Sample.Work(), n.tickLength())
		if n.timeline.add(e.Tick, &e.Sample) {
			w.lastTurn = e.Sample
		}
	case e.Kind == shard.Disconnected:
		if w.links--; w.links == 0 {
			n.timeline.forgive()
			signal(w.wake) // no tick will wake it now, and it may have been sent orders since it emptied
		}
		n.depart(l, e.Reason)
	case l.closed:
	case e.Kind == shard.Welcomed:
		n.router.secrets.Delete(l.oldSecret)
	case e.Kind == shard.Desynced:
		n.desynced(l, e)
	case e.Kind == shard.Inputs:
		n.buffer(l, e.Data)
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

// TickRate returns the ticks a second.
func (n *Node) TickRate() int { return n.config.TickRate }
