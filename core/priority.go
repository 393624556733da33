package core

import "github.com/repnode/repnode/internal/frame"

// Sight is how one Player sees one Object: its Position, whether it is Owned and InCone of a view, and its
// Distance from the nearest, from 0 at the view or with no position to 1 at the cull distance or beyond.
type Sight = frame.Sight

// Priority says how much a changed object's claim on a connection grows in a tick. When changes do
// not all fit, the largest claims go first; and a claim must reach 1, so a priority of 0.25 sends
// changes at every fourth tick. Spawns and despawns do not wait for that.
//
// It runs on shards, many at once: it must compute from its argument alone.
type Priority = frame.Priority

// Fixed is the same priority for all.
func Fixed(priority float32) Priority { return func(Sight) float32 { return priority } }

// ByDistance runs from near, at a view, to far, at the cull distance.
func ByDistance(near, far float32) Priority {
	return func(s Sight) float32 { return near + float32((far-near)*s.Distance) }
}

// OwnerBoost adds to a priority for the object's owner.
func OwnerBoost(base Priority, boost float32) Priority {
	return func(s Sight) float32 {
		if s.Owned {
			return base(s) + boost
		}
		return base(s)
	}
}

// InCone is one priority for what a view faces, and another for the rest.
func InCone(inside, outside Priority) Priority {
	return func(s Sight) float32 {
		if s.InCone {
			return inside(s)
		}
		return outside(s)
	}
}
