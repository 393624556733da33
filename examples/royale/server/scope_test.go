package server

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/examples/royale"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
)

func TestSquadsSeeEachOtherAtAnyRange(t *testing.T) {
	a := newArena(t, Config{SquadSize: 2})
	ada, _, cy := a.join("ada", 200, 200), a.join("bo", 800, 800), a.join("cy", 800, 790)

	require.NotNil(t, ada.fighter("bo"))
	assert.Equal(t, royale.Point{X: 800, Y: 800}, ada.fighter("bo").Pos)
	assert.Nil(t, ada.fighter("cy"), "a far enemy")
	assert.NotNil(t, cy.fighter("bo"), "a near enemy")
	assert.Nil(t, cy.fighter("ada"))
}

func TestAGuestLandsBesideAFullSquad(t *testing.T) {
	a := newArena(t, Config{SquadSize: 1})
	ada := a.join("ada", 200, 200)
	for _, name := range []string{"first", "second"} {
		join, err := a.Invite(name, map[string]any{GuestClaim: true})
		require.NoError(t, err)
		a.joined(a.ConnectWith(join, a.link))
	}
	a.Run(settle)
	require.NotNil(t, ada.fighter("first"))
	assert.Equal(t, ada.self().Squad, ada.fighter("first").Squad)
	assert.Less(t, ada.self().Pos.Distance(ada.fighter("first").Pos), float32(10))
	assert.Len(t, a.game.squads, 2, "a squad takes one guest")
}

func TestLeavingFreesAPlaceInTheSquad(t *testing.T) {
	a := newArena(t, Config{SquadSize: 2})
	ada, bo := a.join("ada", 200, 200), a.join("bo", 800, 800)
	require.NoError(t, bo.Close())
	a.Run(settle)
	assert.Equal(t, []int{1, 1, 1}, []int{ada.Fighters.Len(), ada.Weapons.Len(), ada.Scores.Len()})
	assert.Equal(t, a.game.doors.Len()+5, a.Stats().Objects, "the zone, and four of ada's")

	a.join("cy", 800, 800)
	assert.NotNil(t, ada.fighter("cy"))
}

func TestOnlyTheOwnerSeesAnInventory(t *testing.T) {
	a := newArena(t, Config{})
	ada, bo := a.join("ada", 500, 500), a.join("bo", 501, 500)
	for _, g := range []*guest{ada, bo} {
		self, inventory := g.Self()
		assert.Equal(t, 2, g.Fighters.Len())
		assert.Equal(t, 1, g.Inventories.Len())
		assert.Equal(t, g.Player(), self.Name)
		assert.EqualValues(t, startingAmmo, inventory.Ammo)
	}
}

func TestAWeaponComesAndGoesWithItsFighter(t *testing.T) {
	a := newArena(t, Config{SquadSize: 1})
	ada, bo := a.join("ada", 200, 200), a.join("bo", 800, 800)
	assert.Equal(t, 1, ada.Weapons.Len())

	bo.server.fighter.Pos = royale.Point{X: 210, Y: 200}
	require.True(t, a.Until(settle, func() bool { return ada.fighter("bo") != nil }))
	weapon := ada.Weapons.Get(ada.fighter("bo").Weapon)
	require.NotNil(t, weapon, "no later than the fighter")
	assert.Equal(t, bo.server.weapon, *weapon)

	a.place(bo, royale.Point{X: 800, Y: 800})
	assert.Equal(t, 1, ada.Weapons.Len())
}

func TestLootIsDormant(t *testing.T) {
	a := newArenaOn(t, node.Config{}, Config{}) // CheckWrites would poll it
	require.NoError(t, a.game.dropLoot(royale.Point{X: 500, Y: 500}))
	ada := a.join("ada", 500, 500)
	_, seen := find(ada.Loot, anything)
	require.NotNil(t, seen)

	for _, loot := range a.game.loot.All() {
		loot.Contents.Ammo = 99
	}
	a.Run(settle)
	assert.NotEqualValues(t, 99, seen.Contents.Ammo, "a write without Edit")
}

func TestDoorsStreamInWithTheirLevel(t *testing.T) {
	a := newArena(t, Config{})
	village := royale.Levels[5]
	ada := a.join("ada", village.Centre.X, village.Centre.Y)
	assert.Zero(t, ada.Doors.Len(), "before the level is loaded")

	require.NoError(t, ada.Stream(ada.self().Pos))
	a.Run(settle)
	require.Equal(t, len(village.Doors), ada.Doors.Len())
	for _, placed := range village.Doors {
		h, _ := ada.Static(placed.ID)
		assert.InDelta(t, 0, ada.Doors.Get(h).Pos.Distance(placed.Pos), 0.1)
	}

	a.place(ada, royale.Point{X: 750, Y: 750})
	require.NoError(t, ada.Stream(ada.self().Pos))
	a.place(ada, village.Centre)
	assert.Zero(t, ada.Doors.Len())
}

func TestTheScoreboardChangesAFewRowsATick(t *testing.T) {
	const players = 3 * scoresPerTick
	a := newArena(t, Config{SquadSize: 1})
	ada := a.join("ada", 200, 200)
	for i := range players - 1 {
		a.join(fmt.Sprint("far-", i), 800, 800)
	}
	ada.Link = nodetest.Link{} // so that each tick arrives by itself
	a.Run(settle)
	for _, p := range a.game.players {
		a.game.credit(p, 1, 0)
	}
	for shown, ticks := 0, 0; shown < players; ticks++ {
		a.Step()
		before := shown
		shown = 0
		for _, score := range ada.Scores.All() {
			shown += int(score.Kills)
		}
		require.LessOrEqual(t, shown-before, scoresPerTick)
		require.Less(t, ticks, 30, "every row must have its turn")
	}
}
