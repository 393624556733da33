package bench

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/bench/scene"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/replay"
)

// onGoroutine is a Launcher that keeps the bots in this process.
func onGoroutine() (io.ReadWriteCloser, error) {
	botsIn, in, inErr := os.Pipe()
	out, botsOut, outErr := os.Pipe()
	ended := make(chan error)
	go func() { ended <- cmp.Or(ServeBots(botsIn, botsOut), botsIn.Close(), botsOut.Close()) }()
	return pipes{out, in, func() error { return cmp.Or(<-ended, out.Close()) }}, cmp.Or(inErr, outErr)
}

// small returns the options of a scene, cut down to run in a moment.
func small(name string, objects int) Options {
	o := Defaults()
	o.Scene, o.Objects, o.Conns, o.World, o.Ticks = &name, &objects, new(8), new(float32(1000)), new(80)
	return o
}

func verified(t *testing.T, o Options) *Result {
	t.Helper()
	result, err := Run(t.Context(), o, onGoroutine)
	require.NoError(t, err)
	require.NoError(t, result.Err())
	require.True(t, result.Verified)
	return result
}

func calls(r *run) *embedded { return r.game.server.(*embedded) }

func TestClientsGetTheSameBytesThroughTheBridge(t *testing.T) {
	for _, name := range []string{"match", "royale", "mixed", "drop"} {
		o := small(name, 400)
		direct := verified(t, o)
		o.Bridge = true
		bridged := verified(t, o)
		assert.Equal(t, []float64{direct.BytesPerClientTick, direct.UpdatesPerTick, direct.MessagesPerTick, direct.InputsPerTick},
			[]float64{bridged.BytesPerClientTick, bridged.UpdatesPerTick, bridged.MessagesPerTick, bridged.InputsPerTick}, name)
	}
}

func TestEverySceneVerifies(t *testing.T) {
	for _, spec := range scene.Listed() {
		t.Run(spec.Name, func(t *testing.T) {
			r := verified(t, small(spec.Name, 400))
			assert.Greater(t, r.StatesChecked, uint64(r.MeasuredTicks*r.Connections))
			assert.Positive(t, r.BytesPerUpdate)
			assert.Zero(t, r.MissedTicks)
			assert.Equal(t, spec.Joiner, r.JoinerMs > 0)
		})
	}
}

func TestFiguresAreThoseOfTheScene(t *testing.T) {
	o := small("match", 50)
	o.Radius, o.Loss = new(float32(2000)), 0
	r := verified(t, o)
	assert.Equal(t, 60, r.MeasuredTicks)
	assert.InDelta(t, 50, r.VisibleMean, 0)
	assert.InDelta(t, 50, r.AllPairsVisibleMean, 0)
	assert.InDelta(t, 8*50, r.UpdatesPerTick, 0, "all see all, and all move in each tick")
	assert.InEpsilon(t, r.BytesPerUpdate*50, r.BytesPerClientTick, 0.001)
	assert.InDelta(t, 1, r.PacketsPerClientTick, 0)

	o.Loss = 0.3
	assert.InEpsilon(t, 0.7*8*50, verified(t, o).UpdatesPerTick, 0.1)
}

func TestASeedRepeatsARun(t *testing.T) {
	o := small("mixed", 200)
	first, again := verified(t, o), verified(t, o)
	assert.Equal(t, first.StatesChecked, again.StatesChecked)
	o.Seed++
	assert.NotEqual(t, first.StatesChecked, verified(t, o).StatesChecked)
}

func TestMixedVerifiesOnBadLinksAndManyShards(t *testing.T) {
	o := small("mixed", 300)
	o.Loss, o.RoundTrip, o.Shards = 0.3, new(250*time.Millisecond), new(3)
	r := verified(t, o)
	assert.Equal(t, 3, r.Shards)
	assert.Positive(t, r.MessagesPerTick)
	assert.InEpsilon(t, 0.7*8, r.InputsPerTick, 0.2)
}

func TestJoinerGetsTheNearestFirst(t *testing.T) {
	o := small("royale", 5000)
	o.Ticks = new(4)
	r := verified(t, o)
	assert.InEpsilon(t, 1000, r.JoinerObjects, 0.15)
	assert.Greater(t, r.JoinerMs, 300.0, "a handshake alone takes three round trips")
	require.Len(t, r.JoinerDistances, 10)
	assert.Less(t, 2*r.JoinerDistances[0], r.JoinerDistances[9])
}

func TestDropIsMeasuredFromEmptyMirrorsAndCapped(t *testing.T) {
	o := small("drop", 10_000)
	o.Ticks = new(8)
	r := verified(t, o)
	assert.Equal(t, 8, r.MeasuredTicks)
	assert.Less(t, r.VisibleMean, r.AllPairsVisibleMean/2)
	assert.InEpsilon(t, scene.CappedByteRate/scene.TickRate, r.BytesPerClientTick, 0.3)
}

func TestUDPVerifies(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the bots' sockets need a Unix system")
	}
	o := small("match", 100)
	o.Transport, o.Ticks, o.RoundTrip = onUDP, new(8), new(time.Duration(0))
	assert.Positive(t, verified(t, o).StatesChecked)
}

func TestShardsAreThoseInUse(t *testing.T) {
	o := small("duel", 20)
	o.Conns, o.Shards = new(2), new(5)
	assert.Equal(t, 2, verified(t, o).Shards)
}

