package grid

import (
	"math"
	"slices"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bitarray"
)

// Watcher follows one view through a grid's snapshots. It belongs to one goroutine, and its zero
// value is ready. It may skip snapshots, as long as Grid.Forget is told the truth.
type Watcher struct {
	eye       asm.Eye
	seen      uint64  // the tick of the last look
	travelled float64 // by the eye, in all; what is known to hold is so until this reaches a mark
	areasTill float64
	moving    []asm.Watch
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

// Finds collects what watchers find. It is scratch space for one goroutine.
type Finds struct {
	// Objects has each object whose cull distance times the eye's Inner was entered, or times its
	// Outer was left, and some more; an object may be there twice. A caller can add its own.
	Objects []uint32

	entries []int32 // where Objects still has an entry's number in place of its object
	areas   []area
	due     []int32
}

// NewFinds returns a Finds with room for what a tick usually brings.
func NewFinds() Finds {
	const room = 1024
	return Finds{make([]uint32, 0, room), make([]int32, 0, room), make([]area, 0, 16), make([]int32, 0, room)}
}

func (f *Finds) add(page, entries uint32) {
	for entry := range bitarray.Bits(uint64(entries)) {
		f.entries, f.Objects = append(f.entries, int32(len(f.Objects))), append(f.Objects, page*asm.PageSize+uint32(entry))
	}
}

// Resolve makes Objects fit to read. Looking them all up in one go overlaps the cache misses.
func (f *Finds) Resolve(s *Snapshot) {
	for _, i := range f.entries {
		f.Objects[i] = s.objects[f.Objects[i]/asm.PageSize][f.Objects[i]%asm.PageSize]
	}
	f.entries = f.entries[:0]
}

// Look moves the eye, and adds to found. Inner and outer are as in asm.Eye.
func (w *Watcher) Look(s *Snapshot, at Point, inner, outer float32, found *Finds) {
	e := &w.eye
	w.travelled += float64(math.Sqrt(float64(e.DistanceSquared(at.X, at.Y, at.Z))) * (1 + rounding))
	e.X, e.Y, e.Z = at.X, at.Y, at.Z
	if inner != e.Inner || outer != e.Outer || w.travelled > maxTravel {
		e.Inner, e.Outer, w.travelled, w.areasTill, w.doubts = inner, outer, 0, 0, true
	}
	if w.travelled >= w.areasTill || s.layersAt > w.seen || w.gainedPages(s) {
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
// reasons than what it found. The snapshot is that of the last Look.
func (w *Watcher) Doubt(s *Snapshot) {
	if !w.doubts {
		// An object may have passed its outer surface unseen, and the eye's next step can take it out again.
		asm.Scan(s.spheres, w.resting, &w.eye)
		w.doubts = true
	}
}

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
	margin := float64((float64(s.restingReach*w.eye.Outer) + w.travelled) * rounding)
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
		w.tills[due[j]] = float32(w.travelled + float64(slack*(1-rounding)) - margin)
	}
}

// findChanges forgets what was known of the resting pages that changed, or of all if there are doubts.
func (w *Watcher) findChanges(s *Snapshot) {
	if !w.doubts && w.seen+1 == s.tick && 4*len(s.stirred) < len(w.resting) {
		for _, page := range s.stirred {
			if c := s.pages[page].cell; w.areas[c.layer].has(c) {
				i := slices.IndexFunc(w.resting, func(watch asm.Watch) bool { return watch.Page == page })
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

// Stop ends the view, and adds all that it held to found.
func (w *Watcher) Stop(found *Finds) {
	for _, watches := range [...][]asm.Watch{w.moving, w.resting} {
		for _, watch := range watches {
			found.add(watch.Page, watch.Outer)
		}
	}
	*w = Watcher{}
}
