package scene

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/bench/trace"
	"github.com/repnode/repnode/schema"
)

func listed(name string) Spec {
	return Listed()[slices.IndexFunc(Listed(), func(s Spec) bool { return s.Name == name })]
}

func ignore(Event, *Object) {}

func looks(w *World) (all []Look) {
	for _, o := range w.Objects {
		all = append(all, o.State.Look())
	}
	return all
}

func speed(from, to Look) float64 {
	return math.Hypot(float64(to.Pos.X-from.Pos.X), float64(to.Pos.Y-from.Pos.Y)) * TickRate
}

func TestMoversRunOverTheGroundAndStayInTheWorld(t *testing.T) {
	const ticks = 600
	w := New(Spec{Size: Size{Objects: 50, Conns: 1, Side: 100}}, ignore)
	var wounds, strolls int
	for range ticks {
		before := looks(w)
		w.Step()
		for i, now := range looks(w) {
			x, y := float64(now.Pos.X), float64(now.Pos.Y)
			require.LessOrEqual(t, max(math.Abs(x), math.Abs(y)), 50.0)
			require.InDelta(t, 5*math.Sin(x/50)*math.Cos(y/50), now.Pos.Z, 1e-4)
			require.Less(t, speed(before[i], now), 9.001)
			if speed(before[i], now) < 2.999 && max(math.Abs(x), math.Abs(y)) < 49.5 {
				strolls++
			}
			if now.Health != before[i].Health {
				wounds++
			}
		}
	}
	assert.Zero(t, strolls, "only a bounce shortens a step")
	assert.InEpsilon(t, 0.02*50*ticks, wounds, 0.15)
}

func TestCrowdsHoldTogether(t *testing.T) {
	neighbours := func(movement Movement) (pairs float64) {
		spec := listed("match")
		spec.Movement = movement
		w := New(spec, ignore)
		for range 60 * TickRate {
			w.Step()
		}
		all := looks(w)
		for _, a := range all {
			for _, b := range all {
				if math.Hypot(float64(a.Pos.X-b.Pos.X), float64(a.Pos.Y-b.Pos.Y)) < 100 {
					pairs++
				}
			}
		}
		return pairs
	}
	assert.Greater(t, neighbours(Clustered), 4*neighbours(Steady))
}

func TestStopAndGoStandsStrafesAndSnaps(t *testing.T) {
	const ticks, movers = 600, 50
	w := New(Spec{Size: Size{Objects: movers, Conns: 1, Side: 10_000}, Movement: StopAndGo}, ignore)
	var stands, strafes, snaps float64
	apart := func(a, b float64) float64 { return math.Abs(math.Remainder(a-b, 2*math.Pi)) }
	for range ticks {
		before := looks(w)
		w.Step()
		for i, now := range looks(w) {
			path := math.Atan2(float64(now.Pos.Y-before[i].Pos.Y), float64(now.Pos.X-before[i].Pos.X))
			if speed(before[i], now) == 0 {
				stands++
			} else if apart(path, float64(now.Yaw)) > 0.5 {
				strafes++
			}
			if apart(float64(now.Yaw), float64(before[i].Yaw)) > 0.2 {
				snaps++
			}
		}
	}
	assert.InEpsilon(t, ticks*movers/3, stands, 0.15)
	assert.InEpsilon(t, ticks*movers/3, strafes, 0.15)
	assert.InEpsilon(t, ticks*movers/(2*TickRate), snaps, 0.2)
}

func TestScenesHaveWhatIsListed(t *testing.T) {
	for name, want := range map[string]struct {
		classes [Classes]int
		events  map[Event]int // in each tick
	}{
		"match":  {[Classes]int{ClassActor: 1000}, map[Event]int{Spawned: 0, Edited: 0}},
		"royale": {[Classes]int{ClassActor: 1000, ClassLoot: 49_000}, map[Event]int{Spawned: 0, Edited: 20}},
		"mixed":  {[Classes]int{224, 100, 300, 300, 50, 300, 25, 1}, map[Event]int{Spawned: 30, Destroyed: 30, Fired: 30}},
	} {
		var events [Struck + 1]int
		w := New(listed(name), func(e Event, _ *Object) { events[e]++ })
		var classes [Classes]int
		for _, o := range w.Objects {
			classes[o.Class]++
		}
		assert.Equal(t, want.classes, classes, name)

		clear(events[:])
		assert.Zero(t, testing.AllocsPerRun(1, func() {
			for range 50 {
				w.Step()
			}
		}), name)
		for e, each := range want.events {
			assert.Equal(t, each*w.Tick, events[e], "%s, event %d", name, e)
		}
	}
}

func TestDropScattersFromOneSpot(t *testing.T) {
	w := New(listed("drop"), ignore)
	for range TickRate {
		w.Step()
	}
	require.Len(t, w.Players, 100)
	for _, p := range w.Players {
		assert.InDelta(t, 60, math.Hypot(float64(p.Eye.X), float64(p.Eye.Y)), 0.01)
	}
}

func TestPlaybackHoldsValuesAndReusesSlots(t *testing.T) {
	recorded, err := trace.Read(strings.NewReader("tick,id,x,y\n5,a,1,0\n7,a,2,0\n6,b,3,0\n7,c,4,0\n8,d,5,0\n9,d,6,0\n"))
	require.NoError(t, err)
	spec := Recorded(recorded)
	spec.Conns = 1
	w := New(spec, ignore)
	assert.Len(t, w.Objects, 3)
	for _, want := range []map[uint64]float32{{1: 1}, {1: 1, 2: 3}, {1: 2, 3: 4}, {4: 5}, {4: 6}, {4: 6}} {
		w.Step()
		got := map[uint64]float32{}
		for _, o := range w.Objects {
			if o.ID != 0 {
				got[o.ID] = o.State.Look().Pos.X
			}
		}
		assert.Equal(t, want, got, "tick %d", w.Tick)
	}
	assert.Equal(t, schema.Vec3{X: 2}, w.Players[0].Eye, "a view stays where its body last was")
}
