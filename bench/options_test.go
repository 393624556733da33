package bench

import (
	"math"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/bench/scene"
)

func planOf(t *testing.T, change func(*Options)) plan {
	o := Defaults()
	change(&o)
	p, err := o.plan()
	require.NoError(t, err)
	return p
}

func TestOnlyMatchAsListedHasABudget(t *testing.T) {
	assert.Equal(t, 300*time.Microsecond, planOf(t, func(o *Options) { o.Ticks = new(10) }).GatherBudget)
	assert.Zero(t, planOf(t, func(o *Options) { o.Scene = new("hotspot") }).GatherBudget)
	assert.Zero(t, planOf(t, func(o *Options) { o.Conns = new(101) }).GatherBudget)
	assert.Zero(t, planOf(t, func(o *Options) { o.GatherBudget = new(time.Duration(0)) }).GatherBudget)
	assert.Equal(t, time.Second, planOf(t, func(o *Options) { o.Conns, o.GatherBudget = new(5), new(time.Second) }).GatherBudget)
}

func TestEveryMovementVerifies(t *testing.T) {
	for _, name := range []string{"match", "mixed", "royale", "drop"} {
		checked := map[uint64]bool{}
		for _, movement := range scene.Movements() {
			o := small(name, 200)
			o.Movement, o.Ticks = movement, new(40)
			r := verified(t, o)
			assert.Equal(t, movement, r.Movement)
			checked[r.StatesChecked] = true
		}
		if name == "match" {
			assert.Len(t, checked, len(scene.Movements()), "each is a run of its own")
		}
	}
}

func TestRoundTripsAreSpreadUnlessGiven(t *testing.T) {
	spread := planOf(t, func(*Options) {})
	assert.Equal(t, 20*time.Millisecond, spread.roundTrip(0))
	assert.Equal(t, 150*time.Millisecond, spread.roundTrip(99))
	given := planOf(t, func(o *Options) { o.RoundTrip = new(time.Second) })
	assert.Equal(t, time.Second, given.roundTrip(0))
	assert.Equal(t, time.Second, given.roundTrip(99))
}

func TestAWrongOptionIsNamed(t *testing.T) {
	trace, nowhere := writeTrace(t, "tick,id,x,y\n0,1,0,0\n"), filepath.Join(t.TempDir(), "no", "file")
	for want, change := range map[string]func(*Options){
		`--scene is "duet", and must be one of duel, match`: func(o *Options) { o.Scene = new("duet") },
		"--objects is 0":                        func(o *Options) { o.Objects = new(0) },
		"--conns is 4097":                       func(o *Options) { o.Conns = new(4097) },
		"--conns is 100, and must be at most 7": func(o *Options) { o.Objects = new(7) },
		"--conns is 2, and must be at most 1":   func(o *Options) { o.Trace, o.Conns = trace, new(2) },
		"--world is -1":                         func(o *Options) { o.World = new(float32(-1)) },
		"or raise --world":                      func(o *Options) { o.Scene, o.World = new("huge"), new(float32(19)) },
		"--radius is NaN":                       func(o *Options) { o.Radius = new(float32(math.NaN())) },
		"--ticks is 0":                          func(o *Options) { o.Ticks = new(0) },
		"--shards is 0":                         func(o *Options) { o.Shards = new(0) },
		"--loss is 1":                           func(o *Options) { o.Loss = 1 },
		"--rtt is -1s":                          func(o *Options) { o.RoundTrip = new(-time.Second) },
		`--transport is "tcp"`:                  func(o *Options) { o.Transport = "tcp" },
		`--movement is "still"`:                 func(o *Options) { o.Movement = "still" },
		"--movement does not apply":             func(o *Options) { o.Movement, o.Trace = "clustered", trace },
		"--kernel":                              func(o *Options) { o.Kernel = "sse" },
		"--gather-budget is -1s":                func(o *Options) { o.GatherBudget = new(-time.Second) },
		"--cpuprofile":                          func(o *Options) { o.CPUProfile = nowhere },
		"--trace: open":                         func(o *Options) { o.Trace = &nowhere },
		"--scene and --trace":                   func(o *Options) { o.Scene, o.Trace = new("duel"), trace },
		"--objects does not apply":              func(o *Options) { o.Objects, o.Trace = new(1), trace },
	} {
		o := Defaults()
		change(&o)
		_, err := Run(t.Context(), o, onGoroutine)
		assert.ErrorContains(t, err, want)
	}
}
