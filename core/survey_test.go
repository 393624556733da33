package core_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/grid"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/schema"
)

// BenchmarkSurveyStep times what the inspector's map of a whole world adds to each tick that it lasts.
func BenchmarkSurveyStep(b *testing.B) {
	type Rock struct {
		Pos schema.Vec2 `rep:"position"`
	}
	for _, objects := range []int{50_000, 1_000_000} {
		b.Run(fmt.Sprint("objects=", objects), func(b *testing.B) {
			h := core.NewHost(core.HostConfig{FirstTick: 1, TickRate: 30, MaxObjects: objects, MaxObjectBytes: 64})
			rocks, err := core.Register[Rock](h.World, core.Settings{Dormant: true})
			require.NoError(b, err)
			for i := range objects {
				_, err = rocks.Spawn(&Rock{schema.Vec2{X: float32(i % 1000 * 10), Y: float32(i / 1000 * 10)}})
				require.NoError(b, err)
			}
			h.Publish(0, new(perf.Stopwatch))
			fresh := core.Survey{Area: grid.Area{MaxX: 1e6, MaxY: 1e6}, Sightings: make([]core.Sighting, 0, 4096)}
			for survey := fresh; b.Loop(); {
				if h.Survey(&survey) {
					require.Equal(b, objects, survey.Total)
					survey = fresh
				}
			}
		})
	}
}
