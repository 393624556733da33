package bots

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/repnode/repnode/bench/scene"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/schema"
)

// census says by brute force who should have what at one moment.
type census struct {
	model   *model
	moment  *moment
	entries []entry
}

// entry is an object, with what decides who sees its root.
type entry struct {
	id     uint64
	at     point
	cull   float64 // infinite if distance does not matter
	squad  int32
	secret bool
}

// point is a position as it is replicated, since distances are between those.
type point struct{ x, y, z float64 }

func quantise(v schema.Vec3) point {
	snap := func(x float32) float64 { return math.RoundToEven(float64(x)*scene.StepsPerMetre) / scene.StepsPerMetre }
	return point{snap(v.X), snap(v.Y), snap(v.Z)}
}

func (p point) squaredDistance(q point) float64 {
	return (p.x-q.x)*(p.x-q.x) + (p.y-q.y)*(p.y-q.y) + (p.z-q.z)*(p.z-q.z)
}

func (m *model) census(then *moment) census {
	c := census{model: m, moment: then}
	for slot, root := range m.world.Objects {
		if root.Root != scene.None {
			root = m.world.Objects[root.Root]
		}
		cull := float64(m.world.Spec.Cull(root.Class))
		if cull == 0 {
			cull = math.Inf(1)
		}
		if id := then.objects[slot].id; id != 0 {
			c.entries = append(c.entries, entry{id, quantise(then.objects[root.Slot].look.Pos), cull, int32(root.Squad), root.Secret})
		}
	}
	return c
}

// scope yields the id of each object that a player may have, and whether it must.
func (c census) scope(player int) iter.Seq2[uint64, bool] {
	p := c.moment.players[player]
	eye := quantise(p.Eye)
	size := math.Abs(eye.x) + math.Abs(eye.y) + math.Abs(eye.z)
	return func(yield func(uint64, bool) bool) {
		for i := 0; i < len(c.entries) && p.Placed; i++ {
			e := &c.entries[i]
			// The node measures in float32, so at the very edge either answer is right.
			inner := max(0, e.cull*(1-4*rounding)-2*size*rounding)
			outer := e.cull*(1+node.DefaultHysteresis)*(1+4*rounding) + 2*size*rounding
			distance, friend := eye.squaredDistance(e.at), e.squad != scene.None && int(e.squad) == p.Squad
			if (friend || !e.secret && distance <= outer*outer) && !yield(e.id, friend || distance < inner*inner) {
				return
			}
		}
	}
}

// audit returns the first way in which a bot's mirror is not its scope.
func (c census) audit(b *bot) error {
	held := map[uint64]scene.Look{}
	for _, list := range b.classes {
		list(held)
	}
	if len(held) != b.client.Len() {
		return fmt.Errorf("it shows %d of the %d objects that it was sent", len(held), b.client.Len())
	}
	for id, must := range c.scope(b.player) {
		got, has := held[id]
		if has {
			if err := c.model.compare(c.moment, b.player, id, got); err != nil {
				return err
			}
		} else if must {
			return fmt.Errorf("it lacks object %d, which is in its scope", id)
		}
		delete(held, id)
	}
	if len(held) > 0 {
		return fmt.Errorf("it has object %d, which is out of its scope", slices.Min(slices.Collect(maps.Keys(held))))
	}
	return nil
}
