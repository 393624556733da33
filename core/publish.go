package core

import (
	"slices"
	"time"

	"github.com/repnode/repnode/grid"
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/perf"
)

// maxLagTicks is how far a shard can fall behind before nothing more is kept for it, and so it must
// close its connections.
const maxLagTicks = 2048

// Publish ends the tick: it polls what is due, and leaves a frame of the world for the shards.
// The tick's inputs were taken at startedAt.
func (h *host) Publish(startedAt time.Duration, watch *perf.Stopwatch) {
	h.Marker.Phase(perf.Publish)
	defer h.Marker.Leave()
	h.draft.TickRate, h.draft.StartedAt = h.config.TickRate, startedAt
	seen, ages := h.Exchange().Demand()
	h.forget(min(max(seen, h.Tick()-min(h.Tick(), maxLagTicks)), h.Tick()-1))
	h.freeDependents()
	h.pollDue()
	h.savePasts()
	h.sweep()
	h.writeNews()
	f := h.draft.Copy()
	h.coder.encode(h.World, &f.Codes, ages)
	watch.Lap(perf.Publish)
	h.Marker.Phase(perf.Gather)

	f.Grid = h.grid.Edit(f.Grid)
	h.updateGrid()
	h.grid.Publish()
	h.draft.Publish(f)
	watch.Lap(perf.Gather)
}

// forget lets go of all that was kept for shards up to a tick.
func (w *World) forget(tick uint64) {
	d := &w.draft
	d.Forgotten = max(d.Forgotten, tick)
	stale := 0
	for stale < len(d.News) && d.News[stale].Tick <= tick {
		stale++
	}
	d.News = slices.Delete(d.News, 0, stale)
	for ; w.ended.Len() > 0 && w.ended.At(0).tick <= tick; w.ended.Pop(1) {
		if index := w.ended.At(0).number; !w.entries.At(index).marked {
			w.release(index)
		}
	}
	for ; w.endedGroups.Len() > 0 && w.endedGroups.At(0).tick <= tick; w.endedGroups.Pop(1) {
		number := w.endedGroups.At(0).number
		for seat := range d.Viewers {
			if d.Viewers[seat].Open.Has(number) {
				viewer := d.EditViewer(uint32(seat))
				viewer.Open.Remove(number)
				viewer.OpenAt = d.Tick
			}
		}
		w.freeGroups = append(w.freeGroups, number)
	}
}

func (w *World) writeNews() {
	d := &w.draft
	for index := range w.newsworthy.All() {
		e, o := w.entries.At(index), d.Object(index)
		what := e.news
		e.news = 0
		if o.Root == index {
			what = w.settleRoot(index, o, what)
		} else if o.Born == d.Tick {
			what &= frame.Reshaped // no client has had it, so none need have its root again
		}
		if what != 0 {
			d.News = append(d.News, frame.News{Tick: d.Tick, Index: index, What: what})
		}
	}
	clear(w.newsworthy)
}

// settleRoot updates the sets that a root is in, and returns the news that shards need of it.
// Rescoped costs a look from every connection, so it is left out where the grid or the object's
// holders find all whom it concerns.
func (w *World) settleRoot(index uint32, o *frame.Object, what frame.Event) frame.Event {
	d := &w.draft
	alive, born := o.Fate == frame.Alive, o.Born == d.Tick
	if always := alive && o.Route == Always; always != d.Always.Has(index) {
		d.Always.Put(index, always)
		d.TouchSets()
	}
	if born || !alive {
		w.unplaced.Add(index)
	}
	switch {
	case o.Fate >= frame.Flushed:
		return what
	case !alive && !w.filtered.Has(uint32(d.Class(index).Number)):
		return frame.Ended
	case born && alive && o.Route != Always && len(o.Tied().Groups)+len(o.Tied().Parents) == 0:
		return frame.Placed
	default:
		return what
	}
}

func (w *World) updateGrid() {
	d := &w.draft
	w.grid.Forget(d.Forgotten)
	w.moved.AndNot(w.unplaced)
	for number, rows := range w.moved.Words() {
		b := d.Blocks[number]
		to := b.Class.Layout.Positions(b.Rows)
		w.grid.Move(&w.blocks[number].places, &to, rows)
	}
	for index := range w.unplaced.All() {
		place, o := &w.blocks[index/64].places[index%64], d.Object(index)
		if *place != 0 {
			w.grid.Remove(*place)
			*place = 0
		}
		if o.Fate == frame.Alive && o.Route == Near {
			at, _ := d.Position(index)
			*place = w.grid.Add(index, grid.Point(at), o.Cull, !d.Active.Has(index))
		}
	}
	clear(w.moved)
	clear(w.unplaced)
}