func TestRecordingHoldsTheScenesTicks(t *testing.T) {
	o := small("mixed", 200)
	o.Record = filepath.Join(t.TempDir(), "mixed.rec")
	r := verified(t, o)
	file, err := replay.Open(o.Record)
	require.NoError(t, err)
	defer file.Close()
	assert.Equal(t, file.Size, r.RecordingBytes)
	assert.False(t, file.CutOff)
	assert.InDelta(t, r.Ticks-1, file.Duration.Seconds()*scene.TickRate, 0.1)

	_, err = Run(t.Context(), o, onGoroutine)
	assert.ErrorIs(t, err, os.ErrExist)
}

func writeTrace(t *testing.T, text string) *string {
	path := filepath.Join(t.TempDir(), "trace.csv")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return &path
}

func TestTraceWithViewersThatComeAndGo(t *testing.T) {
	o := Defaults()
	o.Conns, o.Radius = new(3), new(float32(10))
	o.Trace = writeTrace(t, `tick,id,x,y
100,stays,0,0
199,stays,1,0
100,leaves,50,0
120,leaves,100,0
150,late,3,0
199,late,4,0
160,brief,101,0
170,brief,102,0
171,last,103,0
199,last,104,0
`)
	r := verified(t, o)
	assert.Equal(t, 5, r.Objects)
	assert.Equal(t, 100, r.Ticks)
	// Over 75 ticks: stays sees itself, and late for 50; late sees both for 50; leaves sees one for 40.
	assert.InDelta(t, (75+50+2*50+40)/75.0/3, r.VisibleMean, 0.05)
}

func TestAWrongMirrorFailsTheRun(t *testing.T) {
	// Each does something to the node's world, at a tick of the scene, that the bots' model knows nothing of.
	everyActor := func(r *run, do func(core.Handle) error) {
		for _, h := range calls(r).handles {
			require.NoError(t, do(h))
		}
	}
	body := func(r *run) scene.State { return r.game.world.Players[0].Body.State }
	for name, c := range map[string]struct {
		scene  string
		tamper func(*run)
		wrong  string
	}{
		"a position that is a step off for one tick": {"match", func(r *run) { body(r).(*scene.Actor).Pos.X += 0.011 }, "object 1 at tick 40 as"},
		"a yaw that is a step off for one tick":      {"match", func(r *run) { body(r).(*scene.Actor).Yaw += 0.007 }, "object 1 at tick 40 as"},
		"a wrong health":                             {"match", func(r *run) { body(r).(*scene.Actor).Health = 200 }, "Health:200"},
		"a wrong collection":                         {"mixed", func(r *run) { body(r).(*scene.Soldier).Items[0]++ }, "object 1 at tick 40 as"},
		"changes that never come":                    {"match", func(r *run) { everyActor(r, r.node.World().Sleep) }, "at tick 80 as"},
		"too little": {"match", func(r *run) {
			everyActor(r, func(h core.Handle) error { return r.node.World().SetCull(h, 200) })
		}, "which is in its scope"},
		"too much": {"match", func(r *run) {
			everyActor(r, func(h core.Handle) error { return r.node.World().SetCull(h, 300) })
		}, "which is out of its scope"},
		"another squad's secret": {"mixed", func(r *run) { require.NoError(t, r.node.World().Group("secrets 1").Open(calls(r).players[0])) }, "which is out of its scope"},
		"a reliable message too many": {"mixed", func(r *run) {
			require.NoError(t, calls(r).hits.Send(calls(r).players[0], scene.Hit{}))
		}, "reliable message 0 came"},
		"a lost client": {"match", func(r *run) { require.NoError(t, r.node.Kick(calls(r).players[3], "out")) }, "client 3"},
	} {
		t.Run(name, func(t *testing.T) {
			o := small(c.scene, 100)
			o.Loss = 0
			p, err := o.plan()
			require.NoError(t, err)
			pipes, err := onGoroutine()
			require.NoError(t, err)
			defer func() { assert.NoError(t, pipes.Close()) }()
			r, err := newRun(p, pipes)
			require.NoError(t, err)
			r.node.OnTick(func(dt time.Duration) {
				if r.game.tick(dt); r.game.world.Tick == 40 {
					c.tamper(r)
				}
			})
			result, err := r.play(t.Context())
			require.NoError(t, err)
			assert.False(t, result.Verified)
			assert.ErrorContains(t, result.Err(), c.wrong)
		})
	}
}

func TestRunEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Run(ctx, Defaults(), onGoroutine)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestJSONHasTheKeysThatScriptsRead(t *testing.T) {
	var text bytes.Buffer
	require.NoError(t, verified(t, small("duel", 20)).WriteJSON(&text))
	var got map[string]any
	require.NoError(t, json.Unmarshal(text.Bytes(), &got))
	for _, phase := range []string{"publish", "gather", "write", "replicate", "receive", "seal", "send", "tick_wall", "all_pairs"} {
		for _, quantile := range []string{"p50", "p99", "max"} {
			assert.Contains(t, got[phase+"_us"], quantile, phase)
		}
	}
	for _, key := range []string{
		"visible_mean", "updates_per_tick", "bytes_per_client_tick", "bytes_per_update", "allocs_per_tick", "peak_rss_mb",
		"missed_ticks", "objects", "connections", "shards", "gomaxprocs", "kernel", "verified",
	} {
		assert.Contains(t, got, key)
	}
}
