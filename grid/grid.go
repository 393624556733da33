package grid

import (
	"math"
	"math/bits"
	"slices"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/pool"
)

// Grid is the writable grid. It belongs to the world's owner.
type Grid struct {
	draft     Snapshot // its stale sets are what changed since the last Publish
	snapshots []*Snapshot

	bounds  []bounds // by page
	free    []uint32 // by page: the entries that can be given out
	closed  []uint32 // pages that belong to no cell
	removed pool.Queue[removal]
	emptied pool.Queue[removal] // the last of a page, when it was forgotten
	emptyAt []uint64            // by page
}

// bounds is where an object can move to and keep its entry.
type bounds struct {
	minX, minY, maxX, maxY float32
	resting                bool
	touched                bool // in this tick
}

// removal is an entry that still names its object, so that watchers can report who left.
type removal struct {
	place Place
	tick  uint64
}

// Place is an object's entry. The zero Place is none.
type Place uint32

func (p Place) split() (page, entry uint32) {
	return uint32(p-1) / asm.PageSize, uint32(p-1) % asm.PageSize
}

const allFree = 1<<asm.PageSize - 1

// New returns an empty grid whose first snapshot is of the given tick. The ground is the X-Y plane,
// or the X-Z plane if yUp.
func New(tick uint64, yUp bool) *Grid {
	g := &Grid{draft: Snapshot{tick: tick, yUp: yUp, buckets: make([]uint32, bucketsPerSide*bucketsPerSide)}}
	g.emptied.Reserve(256)
	g.draft.stirred = make([]uint32, 0, 256)
	return g
}

// Add puts an object in the grid. One that is resting costs watchers next to nothing while it does
// not move, and more than others when it does.
func (g *Grid) Add(object uint32, at Point, cull float32, resting bool) Place {
	c := g.cellAt(g.layerFor(cull, resting), at)
	number := g.pageWithRoom(c)
	entry := uint32(bits.TrailingZeros32(g.free[number]))
	g.free[number] &^= 1 << entry
	g.draft.pages[number].objects[entry] = object
	g.draft.spheres[number].Radius[entry] = cull
	g.draft.stalePages.Add(number)
	p := &g.draft.spheres[number]
	p.X[entry], p.Y[entry], p.Z[entry] = at.X, at.Y, at.Z
	g.touch(number)
	return Place(number*asm.PageSize + entry + 1)
}

// Move changes the positions of some of 64 objects, and their places where they change cell. Those with
// no place are passed over.
func (g *Grid) Move(places *[64]Place, to *[64]Point, which uint64) {
	for ; which != 0; which &= which - 1 {
		which = g.moveWithinCells(places, to, which)
		if i := bits.TrailingZeros64(which); which != 0 && places[i] != 0 {
			number, entry := places[i].split()
			g.Remove(places[i])
			places[i] = g.Add(g.draft.pages[number].objects[entry], to[i], g.draft.spheres[number].Radius[entry], g.bounds[number].resting)
		}
	}
}

// moveWithinCells is the common case of Move. It returns those that are left once it meets another.
func (g *Grid) moveWithinCells(places *[64]Place, to *[64]Point, which uint64) uint64 {
	bounds, spheres, yUp := g.bounds, g.draft.spheres, g.draft.yUp
	for i, end := bits.TrailingZeros64(which), bits.Len64(which); i < end; i++ {
		if which>>(i&63)&1 == 0 {
			continue
		}
		number, entry := places[i&63].split()
		if int(number) >= len(bounds) {
			return which >> i << i
		}
		at, b := to[i&63], &bounds[number]
		if x, y := ground(at, yUp); x < b.minX || x >= b.maxX || y < b.minY || y >= b.maxY {
			return which >> i << i
		}
		p := &spheres[number]
		if p.X[entry], p.Y[entry], p.Z[entry] = at.X, at.Y, at.Z; !b.touched {
			g.touch(number)
		}
	}
	return 0
}

// Remove takes an object out.
func (g *Grid) Remove(place Place) {
	number, entry := place.split()
	g.draft.spheres[number].Clear(int(entry))
	g.touch(number)
	*g.removed.Push() = removal{place, g.draft.tick}
}

func (g *Grid) touch(number uint32) {
	b := &g.bounds[number]
	b.touched = true
	g.draft.staleSpheres[number/64] |= 1 << (number % 64)
	if d := &g.draft; b.resting && d.changed[number] != d.tick {
		d.changed[number], d.restingAt, d.stirred = d.tick, d.tick, append(d.stirred, number)
	}
}

func (g *Grid) layerFor(cull float32, resting bool) int32 {
	_, exponent := math.Frexp(float64(cull))
	d := &g.draft
	i := slices.IndexFunc(d.layers, func(l layer) bool { return l.exponent == exponent && l.resting == resting })
	if i < 0 {
		// Moving objects are all tested each tick, so few cells are best; resting ones are tested
		// only near the edge of a view, so tight cells are.
		side := math.Ldexp(2, exponent)
		if resting {
			side /= 4
		}
		i, d.layers = len(d.layers), append(d.layers, layer{exponent: exponent, resting: resting, side: side})
	}
	if l := &d.layers[i]; cull > l.reach || l.pages == 0 {
		l.reach, d.layersAt = max(l.reach, cull), d.tick
		if resting {
			d.restingReach = max(d.restingReach, cull)
		}
	}
	return int32(i)
}

func (g *Grid) cellAt(layer int32, at Point) cell {
	x, y := ground(at, g.draft.yUp)
	l := &g.draft.layers[layer]
	return cell{layer, l.cellOf(float64(x)), l.cellOf(float64(y))}
}

