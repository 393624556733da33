//go:build e2e && linux

package test

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/schema"
)

type Mover struct {
	Pos    schema.Vec3 `rep:"position,step=0.01"`
	Yaw    float32     `rep:"angle,bits=10"`
	Health uint8
	Name   string
}

// BenchmarkCalls has testdata/bench.c time its own calls, against a node on loopback.
func BenchmarkCalls(b *testing.B) {
	program := compile(b, c99+" -O2", "testdata/bench.c")
	for _, scene := range []struct{ objects, moving int }{{100, 100}, {2000, 2000}, {20000, 2000}} {
		b.Run(fmt.Sprintf("objects=%d/moving=%d", scene.objects, scene.moving), func(b *testing.B) {
			g := newGame(b, node.Config{ByteRate: 16 << 20})
			g.order = func(*node.Player, string) {}
			class, movers := must(core.Register[Mover](g.World(), core.Settings{Route: core.Always})), make([]Mover, scene.objects)
			for i := range movers {
				movers[i] = Mover{Health: 100, Name: fmt.Sprint("mover ", i)}
				must(class.Spawn(&movers[i]))
			}
			g.OnTick(func(time.Duration) {
				for i := range scene.moving {
					angle := float64(g.World().Tick())/30 + float64(i)
					y, x := math.Sincos(angle)
					movers[i].Pos, movers[i].Yaw = schema.Vec3{X: float32(5 * x), Y: float32(5 * y)}, float32(angle)
				}
			})
			b.ReportMetric(0, "ns/op")
			for line := range strings.Lines(run(b, program, g.start(), strconv.Itoa(scene.objects))) {
				value, unit, _ := strings.Cut(strings.TrimSpace(line), " ")
				b.ReportMetric(must(strconv.ParseFloat(value, 64)), unit)
			}
		})
	}
}
