package features

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/bench/scene"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/schema"
)

// scenes runs a benchmark on the scenes match and hotspot.
func scenes(b *testing.B, run func(*rig, scene.Size)) {
	for _, spec := range scene.Listed() {
		if spec.Name == "match" || spec.Name == "hotspot" {
			b.Run(spec.Name, func(b *testing.B) { run(newRig(b), spec.Size) })
		}
	}
}

// All that a client does in a frame: decrypt, decode, write the game's structs, and acknowledge.
// The memory is all that the clients hold, over the objects that they mirror.
func BenchmarkDecode(b *testing.B) {
	scenes(b, func(r *rig, size scene.Size) {
		r.start(size, core.Settings{})
		r.measure(theClients, "update", r.move)
		r.converge()
		with, pairs := liveBytes(), r.pairs()
		clear(r.peers)
		r.ReportMetric((with-liveBytes())/float64(pairs), "B/object")
		runtime.KeepAlive(r)
	})
}

func liveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// The same for records: a storm of spawns, and then of removals.
func BenchmarkDecodeSpawns(b *testing.B) {
	sizes(b, "objects", []int{100, 5000}, func(r *rig, n int) {
		spawn, destroy := storm(r, n)
		r.measure(theClients, "object", func() int {
			spawn()
			destroy()
			return n * len(r.peers)
		})
	})
}

// Decode with samples kept, and each object then read as it is to be drawn.
func BenchmarkInterpolate(b *testing.B) {
	scenes(b, func(r *rig, size scene.Size) {
		r.hooks.Interpolate = true
		r.start(size, core.Settings{})
		r.settle()
		var drawn, behind int
		draw := func(p *peer, h schema.Handle, newest *scene.Actor) {
			if a, ok := p.actors.At(h); ok && a.Pos != newest.Pos {
				behind++
			}
		}
		r.measure(theClients, "object", func() int {
			drawn, behind = r.move(), 0
			r.time(theClients, func() {
				for _, p := range r.peers {
					for h, newest := range p.actors.All() {
						draw(p, h, newest)
					}
				}
			})
			return drawn
		})
		require.InEpsilon(r, drawn, behind, 0.05)
	})
}
