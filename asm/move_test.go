package asm

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMoveKernelsAgreeAtTheFence(t *testing.T) {
	eachKernel(t, func(t *testing.T, r *rand.Rand) {
		const pages, stride = 70, 4
		got := Field{guarded[Page](t, pages), guarded[Fence](t, pages), guarded[uint64](t, 2)}
		words, moved, stopped := guarded[uint32](t, 64*stride), uint64(0), uint64(0)
		for n := range 300 {
			to := Positions{words, stride, []float64{0.01, 1, 1e12}[n%3], n%2 == 0}
			if to.Flat {
				to.Words = words[2:]
			}
			edge := func(steps int) float32 { return float32(float64(steps) * to.Step) }
			for i := range got.Fences {
				got.Fences[i] = Fence{[4]float32{edge(-4), edge(-3), edge(r.IntN(6) - 4)}, [4]float32{edge(4), edge(3), edge(r.IntN(6))}}
			}
			for i := range words {
				words[i] = uint32(r.IntN(11) - 5)
			}
			var places [64]uint32
			for row, place := range r.Perm((pages + 2) * PageSize)[:64] {
				places[row] = uint32(place * min(r.IntN(9), 1))
			}
			clear(got.Touched)
			want, rows := Field{slices.Clone(got.Pages), got.Fences, make([]uint64, 2)}, r.Uint64()>>r.IntN(65)
			left := Move(&got, &places, &to, rows)
			require.Equal(t, moveGo(&want, &places, &to, rows), left)
			require.Equal(t, want, got)
			moved, stopped = moved|rows&^left, stopped|left
		}
		require.NotZero(t, moved)
		require.NotZero(t, stopped)
	})
}
