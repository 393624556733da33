package rep

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestArcWeightIsARatioOfSines(t *testing.T) {
	for angle := 1e-3; angle <= math.Pi/2; angle += 0.0157 {
		for share := 0.0; share <= 1; share += 1.0 / 16 {
			require.InDelta(t, math.Sin(share*angle)/math.Sin(angle), arcWeight(share, math.Cos(angle)), 1e-9, "%v of %v", share, angle)
		}
	}
}
