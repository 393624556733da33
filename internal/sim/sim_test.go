package sim

import (
	"flag"
	"maps"
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/schema"
)

const quickSeeds = 40

var (
	firstSeed    = flag.Uint64("seed", 0, "the first seed to play")
	seeds        = flag.Int("seeds", quickSeeds, "how many seeds to play")
	ticks        = flag.Int("ticks", 300, "faulty ticks in each")
	mostFailures = flag.Uint64("failures", 10, "how many seeds may fail before the rest are left out")
)

// playSeeds plays on all cores, until the seeds run out or enough have failed.
func playSeeds(t *testing.T) Tally {
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // a seed's whole match is garbage within a moment
	var (
		lock           sync.Mutex
		workers        sync.WaitGroup
		next, failures atomic.Uint64
	)
	total := Tally{}
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := next.Add(1); n <= uint64(*seeds) && failures.Load() < *mostFailures; n = next.Add(1) {
				tally, err := Run(*firstSeed+n-1, *ticks)
				if err != nil {
					failures.Add(1)
					t.Error(err)
					continue
				}
				lock.Lock()
				total["seeds"]++
				for name, n := range tally {
					total[name] += n
				}
				lock.Unlock()
			}
		})
	}
	workers.Wait()
	return total
}

func TestGuaranteesHold(t *testing.T) {
	total := playSeeds(t)
	t.Log(total)
	t.Logf("%d seeds passed: %d faulty ticks, %d in all", total["seeds"], total["faulty ticks"], total["ticks"])
	if *seeds < quickSeeds || t.Failed() {
		return
	}
	for _, m := range allMoves {
		assert.Positive(t, total[m.name], "no seed made the move %q", m.name)
	}
	for _, name := range []string{
		"checks", "messages delivered", "client messages delivered", "reference resolved", "told gone", "takeover",
		"factory put off", "factory failure reported", "ended torn off", "outage", "new address", "stalled shard",
		"inputs", "resumed", "overload", "checksums", "bursty link", "narrow link", "waits bounded", "silent ticks",
	} {
		assert.Positive(t, total[name], "no seed had any %q", name)
	}
	for why := range node.CustomNode + 1 {
		assert.Positive(t, total["explained: "+why.String()], "no seed had the reason %q", why)
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	const seed = 3
	first, err := Run(seed, 200)
	require.NoError(t, err)
	second, err := Run(seed, 200)
	require.NoError(t, err)
	require.Equal(t, first, second, "seed %d", seed)
}

func TestAskingForExplanationsChangesNothing(t *testing.T) {
	for _, seed := range []uint64{1, 5, 9} { // odd, and so without checksums, which are sent
		asked, err := Run(seed, 200)
		require.NoError(t, err)
		incurious := newSim(seed)
		incurious.curiosity = nil
		unasked, err := incurious.run(200)
		require.NoError(t, err)
		require.Greater(t, len(asked), len(unasked))
		maps.DeleteFunc(asked, func(name string, _ int) bool { return strings.HasPrefix(name, "explained") })
		require.Equal(t, unasked, asked, "seed %d", seed)
	}
}

func TestEqualLooksAtEveryField(t *testing.T) {
	full := reflect.ValueOf(state{
		schema.Vec3{X: 1}, 1, 1, schema.Vec3{X: 1}, schema.Quat{W: 1}, 1, 1, 1, [2]bool{true}, tint{1, 1}, "a", []byte{}, []item{},
		map[string]int16{}, rep.NewSpace().Handle(1, 1), 1, []byte{}, 1, 1, 1, "a", 1,
	})
	for i := range full.NumField() {
		var v state
		reflect.ValueOf(&v).Elem().Field(i).Set(full.Field(i))
		assert.False(t, v.equal(&state{}), full.Type().Field(i).Name)
		assert.True(t, v.equal(new(v)), full.Type().Field(i).Name)
	}
}
