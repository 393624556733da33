package grid

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/asm"
)

type thing struct {
	place Place
	at    Point
	cull  float32
}

// view keeps a scope from nothing but what its watcher finds.
type view struct {
	Watcher
	eye   asm.Eye
	scope map[uint32]bool
	seen  uint64
}

func (v *view) reaches(th thing, held bool) bool {
	scale := v.eye.Inner
	if held {
		scale = v.eye.Outer
	}
	return th.place != 0 && asm.Within(v.eye.DistanceSquared(th.at.X, th.at.Y, th.at.Z), th.cull, scale)
}

func TestWatchersAgreeWithAllPairs(t *testing.T) {
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 0))
		side, origin := []float32{100, 2000, 1e5}[seed%3], []float32{0, -3e4, 2e9}[seed/3%3]
		anywhere := func() Point {
			return Point{origin + r.Float32()*side, r.Float32() * side, r.Float32() * side / 8}
		}
		nudge := func(p Point) Point {
			if r.IntN(50) == 0 {
				return anywhere()
			}
			return Point{p.X + (r.Float32()-0.5)*side/50, p.Y + (r.Float32()-0.5)*side/50, p.Z}
		}
		g, things, views := New(1, seed%2 == 1), make([]thing, 300), make([]view, 4)
		var snapshots []*Snapshot
		for i := range views {
			views[i] = view{eye: asm.Eye{X: origin, Inner: 1, Outer: 1.1}, scope: map[uint32]bool{}}
		}
		hits := 0
		for tick := uint64(1); tick < 150+seed%4/3*400; tick++ {
			if tick%50 == 1 {
				snapshots = append(snapshots, nil)
			}
			turn := r.IntN(len(snapshots))
			s := g.Edit(snapshots[turn])
			snapshots[turn] = s
			g.Forget(slices.MinFunc(views, func(a, b view) int { return cmp.Compare(a.seen, b.seen) }).seen)
			for range r.IntN(60) {
				i := r.IntN(len(things))
				switch th := &things[i]; {
				case th.place == 0:
					th.at, th.cull = anywhere(), side*[]float32{0.001, 0.1, 0.12, 0.4}[r.IntN(4)]
					th.place = g.Add(uint32(i), th.at, th.cull, r.IntN(2) == 0)
				case r.IntN(6) == 0:
					g.Remove(th.place)
					th.place = 0
				default:
					th.at = move(g, &th.place, nudge(th.at))
				}
			}
			g.Publish()
			for i := range views {
				v := &views[i]
				if r.IntN(4) > 0 {
					v.look(r, s, nudge(Point{v.eye.X, v.eye.Y, v.eye.Z}), things)
					v.seen = tick
					for j, th := range things {
						held := v.scope[uint32(j)]
						require.Equal(t, v.reaches(th, held), held, "seed %d, tick %d, object %d", seed, tick, j)
					}
					hits += len(v.scope)
				}
			}
		}
		require.Positive(t, hits, "seed %d", seed)
	}
}

func (v *view) look(r *rand.Rand, s *Snapshot, at Point, things []thing) {
	var found Finds
	v.eye.X, v.eye.Y, v.eye.Z = at.X, at.Y, at.Z
	switch r.IntN(40) {
	case 0:
		v.eye.Inner = 0.5 + 3*r.Float32()
		v.eye.Outer = 1.1 * v.eye.Inner
	case 1:
		v.Stop(&found)
	}
	v.Look(s, at, v.eye.Inner, v.eye.Outer, &found)
	found.Resolve(s)
	for _, i := range found.Objects {
		if v.scope[i] = v.reaches(things[i], v.scope[i]); !v.scope[i] {
			delete(v.scope, i)
		}
	}
}

func TestRestingObjectThatIsHeldForOtherReasonsIsFoundWhenItLeavesAtOnce(t *testing.T) {
	for name, leave := range map[string]func(*Watcher, *Snapshot, *Finds){
		"a step":    func(w *Watcher, s *Snapshot, found *Finds) { w.Look(s, Point{X: 111}, 1, 1.1, found) },
		"a jump":    func(w *Watcher, s *Snapshot, found *Finds) { w.Look(s, Point{X: 1e3}, 1, 1.1, found) },
		"no view":   func(w *Watcher, _ *Snapshot, found *Finds) { w.Stop(found) },
		"its range": func(w *Watcher, s *Snapshot, found *Finds) { w.Look(s, Point{X: 109}, 0.5, 0.55, found) },
	} {
		g := New(1, false)
		s := g.Edit(nil)
		g.Add(7, Point{}, 100, true)
		g.Publish()
		var w Watcher
		var found Finds
		for _, x := range []float32{115, 109} { // too short a way to reach the inner surface
			w.Look(s, Point{X: x}, 1, 1.1, &found)
			g.Edit(s)
			g.Publish()
		}
		require.Empty(t, found.Objects)
		w.Doubt(s)
		leave(&w, s, &found)
		found.Resolve(s)
		require.Contains(t, found.Objects, uint32(7), name)
	}
}

func TestPagesAreUsedAgain(t *testing.T) {
	g := New(1, false)
	s := g.Edit(nil)
	place := g.Add(0, Point{}, 10, false)
	for tick := uint64(1); tick < 1000; tick++ {
		move(g, &place, Point{X: 100 * float32(tick)})
		g.Publish()
		g.Edit(s)
		g.Forget(tick)
	}
	require.LessOrEqual(t, len(s.pages), linger+2)
}

func TestPageThatIsUsedAgainInReachIsWatchedOnce(t *testing.T) {
	g := New(1, false)
	s := g.Edit(nil)
	g.Add(0, Point{}, 10, false) // keeps the layer in use
	place := g.Add(1, Point{X: 100}, 10, false)
	var w Watcher
	for tick := uint64(1); tick < 2*linger; tick++ {
		move(g, &place, Point{X: 100, Y: 40 * float32(tick)})
		g.Publish()
		w.Look(s, Point{}, 1e4, 1e4, new(Finds))
		g.Edit(s)
		g.Forget(tick)
		require.LessOrEqual(t, len(w.moving), len(s.pages), "tick %d", tick)
	}
}

// move takes an object as near to a point as whole steps do, and returns where that is.
func move(g *Grid, place *Place, to Point) (at Point) {
	const row = 9
	step := float64(max(to.X, -to.X, to.Y, -to.Y, to.Z, -to.Z, 1)) / (1 << 30)
	steps := func(x float32) uint32 { return uint32(int32(float64(x) / step)) }
	places := [64]Place{row: *place}
	positions := asm.Positions{Words: append(make([]uint32, 4*row), steps(to.X), steps(to.Y), steps(to.Z), 0), Stride: 4, Step: step}
	g.Move(&places, &positions, 1<<row|1<<3)
	*place = places[row]
	at.X, at.Y, at.Z = positions.At(row)
	return at
}
