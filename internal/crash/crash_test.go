package crash

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// What a crash does is tested on whole processes, in package node.

func TestAttendingAllocatesNothing(t *testing.T) {
	runs := 0
	require.Zero(t, testing.AllocsPerRun(100, func() { Attend(func() { runs++ }, t.Fail) }))
	require.Equal(t, 101, runs)
	require.Zero(t, awaited.Load())
}

// BenchmarkAttend is what each tick pays.
func BenchmarkAttend(b *testing.B) {
	for b.Loop() {
		Attend(func() {}, b.Fail)
	}
}
