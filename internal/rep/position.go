package rep

import (
	"math/bits"

	"github.com/repnode/repnode/schema"
)

// Point returns the position of the row that starts at words[0]. The layout must have one.
func (l *Layout) Point(words []uint32) schema.Vec3 {
	f := l.Position
	return point(words[f.At:], f.Step, f.Count == 3)
}

func point(words []uint32, step float64, hasZ bool) schema.Vec3 {
	_ = words[2] // a flat position has its stamp there
	p := schema.Vec3{X: float32(float64(int32(words[0])) * step), Y: float32(float64(int32(words[1])) * step)}
	if hasZ {
		p.Z = float32(float64(int32(words[2])) * step)
	}
	return p
}

// Points is Layout.Point for some of a block's rows, and for any between those.
func Points[P ~struct{ X, Y, Z float32 }](l *Layout, into *[64]P, rows Rows, which uint64) {
	words, stride, step := rows.Words[l.Position.At:], l.Words, l.Position.Step
	first, end := bits.TrailingZeros64(which), bits.Len64(which)
	if l.Position.Count == 3 { // a loop for each, so that neither has a branch
		for i := first; i < end; i++ {
			into[i&63] = P(point(words[i*stride:i*stride+3], step, true))
		}
		return
	}
	for i := first; i < end; i++ {
		into[i&63] = P(point(words[i*stride:], step, false))
	}
}
