//go:build e2e && linux

package limits

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/schema"
)

// Star is an object whose position can be anywhere.
type Star struct {
	Pos   schema.Vec3 `rep:"position,step=1"`
	Index int32
}

// edge is the farthest that a Star can be along an axis, as a float32.
const edge float32 = math.MaxInt32

// The stars that are out of the ordinary, by index: what the game writes, and what a client must see.
var oddStars = []struct{ written, seen schema.Vec3 }{
	{schema.Vec3{X: float32(math.NaN())}, schema.Vec3{}}, // held where it was spawned
	{schema.Vec3{Y: float32(math.Inf(1))}, schema.Vec3{X: 1000}},
	{schema.Vec3{Z: float32(math.Inf(-1))}, schema.Vec3{X: 2000}},
	{schema.Vec3{X: math.MaxFloat32, Y: -1e30, Z: 3e9}, schema.Vec3{X: edge, Y: -edge, Z: edge}},
	{schema.Vec3{X: -edge, Y: edge}, schema.Vec3{X: -edge, Y: edge}},
}

// starAt puts each other star in a grid cell of its own, and in a new one for each jump.
func starAt(index, jump int) schema.Vec3 {
	if index < len(oddStars) {
		return oddStars[index].seen
	}
	r := rand.New(rand.NewPCG(uint64(index), uint64(jump)))
	return schema.Vec3{X: float32(r.Int32N(1<<24)-1<<23) * 255, Y: float32(r.Int32N(1<<24)-1<<23) * 255}
}

// Each player follows a star, and has a wide view past the edge too. All stars jump at each tick for a while.
func TestFarAndNotFinitePositions(t *testing.T) {
	const count, jumps = 16 << 10, 40
	start(t, 384*mib, func(s *server) {
		faults := map[string]bool{}
		s.virtual = true
		s.listen(node.Config{OnFault: func(fault error) { faults[fault.Error()] = true }})
		stars, err := core.Register[Star](s.World(), core.Settings{})
		require.NoError(t, err)
		var handles []core.Handle
		for index := range count {
			h, err := stars.Spawn(&Star{schema.Vec3{X: float32(1000 * index)}, int32(index)})
			require.NoError(t, err)
			handles = append(handles, h)
		}
		s.OnJoin(func(p *node.Player) {
			index, err := strconv.Atoi(p.Name)
			require.NoError(t, err)
			require.NoError(t, p.SetViews(core.View{Follow: handles[index]}, core.View{At: schema.Vec3{X: 1e17}, Range: 1000}))
		})
		party, mirrors := s.join(0, 1, 2, 3, 4, 5, 1000, count-1), map[*player]*client.Class[Star]{}
		for _, p := range party.players {
			mirrors[p], err = client.Mirror(p.Client, client.Hooks[Star]{})
			require.NoError(t, err)
		}
		s.match.Run(time.Second)

		for jump := range jumps {
			for _, star := range stars.All() {
				if star.Pos = starAt(int(star.Index), jump+1); int(star.Index) < len(oddStars) {
					star.Pos = oddStars[star.Index].written
				}
			}
			s.match.Step()
		}
		party.until(func(p *player) string {
			var got []Star
			for _, star := range mirrors[p].All() {
				got = append(got, *star)
			}
			if want := (Star{starAt(p.number, jumps), int32(p.number)}); len(got) != 1 || got[0] != want {
				return fmt.Sprintf("it has %v, not %v", got, want)
			}
			return ""
		})
		require.Equal(t, map[string]bool{"Star.Pos is NaN or infinite": true, "Star.Pos is out of range": true}, faults)
		fmt.Println("= done")
	})
}
