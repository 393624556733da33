package asm

import (
	"math"
	"math/bits"
)

// PageSize is the number of spheres in a Page.
const PageSize = 32

// Page is a column of spheres. An unused entry has X at +Inf, which no eye reaches.
type Page struct {
	X, Y, Z, Radius [PageSize]float32
}

// Eye is a point to test spheres against, twice: with their radii scaled by Inner, and by Outer,
// which is no smaller.
type Eye struct {
	X, Y, Z      float32
	Inner, Outer float32
}

// Watch remembers which spheres of one page held an eye when it was last scanned.
type Watch struct {
	Page         uint32
	Inner, Outer uint32
	// Crossed has the spheres whose inner radius the eye entered, or whose outer radius it left,
	// at that scan.
	Crossed uint32
}

// Scan brings each watch up to date and reports whether any has a crossing.
// The vector kernels do not check that a watch's page is within pages.
func Scan(pages []Page, watches []Watch, eye *Eye) bool { return scan(pages, watches, eye) != 0 }

// Slack returns how far the eye is from the nearest of the inner surfaces of some of a page's spheres,
// and the outer surfaces of others.
func Slack(page *Page, eye *Eye, inner, outer uint32) float32 { return slack(page, eye, inner, outer) }

// DistanceSquared is the kernels' own arithmetic, for callers that must agree with them at the
// very edge. The conversions keep the compiler from fusing a multiply with an add.
func (e *Eye) DistanceSquared(x, y, z float32) float32 {
	dx, dy, dz := x-e.X, y-e.Y, z-e.Z
	return float32(float32(dx*dx)+float32(dy*dy)) + float32(dz*dz)
}

// Within is the kernels' test of a squared distance against a scaled radius.
func Within(distanceSquared, radius, scale float32) bool {
	r := radius * scale
	return distanceSquared <= r*r
}

var hole = float32(math.Inf(1))

// Clear marks entry i unused.
func (p *Page) Clear(i int) { p.X[i] = hole }

func scanGo(pages []Page, watches []Watch, eye *Eye) (crossed uint32) {
	e := *eye
	for i := range watches {
		w := &watches[i]
		p := &pages[w.Page]
		var inner, outer uint32
		for j := PageSize - 1; j >= 0; j-- {
			outer += outer + bit(e.holds(p, j, e.Outer))
		}
		for left := outer; left != 0; left &= left - 1 {
			inner |= left & -left & -bit(e.holds(p, bits.TrailingZeros32(left)%PageSize, e.Inner))
		}
		w.Crossed = inner&^w.Inner | w.Outer&^outer
		w.Inner, w.Outer = inner, outer
		crossed |= w.Crossed
	}
	return crossed
}

func (e *Eye) holds(p *Page, j int, scale float32) bool {
	return Within(e.DistanceSquared(p.X[j], p.Y[j], p.Z[j]), p.Radius[j], scale)
}

func slackGo(p *Page, e *Eye, inner, outer uint32) float32 {
	// Floats without a sign order as their bits do, and integers need no care for NaN.
	const magnitude = 1<<31 - 1
	least := math.Float32bits(hole)
	for j := range PageSize {
		d := float32(math.Sqrt(float64(e.DistanceSquared(p.X[j], p.Y[j], p.Z[j]))))
		least = min(least,
			math.Float32bits(d-float32(p.Radius[j]*e.Inner))&magnitude|(inner>>j&1-1),
			math.Float32bits(d-float32(p.Radius[j]*e.Outer))&magnitude|(outer>>j&1-1))
	}
	return math.Float32frombits(least)
}

func bit(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}

// AtMost returns a bit for each of the first 64 values that is not above the limit. The slice must have
// capacity for 64, whatever its length.
func AtMost(values []float32, limit float32) uint64 {
	return atMost((*[64]float32)(values[:64]), limit) & (1<<min(len(values), 64) - 1)
}

func atMostGo(values *[64]float32, limit float32) (mask uint64) {
	for i := 63; i >= 0; i-- {
		mask = mask<<1 | uint64(bit(values[i] <= limit))
	}
	return mask
}
