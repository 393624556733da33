package sim

import (
	"flag"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/node"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed to play")
	seeds     = flag.Int("seeds", 40, "how many seeds to play")
	ticks     = flag.Int("ticks", 300, "faulty ticks in each")
)

func TestGuaranteesHold(t *testing.T) {
	var lock sync.Mutex
	total := Tally{}
	t.Run("seed", func(t *testing.T) {
		for seed := range uint64(*seeds) {
			t.Run(fmt.Sprint(*firstSeed+seed), func(t *testing.T) {
				t.Parallel()
				tally, err := Run(*firstSeed+seed, *ticks)
				if err != nil {
					t.Fatal(err)
				}
				lock.Lock()
				defer lock.Unlock()
				for name, n := range tally {
					total[name] += n
				}
			})
		}
	})
	t.Log(total)
	if *seeds < 40 {
		return
	}
	for _, m := range allMoves {
		assert.Positive(t, total[m.name], "no seed made the move %q", m.name)
	}
	for _, name := range []string{
		"checks", "messages delivered", "client messages delivered", "reference resolved", "told gone", "takeover",
		"factory put off", "factory failure reported", "ended torn off", "outage", "new address", "stalled shard",
		"inputs", "resumed", "overload", "checksums",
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
		unasked, err := run(seed, 200, nil)
		require.NoError(t, err)
		require.Greater(t, len(asked), len(unasked))
		maps.DeleteFunc(asked, func(name string, _ int) bool { return strings.HasPrefix(name, "explained") })
		require.Equal(t, unasked, asked, "seed %d", seed)
	}
}
