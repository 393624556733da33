package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/tidwall/rtree"

	"github.com/repnode/repnode/perf"
)

// padding is how far an actor can move, in metres, before its box is replaced.
const padding = 4

type box struct{ least, most [2]float32 }

func around(x, y, reach float32) box {
	return box{[2]float32{x - reach, y - reach}, [2]float32{x + reach, y + reach}}
}

func (b box) holds(x, y float32) bool {
	return x >= b.least[0] && x <= b.most[0] && y >= b.least[1] && y <= b.most[1]
}

// point is in float64 so that a distance is the same here as in JavaScript, to the last bit.
type point struct{ x, y, z float64 }

func (f *frame) at(slot int) point {
	return point{float64(f.x[slot]), float64(f.y[slot]), float64(f.z[slot])}
}

func (f *frame) eye(client int) point {
	return point{float64(f.eyes[3*client]), float64(f.eyes[3*client+1]), float64(f.eyes[3*client+2])}
}

func (p point) sees(q point, radius float64) bool {
	x, y, z := q.x-p.x, q.y-p.y, q.z-p.z
	return float64(x*x)+float64(y*y)+float64(z*z) <= radius*radius // the conversions forbid fusing
}

// tree does the work of repnode's gather with tidwall/rtree: upkeep, queries, who entered and left.
type tree struct {
	index   rtree.RTreeGN[float32, int32] // of slots
	radius  float32
	boxes   []box
	listed  []bool
	points  []point
	viewers []viewer
	hits    []int32

	marks []uint32 // a slot has the current mark while the current viewer holds it but has not found it again
	mark  uint32
}

type viewer struct{ held, entered, left []int32 }

func newTree(s stage) *tree {
	return &tree{
		radius: s.Radius, viewers: make([]viewer, s.Conns), hits: make([]int32, s.slots+1),
		boxes: make([]box, s.slots), listed: make([]bool, s.slots), points: make([]point, s.slots), marks: make([]uint32, s.slots),
	}
}

// gather returns how many objects the clients see between them.
func (t *tree) gather(f *frame) (pairs int) {
	t.update(f)
	for client := range t.viewers {
		hits := t.search(f.eye(client))
		t.compare(&t.viewers[client], hits)
		pairs += len(hits)
	}
	return pairs
}

func (t *tree) update(f *frame) {
	for slot, id := range f.id {
		b, x, y := &t.boxes[slot], f.x[slot], f.y[slot]
		t.points[slot] = f.at(slot)
		if t.listed[slot] {
			if id != 0 && b.holds(x, y) {
				continue
			}
			t.index.Delete(b.least, b.most, int32(slot))
		}
		if t.listed[slot] = id != 0; id != 0 {
			*b = around(x, y, padding)
			t.index.Insert(b.least, b.most, int32(slot))
		}
	}
}

// search tests distances in a loop of its own, which has no branch to mispredict.
func (t *tree) search(eye point) []int32 {
	b, near := around(float32(eye.x), float32(eye.y), t.radius), t.hits[:0]
	t.index.Search(b.least, b.most, func(_, _ [2]float32, slot int32) bool {
		near = append(near, slot)
		return true
	})
	count, points, radius := 0, t.points, float64(t.radius)
	for _, slot := range near {
		near[count] = slot
		if eye.sees(points[slot], radius) {
			count++
		}
	}
	return near[:count]
}

func (t *tree) compare(v *viewer, hits []int32) {
	v.entered, v.left = v.entered[:0], v.left[:0]
	if slices.Equal(v.held, hits) {
		return
	}
	t.mark++
	marks, mark := t.marks, t.mark
	for _, slot := range v.held {
		marks[slot] = mark
	}
	for _, slot := range hits {
		if marks[slot] != mark {
			v.entered = append(v.entered, slot)
		}
		marks[slot] = 0
	}
	if len(hits)-len(v.entered) < len(v.held) {
		for _, slot := range v.held {
			if marks[slot] == mark {
				v.left = append(v.left, slot)
			}
		}
	}
	v.held = append(v.held[:0], hits...)
}

// runTree times the tree, and then checks another, so that checking costs the first nothing.
func runTree(ctx context.Context, s stage) (figures, error) {
	runtime.GC()
	t, pairs, micros := newTree(s), 0, make([]float64, 0, s.Ticks)
	for tick, f := range s.frames() {
		start := perf.Now()
		found := t.gather(f)
		if took := perf.Now() - start; tick > s.warmUp {
			pairs, micros = pairs+found, append(micros, perf.Micros(took))
		}
		if ctx.Err() != nil {
			return figures{}, ctx.Err()
		}
	}
	return figures{Gather: median(micros), Visible: s.perClientTick(pairs)}, checkTree(ctx, s, newTree(s))
}

// checkTree builds mirrors from who entered and left, and holds them against a test of every object.
func checkTree(ctx context.Context, s stage, t *tree) error {
	mirrors := map[int][]bool{}
	for _, client := range s.checked() {
		mirrors[client] = make([]bool, s.slots)
	}
	for tick, f := range s.frames() {
		t.gather(f)
		for client, mirror := range mirrors {
			v, eye := t.viewers[client], f.eye(client)
			for _, slot := range slices.Concat(v.entered, v.left) {
				mirror[slot] = !mirror[slot] // so that saying either twice shows
			}
			for slot, has := range mirror {
				if want := f.id[slot] != 0 && eye.sees(f.at(slot), float64(s.Radius)); has != want {
					return fmt.Errorf("client %d is wrong at tick %d: whether it has slot %d is %t", client, tick, slot, has)
				}
			}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}
