package replay_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/replay"
)

// stored stands for every recording that version 1 has written. It is NEVER to be regenerated: if a
// change keeps it from opening as it does here, the change is wrong. A new version adds a file of its own.
const (
	stored    = "testdata/v1.rec"
	storedSum = "abad4f6768838519e2d277fb72ca104cc223b72a9bed6fb7ca4e5d26813f5a99"
)

// operations notes each operation, with what JSON Lines leaves out.
type operations struct {
	state *replay.State
	log   []string
}

func (l *operations) note(format string, args ...any) {
	l.log = append(l.log, fmt.Sprint(l.state.Time, " ")+fmt.Sprintf(format, args...))
}

func (l *operations) Spawned(o *replay.Object) { l.note("spawn %d, cull %v", o.ID, o.Cull) }
func (l *operations) Changed(o *replay.Object) { l.note("update %d", o.ID) }
func (l *operations) Placed(o *replay.Object)  { l.note("place %d, cull %v", o.ID, o.Cull) }

func (l *operations) Ended(o *replay.Object, fate frame.Fate) {
	l.note("%s %d", []string{"hide", "stop", "destroy", "flush", "tear off"}[fate], o.ID)
}

func (l *operations) Message(_ int, on uint64, _ rep.Rows) { l.note("message on %d", on) }

// contents describes each object of a state.
func contents(c *rep.Catalog, s *replay.State) (all []string) {
	for _, id := range slices.Sorted(maps.Keys(s.Objects)) {
		o := s.Objects[id]
		text := fmt.Sprint(id, o.Static, o.Cull, c.Classes[o.Class].Values(o.Row))
		for _, child := range o.Children {
			text += fmt.Sprint(" ", child.ID)
		}
		all = append(all, text)
	}
	return all
}

func requireSample(t *testing.T, f *replay.File) {
	require.Equal(t, "sample", f.Match)
	require.Equal(t, 2, f.TickRate)
	require.Equal(t, 12500*time.Millisecond, f.Duration)
	require.False(t, f.CutOff)
	require.Equal(t, string(must(os.ReadFile("testdata/v1.jsonl"))), written(t, f.WriteJSON))

	ops := new(operations)
	ops.state = replay.NewState(f.Catalog, ops)
	require.NoError(t, f.Rewind(0))
	require.NoError(t, f.Play(ops.state, f.Duration, nil))
	require.Equal(t, []string{
		"0s spawn 1, cull 150", "0s spawn 3, cull 0", "0s spawn 4, cull 150", "0s spawn 5, cull 150",
		"0s spawn 6, cull 150", "0s spawn 7, cull 150", "0s spawn 8, cull 0",
		"500ms update 1", "500ms place 1, cull 300", "500ms message on 0",
		"1s update 3", "1s message on 3",
		"1.5s spawn 2, cull 0", "1.5s hide 5", "1.5s spawn 9, cull 0", "1.5s destroy 4",
		"2s spawn 5, cull 0", "2s update 6", "2s message on 6", "2s flush 6",
		"2.5s hide 8", "2.5s tear off 7",
		"11.5s update 1", "11.5s destroy 2", "11.5s stop 5", "11.5s stop 8",
	}, ops.log)
	require.Equal(t, 1, ops.state.TickRate)

	for _, at := range []time.Duration{10500 * time.Millisecond, f.Duration} {
		played, sought, first := replay.NewState(f.Catalog, nil), replay.NewState(f.Catalog, nil), f.Duration
		require.NoError(t, f.Rewind(0))
		require.NoError(t, f.Play(played, at, nil))
		require.NoError(t, f.Rewind(at))
		require.NoError(t, f.Play(sought, at, func() error { first = min(first, sought.Time); return nil }))
		require.Equal(t, 10500*time.Millisecond, first, "it starts at the keyframe")
		require.Equal(t, contents(f.Catalog, played), contents(f.Catalog, sought))
	}
}

func TestVersion1StillOpens(t *testing.T) {
	require.Equal(t, storedSum, fmt.Sprintf("%x", sha256.Sum256(must(os.ReadFile(stored)))))
	f := open(t, stored)
	require.Equal(t, 1, f.Version)
	requireSample(t, f)
}

func TestWriterRecordsTheSample(t *testing.T) { requireSample(t, open(t, recordSample(t))) }
