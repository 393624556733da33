package core_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node/nodetest"
)

// What a world does for its players is tested through clients, in package node.

type Score struct{ Points int }

func newWorld(t *testing.T) *core.World {
	match, err := nodetest.New(nodetest.Config{})
	require.NoError(t, err)
	return match.World()
}

func TestWrongClassIsRefusedByNameAndLeavesNoTrace(t *testing.T) {
	w := newWorld(t)
	for why, settings := range map[string]core.Settings{
		"not a route":   {Route: 99},
		`"position"`:    {Route: core.Near},
		"cull distance": {Cull: float32(math.Inf(1))},
		"poll rate":     {PollRate: -1},
		"PerTick":       {PerTick: -1},
	} {
		_, err := core.Register[Score](w, settings)
		require.ErrorContains(t, err, "class Score")
		require.ErrorContains(t, err, why)
	}
	type Broken struct{ Next *Score }
	_, err := core.Register[Broken](w, core.Settings{Name: "Score"})
	require.ErrorContains(t, err, "class Broken: field Next")

	_, err = core.Register[Score](w, core.Settings{})
	require.NoError(t, err)
	_, err = core.Register[Score](w, core.Settings{})
	require.ErrorContains(t, err, "Settings.Name")
}

func TestObjectsCanBeDestroyedWhileAClassIsWalked(t *testing.T) {
	w := newWorld(t)
	scores, err := core.Register[Score](w, core.Settings{})
	require.NoError(t, err)
	all := make([]core.Handle, 200)
	for i := range all {
		all[i], err = scores.Spawn(&Score{i})
		require.NoError(t, err)
	}
	visits := 0
	for h, s := range scores.All() {
		visits++
		require.NoError(t, w.Destroy(h))
		require.NoError(t, w.Destroy(all[s.Points^1]))
	}
	require.Equal(t, len(all)/2, visits)
	require.Zero(t, scores.Len())
}

func TestMaxGroups(t *testing.T) {
	w := newWorld(t)
	for i := range core.MaxGroups {
		if _, err := w.NewInclusionGroup(fmt.Sprint(i)); err != nil {
			t.Fatal(err)
		}
	}
	_, err := w.NewExclusionGroup("more")
	require.ErrorIs(t, err, core.ErrLimit)
	require.ErrorContains(t, err, "MaxGroups")
	require.Nil(t, w.Group("more"))

	require.NoError(t, w.Group("0").Delete())
	_, err = w.NewExclusionGroup("more")
	require.NoError(t, err)
}
