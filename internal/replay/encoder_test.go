package replay_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/replay"
	"github.com/repnode/repnode/perf"
)

// follower is an encoder, and the state that its ticks make.
type follower struct {
	*replay.Encoder
	state *replay.State
}

func follow(h *core.Host, c *rep.Catalog) follower {
	return follower{replay.NewEncoder(h.Exchange().NewReader(), c, true), replay.NewState(c, nil)}
}

func (f follower) catchUp() { must(f.state.Apply(must(f.Next()))) }

func newWorld() (*core.Host, *core.Class[Unit], *rep.Catalog) {
	h := core.NewHost(core.HostConfig{FirstTick: 1, TickRate: 30, MaxObjects: 1000, MaxObjectBytes: 1000})
	units := must(core.Register[Unit](h.World, core.Settings{}))
	return h, units, &rep.Catalog{Classes: h.Freeze(), MaxObjectBytes: 1000}
}

// A recorder that waits for its disk skips frames.
func TestEncoderThatSkipsFramesEndsTheSame(t *testing.T) {
	h, units, catalog := newWorld()
	prompt, slow, r := follow(h, catalog), follow(h, catalog), rand.New(rand.NewPCG(1, 1))
	all := make([]core.Handle, 12)
	for tick := range 600 {
		for range 3 {
			o, other := &all[r.IntN(len(all))], all[r.IntN(len(all))]
			if !h.Alive(*o) {
				if *o, _ = units.SpawnIn(other, &Unit{}); o.IsZero() || r.IntN(2) == 0 {
					*o = must(units.Spawn(&Unit{}))
				}
			}
			units.Get(*o).Pos.X = float32(tick)
			switch r.IntN(8) { // a call that is refused changes nothing
			case 0:
				_ = h.Destroy(*o)
			case 1:
				_ = h.TearOff(*o)
			case 2, 3:
				_ = h.SetOwnerOnly(*o, r.IntN(3) == 0)
			case 4:
				_ = h.SetRoute(*o, core.Route(1+r.IntN(4)))
			case 5:
				_ = h.AddDependent(other, *o, core.AnyOrder)
			}
		}
		h.Publish(0, new(perf.Stopwatch))
		if prompt.catchUp(); tick == 0 || r.IntN(6) == 0 {
			slow.catchUp()
			require.Equal(t, prompt.state.Time, slow.state.Time)
			require.Equal(t, contents(catalog, prompt.state), contents(catalog, slow.state), "tick %d", tick)
		}
	}
}

func TestEncoderThatFallsTooFarBehindSaysSo(t *testing.T) {
	h, _, catalog := newWorld()
	f := follow(h, catalog)
	for tick := range 3000 {
		if h.Publish(0, new(perf.Stopwatch)); tick == 0 {
			f.catchUp()
		}
	}
	_, err := f.Next()
	require.ErrorIs(t, err, replay.ErrBehind)
}
