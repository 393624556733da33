package sim

import (
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

// A match that does everything seldom fills its link, and must allow for much. These matches do nothing else, and
// know each term of the bound exactly.

// rival changes in every tick, and its size says what that takes.
type rival struct{ Data []byte }

type flood struct{ Data []byte }

// rivals is a class of them.
type rivals struct {
	*core.Class[rival]
	count, size, perTick int
	priority             float64
	longest              time.Duration // between two changes of one at the client
}

func pickRivals(t *testing.T, r *rand.Rand, world *core.World, name string) *rivals {
	of := func(values ...int) int { return values[r.IntN(len(values))] }
	c := &rivals{count: of(1, 5, 30, 100), size: of(4, 4, 30, 200), perTick: of(0, 0, 0, 3), priority: 4}
	if r.IntN(6) == 0 { // too large for a packet
		c.count, c.size = of(1, 3), of(2000, 8000)
	}
	settings := core.Settings{Name: name, Route: core.Always, PerTick: c.perTick}
	if r.IntN(3) > 0 { // else the default, which is 4 with no position
		c.priority = float64(of(2, 5, 10, 10, 40)) / 10
		settings.Priority = core.Fixed(float32(c.priority))
	}
	var err error
	c.Class, err = core.Register[rival](world, settings)
	require.NoError(t, err)
	for range c.count {
		_, err = c.Spawn(&rival{make([]byte, c.size)})
		require.NoError(t, err)
	}
	return c
}

// playContest returns the largest share of its bound that any change waited.
func playContest(t *testing.T, seed uint64) (share float64) {
	r := rand.New(rand.NewPCG(seed, 4))
	config := node.Config{
		TickRate: []int{10, 30, 60, 240}[r.IntN(4)], ByteRate: []int{12 << 10, 32 << 10, 128 << 10}[r.IntN(3)],
		MaxBacklog: 64 << 20, Logger: slog.New(slog.DiscardHandler),
	}
	m, err := nodetest.New(nodetest.Config{Seed: seed, Config: config})
	require.NoError(t, err)
	floods, err := node.Declare[flood](m.Node, node.Delivery(r.IntN(3)))
	require.NoError(t, err)
	c, err := m.Connect("ada", nodetest.Link{})
	require.NoError(t, err)

	const recordHead = 6
	terms, most := contest{rate: float64(config.ByteRate), tick: time.Second / time.Duration(config.TickRate)}, 0.0
	var classes []*rivals
	sentAt := map[uint64]time.Duration{}
	for _, name := range []string{"a", "b", "c"}[:1+r.IntN(3)] {
		class := pickRivals(t, r, m.World(), name)
		classes, most, terms.bytes = append(classes, class), max(most, class.priority), terms.bytes+float64(class.count*(class.size+recordHead))
		arrived := func(h schema.Handle) {
			class.longest, sentAt[h.ID()] = max(class.longest, m.Now()-sentAt[h.ID()]), m.Now()
		}
		_, err = client.Mirror(c.Client, client.Hooks[rival]{
			Name:   name,
			Spawn:  func(h schema.Handle, _ *rival) { arrived(h) },
			Change: func(h schema.Handle, _, _ *rival, _ client.Fields) { arrived(h) },
		})
		require.NoError(t, err)
	}
	flooded := r.IntN(3) == 0
	if flooded || hasHuge(classes) {
		terms.rate /= 4
	}
	bounds, length := map[*rivals]time.Duration{}, time.Duration(0)
	for _, class := range classes {
		terms.ratio, terms.turns = most/class.priority, math.Ceil(1/class.priority)
		if class.perTick > 0 {
			terms.turns += math.Ceil(float64(class.count) / float64(class.perTick))
		}
		bounds[class] = terms.bound()
		length = max(length, 2*bounds[class])
	}

	require.True(t, m.Until(time.Second, c.Joined))
	for _, class := range classes {
		for h := range class.All() {
			sentAt[h.ID()] = m.Now()
		}
	}
	m.OnTick(func(time.Duration) {
		for _, class := range classes {
			for _, v := range class.All() {
				v.Data[0], v.Data[1] = byte(m.World().Tick()), byte(m.World().Tick()>>8)
			}
		}
		for sent := 0; flooded && sent < config.ByteRate/config.TickRate; sent += 1000 {
			require.NoError(t, floods.Broadcast(flood{make([]byte, 1000)}))
		}
	})
	m.Run(min(max(length, 2*time.Second), 1500*terms.tick))
	require.NoError(t, c.Err())
	require.Less(t, float64(c.Offered), float64(config.ByteRate)*m.Now().Seconds()+burstBytes, "seed %d: %q is broken", seed, Isolated)
	for _, class := range classes {
		for h := range class.All() {
			class.longest = max(class.longest, m.Now()-sentAt[h.ID()])
		}
		require.LessOrEqual(t, class.longest, bounds[class], "seed %d: %q is broken: %+v of %+v", seed, NeverStarves, *class, terms)
		share = max(share, float64(class.longest)/float64(bounds[class]))
	}
	return share
}

func hasHuge(classes []*rivals) bool {
	return slices.ContainsFunc(classes, func(c *rivals) bool { return c.size > wire.MaxPayload })
}

func TestChangesOnAFullLinkWaitNoLongerThanTheBound(t *testing.T) {
	worst := 0.0
	for seed := *firstSeed; seed < *firstSeed+uint64(*seeds); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { worst = max(worst, playContest(t, seed)) })
	}
	t.Logf("the longest wait was %.2f of its bound", worst)
}
