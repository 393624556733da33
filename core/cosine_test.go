package core

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCosineAgreesWithMath(t *testing.T) {
	for i := range 101 {
		angle := math.Pi * float64(i) / 100
		require.InDelta(t, math.Cos(angle), cosine(angle), 1e-14, angle)
	}
}
