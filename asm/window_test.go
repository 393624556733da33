package asm

import (
	"math"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
)

// Package rep holds the kernel to its general path. This is about what it touches.
func TestPollWindowStaysInsideItsValuesAndRows(t *testing.T) {
	eachKernel(t, func(t *testing.T, _ *rand.Rand) {
		const all = math.MaxUint32
		w := Window{
			Read: Words{all}, Floats: Words{all}, PerStep: [8]float64{10}, Keep: Words{all}, Span: Words{100},
			Values: Words{all}, Stamps: Words{1: 1}, Write: Words{all, all}, Sets: [4]uint8{2: 1},
		}
		value, words := guarded[float32](t, 3), guarded[uint32](t, 2*3)
		copy(value, []float32{0, 10.1, 2.25})
		values := []unsafe.Pointer{unsafe.Pointer(&value[0]), unsafe.Pointer(&value[1]), unsafe.Pointer(&value[2])}
		p := Polling{Values: &values[0], Words: &words[0], Stride: 8, Stamp: 7}
		left := PollWindow(&w, &p, 0b111)
		if Active() == Go || raced {
			require.EqualValues(t, 0b111, left)
			return
		}
		require.EqualValues(t, 0b010, left)
		require.Equal(t, []uint32{0, 0, 0, 0, 22, 7}, words)
		require.Equal(t, [4]uint64{2: 0b100}, p.Changed)
	})
}
