package node_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/core"
)

// A shard does some work once for many connections or many ticks. These are the cases in which it must not.

// Whichever player is served first, the other must not get that one's record.
func TestPrivateSubobjectIsLeftOutOfSharedRecords(t *testing.T) {
	for name, hide := range map[string]func(g *game, h core.Handle, but *player){
		"restricted": func(g *game, h core.Handle, but *player) { g.ok(g.world.Restrict(h, but.seat)) },
		"in a group": func(g *game, h core.Handle, but *player) {
			group := g.group(g.world.NewExclusionGroup(but.Player()))
			g.ok(group.Add(h), group.Open(but.seat))
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGame(t)
			pawns, scores := register[Pawn](g, core.Settings{}), register[Score](g, core.Settings{})
			ada, bob := g.join("ada", perfect), g.join("bob", perfect)
			g.settle()

			root := pawns.spawn(Pawn{})
			hers, his := scores.spawnIn(root, Score{1}), scores.spawnIn(root, Score{2})
			hide(g, hers, ada)
			hide(g, his, bob)
			ada.sees(root, hers)
			bob.sees(root, his)
		})
	}
}

func TestEndOfAPrivateSubobjectReachesOneWhoSharesARecord(t *testing.T) {
	g := newGame(t)
	bags, scores := register[Bag](g, core.Settings{Route: core.Always}), register[Score](g, core.Settings{})
	ada, bob := g.join("ada", perfect), g.join("bob", perfect)
	g.settle()
	root := bags.spawn(Bag{})
	his := scores.spawnIn(root, Score{})
	g.ok(g.world.Restrict(his, bob.seat))
	bob.sees(root, his)

	bags.Edit(root).Items = upTo(1)
	g.ok(g.world.Destroy(his))
	ada.sees(root)
	bob.sees(root)
}

func TestCustomNodeGivesANewObjectAtTheIndexOfAnOldOne(t *testing.T) {
	g := newGame(t)
	scores := register[Score](g, core.Settings{Route: core.Indirect})
	ada, old := g.join("ada", perfect), scores.spawn(Score{})
	g.world.SetNode("radar", radar{ada.seat.ID(), []core.Handle{old}})
	ada.sees(old)

	// The last that the shard hears of the old one is its flush, while the node still gives it.
	g.ok(g.world.FlushAndDestroy(old))
	g.Step()
	g.Stalled = func(int) bool { return true }
	g.Step()
	successor := scores.spawn(Score{})
	g.world.SetNode("radar", radar{ada.seat.ID(), []core.Handle{successor}})
	g.Step()
	g.Stalled = nil
	ada.sees(successor)
	require.False(t, ada.has(old))
}
