package grid

import (
	"math"
	"slices"

	"github.com/repnode/repnode/asm"
)

// area is the cells of one layer that an eye can reach.
type area struct {
	minX, minY, maxX, maxY int32
}

var nowhere = area{minX: 1}

func (a area) has(c cell) bool {
	return a.minX <= c.x && c.x <= a.maxX && a.minY <= c.y && c.y <= a.maxY
}

// findAreas works out which cells the eye reaches, and how far it can go before they change.
func (w *Watcher) findAreas(s *Snapshot) {
	x, y := ground(Point{w.eye.X, w.eye.Y, w.eye.Z}, s.yUp)
	slack := math.Inf(1)
	for i := range s.layers {
		l := &s.layers[i]
		if w.areas[i] = nowhere; l.pages == 0 {
			continue
		}
		reach := float64(float64(l.reach*w.eye.Outer) * (1 + rounding))
		edge := func(at float64) int32 {
			into := at - float64(math.Floor(at/l.side)*l.side)
			slack = min(slack, into, l.side-into)
			return l.cellOf(at)
		}
		w.areas[i] = area{edge(float64(x) - reach), edge(float64(y) - reach), edge(float64(x) + reach), edge(float64(y) + reach)}
	}
	w.areasTill = w.travelled + slack
}

func (w *Watcher) gainedPages(s *Snapshot) bool {
	for _, o := range s.opened {
		if o.tick > w.seen && w.areas[o.layer].has(o.cell) {
			return true
		}
	}
	return false
}

// rewatch makes the watches those of the pages in reach, and keeps what it knew of those that stay.
func (w *Watcher) rewatch(s *Snapshot, found *Finds) {
	for len(w.areas) < len(s.layers) {
		w.areas = append(w.areas, nowhere)
	}
	found.areas = append(found.areas[:0], w.areas...)
	was := found.areas
	if w.findAreas(s); slices.Equal(was, w.areas) && !w.gainedPages(s) {
		return
	}
	inBoth := func(c cell) bool { return was[c.layer].has(c) && w.areas[c.layer].has(c) }
	w.dropWatches(func(watch asm.Watch) bool {
		if p := &s.pages[watch.Page]; p.openedAt <= w.seen && inBoth(p.cell) {
			return false
		}
		found.add(watch.Page, watch.Outer)
		return true
	})
	for _, o := range s.opened {
		if o.tick > w.seen && o.tick == s.pages[o.page].openedAt && inBoth(o.cell) {
			w.watch(s, o.page)
		}
	}
	for layer, a := range w.areas {
		if a != was[layer] {
			w.watchNewCells(s, int32(layer), a, was[layer])
		}
	}
}

func (w *Watcher) dropWatches(drop func(asm.Watch) bool) {
	w.moving = slices.DeleteFunc(w.moving, drop)
	kept := 0
	for i, watch := range w.resting {
		if !drop(watch) {
			w.resting[kept], w.rests[kept], w.tills[kept] = watch, w.rests[i], w.tills[i]
			kept++
		}
	}
	w.resting, w.rests, w.tills = w.resting[:kept], w.rests[:kept], w.tills[:kept]
}

func (w *Watcher) watchNewCells(s *Snapshot, layer int32, a, was area) {
	// The cells of a vast area share buckets, and each bucket is walked once.
	vast := a.maxX-a.minX >= bucketsPerSide || a.maxY-a.minY >= bucketsPerSide
	for x := a.minX; x <= min(a.maxX, a.minX+bucketsPerSide-1); x++ {
		for y := a.minY; y <= min(a.maxY, a.minY+bucketsPerSide-1); y++ {
			if !vast && was.has(cell{layer, x, y}) {
				continue
			}
			for link := s.buckets[cell{layer, x, y}.bucket()]; link != 0; link = s.pages[link-1].next {
				if c := s.pages[link-1].cell; c.layer == layer && a.has(c) && !was.has(c) {
					w.watch(s, link-1)
				}
			}
		}
	}
}

func (w *Watcher) watch(s *Snapshot, page uint32) {
	if !s.layers[s.pages[page].layer].resting {
		w.moving = append(roomy(w.moving, 1), asm.Watch{Page: page})
		return
	}
	w.resting, w.rests = append(roomy(w.resting, 1), asm.Watch{Page: page}), append(roomy(w.rests, 1), unknown)
	w.tills = append(roomy(w.tills, 65), -1) // asm.AtMost reads 64 at a time
}

// roomy makes room for n more, and then some, so that a steady state allocates nothing.
func roomy[T any](list []T, n int) []T {
	if cap(list)-len(list) < n {
		return slices.Grow(list, 2*len(list)+n+32)
	}
	return list
}
