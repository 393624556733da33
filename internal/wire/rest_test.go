package wire_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/wire"
)

// Stamps hold 32 bits of a tick, which no match in a test can outlast.
func TestChangeAfterARestLongerThanTheStampsIsInTheDelta(t *testing.T) {
	eachSeed(t, 10, func(r *rand.Rand) {
		s := newSource(t, r.Uint64N(1<<33))
		s.change(r)
		copied := s.Layout.NewRows(1)
		require.NoError(t, s.decode(s.encode(wire.Whole(owner)), copied, limit))
		for _, rest := range []uint64{1 << 31, 1<<32 - 2, 1<<32 - 1, 1 << 32, 1<<32 + 1, 1 << 40} {
			base := s.tick
			s.tick += rest - 1
			s.value.Wide++
			s.change(r)
			require.NoError(t, s.decode(s.encode(wire.Since(base, s.tick, owner)), copied, limit))
			require.Equal(t, s.read(s.row), s.read(copied), "after %d ticks", rest)
		}
	})
}
