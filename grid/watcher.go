package grid

import (
	"cmp"
	"math"
	"slices"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/pool"
)

// Watcher follows one view through a grid's snapshots. It belongs to one goroutine, and its zero
// value is ready. It may skip snapshots, as long as Grid.Forget is told the truth.
type Watcher struct {
	eye       asm.Eye
	seen      uint64  // the tick of the last look
	travelled float64 // by the eye, in all; what is known to hold is so until this reaches a mark
	areasTill float64
	moving    []asm.Watch // sorted by page, as resting is
	resting   []asm.Watch
	rests     []rest    // for each of resting
	tills     []float32 // for each too: nothing happens in it before the eye has travelled this far

	doubts bool
	areas  []area // by layer
}

// rest is what spares a resting page its next scans. Between the two surfaces an object keeps its
// state, so only one of them matters to it, once the watcher knows which.
type rest struct {
	held, unheld uint32 // entries that may be so
}

var unknown = rest{allFree, allFree}

// area is the cells of one layer that the eye can reach.
type area struct {
	minX, minY, maxX, maxY int32
}

var nowhere = area{minX: 1}

func (a area) has(c cell) bool {
	return a.minX <= c.x && c.x <= a.maxX && a.minY <= c.y && c.y <= a.maxY
}

// Finds collects what watchers find. It is scratch space for one goroutine.
type Finds struct {
	// Objects has each object whose cull distance times the eye's Inner was entered, or times its
	// Outer was left, and some more; an object may be there twice. A caller can add its own.
	Objects []uint32

	entries         []int32 // where Objects still has an entry's number in place of its object
	moving, resting []asm.Watch
	due             []int32
}

// NewFinds returns a Finds with room for what a tick usually brings.
func NewFinds() Finds {
	const room = 1024
	return Finds{make([]uint32, 0, room), make([]int32, 0, room), make([]asm.Watch, 0, room), make([]asm.Watch, 0, room), make([]int32, 0, room)}
}

func (f *Finds) add(page, entries uint32) {
	for entry := range bitarray.Bits(uint64(entries)) {
		f.entries, f.Objects = append(f.entries, int32(len(f.Objects))), append(f.Objects, page*asm.PageSize+uint32(entry))
	}
}

// Resolve makes Objects fit to read. Looking them all up in one go overlaps the cache misses.
func (f *Finds) Resolve(s *Snapshot) {
	for _, i := range f.entries {
		f.Objects[i] = s.pages[f.Objects[i]/asm.PageSize].objects[f.Objects[i]%asm.PageSize]
	}
	f.entries = f.entries[:0]
}

// Look moves the eye, and adds to found. Inner and outer are as in asm.Eye.
func (w *Watcher) Look(s *Snapshot, at Point, inner, outer float32, found *Finds) {
	e := &w.eye
	w.travelled += math.Sqrt(float64(e.DistanceSquared(at.X, at.Y, at.Z))) * (1 + rounding)
	e.X, e.Y, e.Z = at.X, at.Y, at.Z
	if inner != e.Inner || outer != e.Outer || w.travelled > maxTravel {
		e.Inner, e.Outer, w.travelled, w.areasTill, w.doubts = inner, outer, 0, 0, true
	}
	if (w.travelled >= w.areasTill || s.layersAt > w.seen) && w.areasChanged(s) || w.gainedPages(s) {
		w.rewatch(s, found)
	}
	if asm.Scan(s.spheres, w.moving, &w.eye) {
		for _, watch := range w.moving {
			found.add(watch.Page, watch.Crossed)
		}
	}
	if len(w.resting) > 0 {
		w.scanResting(s, found)
	}
	w.seen = s.tick
}

const (
	// rounding is more than the relative error of a distance in float32.
	rounding = 1e-5
	// maxTravel keeps small steps from being lost in the sum after a vast one.
	maxTravel = 1e4
)

// Prefetch asks for what the next Look will read first.
func (w *Watcher) Prefetch() {
	asm.PrefetchAll(w.moving)
	asm.PrefetchAll(w.tills)
}

// Eye returns where the watcher last looked from.
func (w *Watcher) Eye() *asm.Eye { return &w.eye }

// Doubt tells the watcher that a resting object between its two surfaces may be held, or not, for other
// reasons than what it found.
func (w *Watcher) Doubt() { w.doubts = true }

// scanResting scans only the pages that changed, or that have a surface which the eye may have reached.
func (w *Watcher) scanResting(s *Snapshot, found *Finds) {
	if w.doubts || s.restingAt > w.seen {
		w.findChanges(s)
	}

	due, travelled := found.due[:0], float32(w.travelled)
	for first := 0; first < len(w.tills); first += 64 {
		for i := range bitarray.Bits(asm.AtMost(w.tills[first:], travelled)) {
			due = append(due, int32(first+i))
			asm.Prefetch(&w.resting[first+i])
			asm.Prefetch(&w.rests[first+i])
		}
	}
	found.due = due
	margin := (float64(s.restingReach*w.eye.Outer) + w.travelled) * rounding
	const ahead = 4
	for j := -ahead; j < len(due) && len(due) > 0; j++ {
		if j+ahead < len(due) {
			asm.PrefetchAll(s.spheres[w.resting[due[j+ahead]].Page:][:1])
		}
		if j < 0 {
			continue
		}
		asm.Scan(s.spheres, w.resting[due[j]:][:1], &w.eye)
		watch, r := w.resting[due[j]], &w.rests[due[j]]
		if crossed := watch.Crossed & (watch.Inner&r.unheld | r.held&^watch.Outer); crossed != 0 {
			found.add(watch.Page, crossed)
		}
		r.held, r.unheld = r.held&watch.Outer|watch.Inner, r.unheld&^watch.Inner|^watch.Outer
		slack := float64(asm.Slack(&s.spheres[watch.Page], &w.eye, r.unheld, r.held))
		w.tills[due[j]] = float32(w.travelled + slack*(1-rounding) - margin)
	}
}

