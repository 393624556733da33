package royale

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestStep(t *testing.T) {
	for name, test := range map[string]struct {
		from    Point
		command Command
		want    Point
	}{
		"turns on the spot":  {Point{5, 5}, Command{Yaw: 1}, Point{5, 5}},
		"runs where it aims": {Point{5, 5}, Command{Yaw: math.Pi / 2, Run: true}, Point{5, 5 + Speed}},
		"runs sideways":      {Point{5, 5}, Command{Yaw: 1, Veer: -1, Run: true}, Point{5 + Speed, 5}},
		"stops at the shore": {Point{IslandSize - 1, 5}, Command{Run: true}, Point{IslandSize, 5}},
	} {
		got := Step(Body{Pos: test.from}, test.command, 1)
		assert.InDelta(t, 0, got.Pos.Distance(test.want), 1e-4, name)
		assert.Equal(t, test.command.Yaw, got.Yaw, name)
	}
}
