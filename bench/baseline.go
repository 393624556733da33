package bench

import (
	"context"

	"github.com/repnode/repnode/bench/scene"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/schema"
)

// baseline is how the plainest gather did.
type baseline struct {
	took    perf.Spread
	visible float64 // for each viewer, on average
}

// allPairs times a gather that tests every object for every viewer. It plays the scene again for the
// positions of the measured ticks, so that it and the node never evict or delay each other.
func allPairs(ctx context.Context, p plan) baseline {
	// Where all the ticks would take too long, it takes some that are evenly spaced.
	const mostTests, fewestTicks = 200_000_000, 5
	measured := p.Ticks - p.warmUp()
	stride := max(1, measured/max(fewestTicks, mostTests/p.Objects/p.Conns))

	world, profile, found := scene.New(p.Spec, func(scene.Event, *scene.Object) {}), perf.NewProfile(), 0
	var objects, eyes []schema.Vec3
	hits := make([]int32, 0, len(world.Objects))
	for world.Tick < p.Ticks && ctx.Err() == nil {
		if world.Step(); world.Tick <= p.warmUp() || (p.Ticks-world.Tick)%stride != 0 {
			continue
		}
		objects, eyes = positions(world, objects[:0], eyes[:0])
		var watch perf.Stopwatch
		watch.Start()
		for _, eye := range eyes {
			hits = within(hits[:0], objects, eye, p.Radius)
			found += len(hits)
		}
		watch.Lap(perf.Gather)
		profile.Record(watch.Sample)
	}
	return baseline{profile.Table()[perf.Gather], ratio(found, profile.Ticks()*p.Conns)}
}

func positions(w *scene.World, objects, eyes []schema.Vec3) (_, _ []schema.Vec3) {
	for _, o := range w.Objects {
		if o.ID != 0 && w.Spec.Cull(o.Class) > 0 {
			objects = append(objects, o.State.Look().Pos)
		}
	}
	for _, p := range w.Players[:w.Spec.Conns] {
		if p.Placed {
			eyes = append(eyes, p.Eye)
		}
	}
	return objects, eyes
}

// within is kept out of line so that its loop has the registers to itself.
//
//go:noinline
func within(hits []int32, objects []schema.Vec3, eye schema.Vec3, radius float32) []int32 {
	limit := radius * radius
	for i, at := range objects {
		if x, y, z := at.X-eye.X, at.Y-eye.Y, at.Z-eye.Z; x*x+y*y+z*z <= limit {
			hits = append(hits, int32(i))
		}
	}
	return hits
}