func (g *Grid) pageWithRoom(c cell) uint32 {
	d := &g.draft
	for link := d.buckets[c.bucket()]; link != 0; link = d.pages[link-1].next {
		if g.free[link-1] != 0 && d.pages[link-1].cell == c {
			return link - 1
		}
	}
	number := g.unusedPage()
	l := &d.layers[c.layer]
	l.pages++
	minX, maxX := l.edges(c.x)
	minY, maxY := l.edges(c.y)
	g.bounds[number] = bounds{minX, minY, maxX, maxY, l.resting, false}
	d.pages[number].cell, d.pages[number].next, d.pages[number].openedAt = c, d.buckets[c.bucket()], d.tick
	d.buckets[c.bucket()] = number + 1
	d.opened = append(d.opened, opening{c, number, d.tick})
	return number
}

func (l *layer) edges(coordinate int32) (low, high float32) {
	low, high = float32(float64(coordinate)*l.side), float32(float64(coordinate+1)*l.side)
	switch coordinate {
	case -lastCell:
		low = -math.MaxFloat32
	case lastCell:
		high = math.MaxFloat32
	}
	return low, high
}

func (g *Grid) unusedPage() uint32 {
	if n := len(g.closed); n > 0 {
		number := g.closed[n-1]
		g.closed = g.closed[:n-1]
		return number
	}
	var empty asm.Page
	for i := range asm.PageSize {
		empty.Clear(i)
	}
	d := &g.draft
	d.spheres, d.pages, d.changed = append(d.spheres, empty), append(d.pages, page{}), append(d.changed, 0)
	g.bounds, g.free, g.emptyAt = append(g.bounds, bounds{}), append(g.free, allFree), append(g.emptyAt, 0)
	g.closed = slices.Grow(g.closed, len(d.pages))
	d.staleSpheres.Grow(len(d.pages)/64 + 1)
	return uint32(len(d.pages) - 1)
}

// linger is how many ticks an empty page stays with its cell. Opening one makes work for its watchers.
const linger = 32

// Forget tells the grid that every watcher has looked at the snapshot of this tick or a later one.
func (g *Grid) Forget(tick uint64) {
	for g.removed.Len() > 0 && g.removed.At(0).tick <= tick {
		place := g.removed.At(0).place
		g.removed.Pop(1)
		number, entry := place.split()
		if g.free[number] |= 1 << entry; g.free[number] == allFree && g.emptyAt[number] != g.draft.tick {
			g.emptyAt[number], *g.emptied.Push() = g.draft.tick, removal{place, g.draft.tick}
		}
	}
	for ; g.emptied.Len() > 0 && g.emptied.At(0).tick+linger <= g.draft.tick; g.emptied.Pop(1) {
		if number, _ := g.emptied.At(0).place.split(); g.free[number] == allFree && g.emptyAt[number] == g.emptied.At(0).tick {
			g.close(number)
		}
	}
	g.draft.opened = slices.DeleteFunc(g.draft.opened, func(o opening) bool { return o.tick <= tick })
}

func (g *Grid) close(number uint32) {
	d := &g.draft
	p := &d.pages[number]
	link := &d.buckets[p.bucket()]
	for *link != number+1 {
		if d.pages[*link-1].next == number+1 {
			d.stalePages.Add(*link - 1)
		}
		link = &d.pages[*link-1].next
	}
	*link = p.next
	d.stalePages.Add(number)
	if d.layers[p.layer].pages--; d.layers[p.layer].pages == 0 {
		d.layersAt = d.tick
	}
	g.closed = append(g.closed, number)
}

// NewSnapshot returns a snapshot to hand to Publish.
func (g *Grid) NewSnapshot() *Snapshot {
	s := &Snapshot{yUp: g.draft.yUp, buckets: slices.Clone(g.draft.buckets), stirred: make([]uint32, 0, 256)}
	for number := range uint32(len(g.draft.pages)) {
		s.stalePages.Add(number)
	}
	s.staleSpheres = slices.Clone(s.stalePages)
	g.snapshots = append(g.snapshots, s)
	return s
}

// Publish brings a snapshot that no watcher is reading up to date, by copying the pages that
// changed since it was last published, and ends the tick.
func (g *Grid) Publish(s *Snapshot) {
	d := &g.draft
	for _, other := range g.snapshots {
		other.staleSpheres.Or(d.staleSpheres)
		other.stalePages.Or(d.stalePages)
	}
	for number := range d.staleSpheres.All() {
		g.bounds[number].touched = false
	}
	n := len(d.pages)
	s.spheres, s.pages, s.changed = pool.Resize(s.spheres, n), pool.Resize(s.pages, n), pool.Resize(s.changed, n)
	for w, mask := range s.staleSpheres.Words() {
		for start, end := range bitarray.Runs(mask) {
			start, end = 64*w+start, 64*w+end
			copy(s.spheres[start:end], d.spheres[start:end])
			copy(s.changed[start:end], d.changed[start:end])
		}
	}
	for number := range s.stalePages.All() {
		was, is := s.pages[number].bucket(), d.pages[number].bucket()
		s.buckets[was], s.buckets[is] = d.buckets[was], d.buckets[is]
		s.pages[number] = d.pages[number]
	}
	s.layers, s.opened = append(s.layers[:0], d.layers...), append(s.opened[:0], d.opened...)
	s.stirred, d.stirred = append(s.stirred[:0], d.stirred...), d.stirred[:0]
	s.tick, s.layersAt, s.restingAt, s.restingReach = d.tick, d.layersAt, d.restingAt, d.restingReach
	for _, stale := range [...]bitarray.Set{s.staleSpheres, s.stalePages, d.staleSpheres, d.stalePages} {
		clear(stale)
	}
	d.tick++
}