// findChanges forgets what was known of the resting pages that changed, or of all if there are doubts.
func (w *Watcher) findChanges(s *Snapshot) {
	if !w.doubts && w.seen+1 == s.tick && 4*len(s.stirred) < len(w.resting) {
		for _, page := range s.stirred {
			if c := s.pages[page].cell; w.areas[c.layer].has(c) {
				i, _ := slices.BinarySearchFunc(w.resting, asm.Watch{Page: page}, byPage)
				w.rests[i], w.tills[i] = unknown, -1
			}
		}
		return
	}
	for i := range w.resting {
		if w.doubts || s.changed[w.resting[i].Page] > w.seen {
			w.rests[i], w.tills[i] = unknown, -1
		}
	}
	w.doubts = false
}

func byPage(a, b asm.Watch) int { return cmp.Compare(a.Page, b.Page) }

// areasChanged works out again which cells the eye reaches, and how far it can go before they change.
func (w *Watcher) areasChanged(s *Snapshot) (changed bool) {
	x, y := ground(Point{w.eye.X, w.eye.Y, w.eye.Z}, s.yUp)
	slack := math.Inf(1)
	for i := range s.layers {
		l, a := &s.layers[i], nowhere
		if l.pages > 0 {
			reach := float64(l.reach*w.eye.Outer) * (1 + rounding)
			edge := func(at float64) int32 {
				into := at - math.Floor(at/l.side)*l.side
				slack = min(slack, into, l.side-into)
				return l.cellOf(at)
			}
			a = area{edge(float64(x) - reach), edge(float64(y) - reach), edge(float64(x) + reach), edge(float64(y) + reach)}
		}
		if i == len(w.areas) {
			w.areas = append(w.areas, nowhere)
		}
		changed = changed || a != w.areas[i]
		w.areas[i] = a
	}
	w.areasTill = w.travelled + slack
	return changed
}

func (w *Watcher) gainedPages(s *Snapshot) bool {
	for _, o := range s.opened {
		if o.tick > w.seen && w.areas[o.layer].has(o.cell) {
			return true
		}
	}
	return false
}

// rewatch lists the pages in the areas, and keeps what it knew of those that it had.
func (w *Watcher) rewatch(s *Snapshot, found *Finds) {
	found.moving, found.resting = found.moving[:0], found.resting[:0]
	for i, a := range w.areas {
		if s.layers[i].resting {
			found.resting = s.appendPages(found.resting, int32(i), a)
		} else {
			found.moving = s.appendPages(found.moving, int32(i), a)
		}
	}
	w.moving = carryOver(w.moving, found.moving, found)
	w.resting = carryOver(w.resting, found.resting, found)
	w.rests, w.doubts = pool.Resize(w.rests, cap(w.resting))[:len(w.resting)], true
	w.tills = pool.Resize(w.tills, cap(w.resting)+64)[:len(w.resting)]
}

func (s *Snapshot) appendPages(watches []asm.Watch, layer int32, a area) []asm.Watch {
	// The cells of a vast area share buckets, and each bucket is walked once.
	for x := a.minX; x <= min(a.maxX, a.minX+bucketsPerSide-1); x++ {
		for y := a.minY; y <= min(a.maxY, a.minY+bucketsPerSide-1); y++ {
			for link := s.buckets[cell{layer, x, y}.bucket()]; link != 0; link = s.pages[link-1].next {
				if c := s.pages[link-1].cell; c.layer == layer && a.has(c) {
					watches = append(watches, asm.Watch{Page: link - 1})
				}
			}
		}
	}
	return watches
}

// carryOver returns next in old's memory, with the masks of the pages that are in both.
func carryOver(old, next []asm.Watch, found *Finds) []asm.Watch {
	slices.SortFunc(next, byPage)
	i := 0
	for _, watch := range old {
		for i < len(next) && next[i].Page < watch.Page {
			i++
		}
		if i < len(next) && next[i].Page == watch.Page {
			next[i] = watch
		} else {
			found.add(watch.Page, watch.Outer)
		}
	}
	if len(next) > cap(old) { // with room to spare, so that a steady state allocates nothing
		old = make([]asm.Watch, 0, 16+2*len(next))
	}
	return append(old[:0], next...)
}

// Stop ends the view, and adds all that it held to found.
func (w *Watcher) Stop(found *Finds) {
	*w = Watcher{moving: carryOver(w.moving, nil, found), resting: carryOver(w.resting, nil, found)}
}
