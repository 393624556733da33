package replay_test

import (
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/replay"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

// The types of the sample match.
type (
	Packed uint64
	Kinds  struct {
		Flag   bool
		Ranged int `rep:"min=-5,max=1000"`
		Count  uint32
		Least  int64
		Most   uint64
		Aim    schema.Vec2
		Exact  float64
		Speed  float32 `rep:"step=0.1"`
		Turn   schema.Quat
		Packed Packed `rep:"bits=40"`
		Friend schema.Handle
		Text   string
		Word   string `rep:"token"`
		Raw    []byte
		Grid   [][]int16
		Stock  map[string]int32
		Slots  [2]uint8
		Secret int32 `rep:"owner"`
		Switch int32 `rep:"switch"`
	}
	Unit struct {
		Pos    schema.Vec3 `rep:"position,step=0.01"`
		Yaw    float32     `rep:"angle,degrees,bits=8"`
		Health uint8
	}
	Ghost struct {
		Pos schema.Vec2 `rep:"position,nobody"`
	}
	Shout struct {
		Text string
		At   schema.Handle
	}
)

func (p *Packed) Quantise() uint64    { return uint64(*p) }
func (p *Packed) Dequantise(q uint64) { *p = Packed(q) }

// must is for calls that only a mistake in the test can make fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// recordSample records a match with every kind of field and operation, and a keyframe at 10 s.
func recordSample(t *testing.T) (path string) {
	m := must(nodetest.New(nodetest.Config{Config: node.Config{Match: "sample", TickRate: 2}}))
	w := m.World()
	kinds, units := must(core.Register[Kinds](w, core.Settings{})), must(core.Register[Unit](w, core.Settings{}))
	ghosts, shouts := must(core.Register[Ghost](w, core.Settings{})), must(node.Declare[Shout](m.Node, node.Reliable))
	path = filepath.Join(t.TempDir(), "sample.rec")
	recording := must(m.Record(path))
	tick := func(errs ...error) {
		for _, err := range errs {
			require.NoError(t, err)
		}
		m.Step()
	}

	hero := &Unit{schema.Vec3{X: 1.5, Y: -2.25, Z: 0.07}, 90, 100}
	h := must(units.Spawn(hero))
	all := &Kinds{
		true, -5, math.MaxUint32, math.MinInt64, math.MaxUint64, schema.Vec2{X: 0.5, Y: -1024}, math.Pi, 1.3, schema.Quat{Y: 0.6, W: 0.8},
		1<<39 + 1, h, "héllo", "word", []byte{0, 255}, [][]int16{{1, -2}, nil, {3}}, map[string]int32{"a": 1, "b": 2}, [2]uint8{1: 9}, 7, 8,
	}
	early, k := must(ghosts.SpawnIn(h, &Ghost{})), must(kinds.SpawnIn(h, all))
	door, shy := must(units.SpawnStatic(77, &Unit{Health: 1})), must(units.Spawn(&Unit{Health: 2}))
	flushed, torn, ghost := must(units.Spawn(&Unit{Health: 3})), must(units.Spawn(&Unit{Health: 4})), must(ghosts.Spawn(&Ghost{schema.Vec2{X: 5}}))
	tick(w.SetOwnerOnly(early, true))
	hero.Pos.X, hero.Yaw = -1.5, -45
	tick(shouts.Broadcast(Shout{"go", h}), w.SetCull(h, 300))
	all.Grid, all.Text, all.Least = [][]int16{{1, 5, 6}}, "", -1
	delete(all.Stock, "a")
	tick(kinds.SetCondition(k, "Switch", schema.Replay), shouts.Multicast(k, Shout{Text: "ouch"}))
	tick(w.Destroy(door), w.SetRoute(shy, core.Never), w.SetOwnerOnly(early, false))
	units.Get(flushed).Health = 0
	tick(w.SetRoute(shy, core.Always), shouts.Multicast(flushed, Shout{Text: "bye"}), w.FlushAndDestroy(flushed))
	tick(w.TearOff(torn), w.SetRoute(ghost, core.Never), m.SetTickRate(1))
	m.Run(8 * time.Second)
	hero.Health = 50
	tick(w.Destroy(ghost), w.Stop(shy), w.Destroy(early))
	tick()
	require.NoError(t, recording.Close())
	return path
}

func open(t testing.TB, path string) *replay.File {
	t.Helper()
	f, err := replay.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func written(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var text strings.Builder
	require.NoError(t, write(&text))
	return text.String()
}

// openBytes opens a file with these contents, in a directory that is used again.
func openBytes(t *testing.T, dir string, data []byte) (*replay.File, error) {
	path := filepath.Join(dir, "given.rec")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	f, err := replay.Open(path)
	if err != nil {
		require.ErrorContains(t, err, path)
	}
	return f, err
}
