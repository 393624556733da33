package grid

import (
	"math"
	"math/bits"
	"slices"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/pool"
)

// Grid is the writable grid. It belongs to the world's owner, who changes it between Edit and Publish.
type Grid struct {
	now       *Snapshot // the newest, which is edited in place
	snapshots []*Snapshot

	fences   []asm.Fence  // by page: where an object can move to and keep its entry
	free     []uint32     // by page: the entries that can be given out
	resting  bitarray.Set // pages
	touched  bitarray.Set // pages whose spheres changed in this tick
	reshaped bitarray.Set // pages whose objects, cell or link did
	closed   []uint32     // pages that belong to no cell
	removed  pool.Queue[removal]
	emptied  pool.Queue[removal] // the last of a page, when it was forgotten
	emptyAt  []uint64            // by page
}

// removal is an entry that still names its object, so that watchers can report who left.
type removal struct {
	place Place
	tick  uint64
}

// Place is an object's entry, as asm.Move takes it. The zero Place is none.
type Place = uint32

func split(p Place) (page, entry uint32) { return (p - 1) / asm.PageSize, (p - 1) % asm.PageSize }

const allFree = 1<<asm.PageSize - 1

// New returns an empty grid whose first snapshot is of the given tick. The ground is the X-Y plane,
// or the X-Z plane if yUp.
func New(tick uint64, yUp bool) *Grid {
	g := &Grid{now: &Snapshot{tick: tick - 1, yUp: yUp, buckets: make([]uint32, bucketsPerSide*bucketsPerSide)}}
	g.emptied.Reserve(256)
	return g
}

// Add puts an object in the grid. One that is resting costs watchers next to nothing while it does
// not move, and more than others when it does.
func (g *Grid) Add(object uint32, at Point, cull float32, resting bool) Place {
	c := g.cellAt(g.layerFor(cull, resting), at)
	number := g.pageWithRoom(c)
	entry := uint32(bits.TrailingZeros32(g.free[number]))
	g.free[number] &^= 1 << entry
	g.now.objects[number][entry] = object
	p := &g.now.spheres[number]
	p.X[entry], p.Y[entry], p.Z[entry], p.Radius[entry] = at.X, at.Y, at.Z, cull
	g.touched.Add(number)
	g.reshaped.Add(number)
	return number*asm.PageSize + entry + 1
}

// Move changes the positions of some of 64 objects, and their places where they change cell. Those with
// no place are passed over.
func (g *Grid) Move(places *[64]Place, to *asm.Positions, which uint64) {
	left := asm.Move(&asm.Field{Pages: g.now.spheres, Fences: g.fences, Touched: g.touched}, places, to, which)
	for i := range bitarray.Bits(left) {
		if places[i] != 0 {
			number, entry := split(places[i])
			x, y, z := to.At(i)
			g.Remove(places[i])
			places[i] = g.Add(g.now.objects[number][entry], Point{x, y, z}, g.now.spheres[number].Radius[entry], g.resting.Has(number))
		}
	}
}

// Remove takes an object out.
func (g *Grid) Remove(place Place) {
	number, entry := split(place)
	g.now.spheres[number].Clear(int(entry))
	g.touched.Add(number)
	*g.removed.Push() = removal{place, g.now.tick}
}

func (g *Grid) layerFor(cull float32, resting bool) int32 {
	_, exponent := math.Frexp(float64(cull))
	d := g.now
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
	x, y := ground(at, g.now.yUp)
	l := &g.now.layers[layer]
	return cell{layer, l.cellOf(float64(x)), l.cellOf(float64(y))}
}

func (g *Grid) pageWithRoom(c cell) uint32 {
	d := g.now
	for link := d.buckets[c.bucket()]; link != 0; link = d.pages[link-1].next {
		if g.free[link-1] != 0 && d.pages[link-1].cell == c {
			return link - 1
		}
	}
	number := g.unusedPage()
	l := &d.layers[c.layer]
	l.pages++
	g.fences[number] = l.fence(c, d.yUp)
	g.resting.Put(number, l.resting)
	d.pages[number].cell, d.pages[number].next, d.pages[number].openedAt = c, d.buckets[c.bucket()], d.tick
	d.buckets[c.bucket()] = number + 1
	d.opened = append(d.opened, opening{c, number, d.tick})
	return number
}

func (l *layer) fence(c cell, yUp bool) asm.Fence {
	across, up := 1, 2
	if yUp {
		across, up = up, across
	}
	var f asm.Fence
	f.Low[0], f.High[0] = l.edges(c.x)
	f.Low[across], f.High[across] = l.edges(c.y)
	f.Low[up], f.High[up] = -math.MaxFloat32, math.MaxFloat32
	return f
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
	d := g.now
	d.spheres, d.pages, d.changed = append(d.spheres, empty), append(d.pages, page{}), append(d.changed, 0)
	d.objects = append(d.objects, [asm.PageSize]uint32{})
	g.fences, g.free, g.emptyAt = append(g.fences, asm.Fence{}), append(g.free, allFree), append(g.emptyAt, 0)
	g.closed = slices.Grow(g.closed, len(d.pages))

	return uint32(len(d.pages) - 1)
}

// linger is how many ticks an empty page stays with its cell. Opening one makes work for its watchers.
// Only mostLingering do, or objects that keep jumping about would each hold a page for each of those ticks.
const linger, mostLingering = 32, 4096

// Forget tells the grid that every watcher has looked at the snapshot of this tick or a later one.
func (g *Grid) Forget(tick uint64) {
	for g.removed.Len() > 0 && g.removed.At(0).tick <= tick {
		place := g.removed.At(0).place
		g.removed.Pop(1)
		number, entry := split(place)
		if g.free[number] |= 1 << entry; g.free[number] == allFree && g.emptyAt[number] != g.now.tick {
			g.emptyAt[number], *g.emptied.Push() = g.now.tick, removal{place, g.now.tick}
		}
	}
	for ; g.emptied.Len() > mostLingering || g.emptied.Len() > 0 && g.emptied.At(0).tick+linger <= g.now.tick; g.emptied.Pop(1) {
		if number, _ := split(g.emptied.At(0).place); g.free[number] == allFree && g.emptyAt[number] == g.emptied.At(0).tick {
			g.close(number)
		}
	}
	g.now.opened = slices.DeleteFunc(g.now.opened, func(o opening) bool { return o.tick <= tick })
}

func (g *Grid) close(number uint32) {
	d := g.now
	p := &d.pages[number]
	link := &d.buckets[p.bucket()]
	for *link != number+1 {
		if d.pages[*link-1].next == number+1 {
			g.reshaped.Add(*link - 1)
		}
		link = &d.pages[*link-1].next
	}
	*link = p.next
	g.reshaped.Add(number)
	if d.layers[p.layer].pages--; d.layers[p.layer].pages == 0 {
		d.layersAt = d.tick
	}
	g.closed = append(g.closed, number)
}
