package server

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/examples/royale"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/perf"
)

// onMobile returns an arena with a bad link, in which all are enemies.
func onMobile(t *testing.T, config Config) *arena {
	config.SquadSize = 1
	a := newArena(t, config)
	a.link = nodetest.Mobile
	return a
}

func TestAFighterAnswersAtOnceAndIsNeverCorrected(t *testing.T) {
	a := onMobile(t, Config{})
	ada := a.join("ada", 500, 500)
	corrections, missing := ada.Prediction.Corrections(), a.Stats().Counters[perf.MissingInputs]

	ada.steer = func() royale.Command { return royale.Command{Yaw: float32(math.Sin(a.Now().Seconds())), Run: true} }
	require.True(t, a.Until(settle, func() bool { return ada.self().Pos.X > 500 }))
	assert.EqualValues(t, 500, ada.server.fighter.Pos.X, "the node has not heard yet")

	a.Run(10 * time.Second)
	a.hold(ada, royale.Command{}, 0)
	require.Equal(t, missing, a.Stats().Counters[perf.MissingInputs])
	assert.Equal(t, corrections, ada.Prediction.Corrections())
	assert.Equal(t, ada.server.fighter.Body, ada.self().Body)
	assert.Greater(t, ada.self().Pos.X, float32(540))
}

func TestAFighterThatTheServerMovesIsCorrected(t *testing.T) {
	a := onMobile(t, Config{})
	ada := a.join("ada", 500, 500)
	before := ada.Prediction.Corrections()
	a.place(ada, royale.Point{X: 100, Y: 200})
	assert.Equal(t, before+1, ada.Prediction.Corrections())
	assert.Equal(t, royale.Point{X: 100, Y: 200}, ada.self().Pos)
}

func TestShotsAreJudgedByWhatTheShooterDrew(t *testing.T) {
	for name, test := range map[string]struct {
		lead float32 // of the aim, along the target's way
		hits uint8
	}{
		"at where it is drawn":            {0, 3},
		"at where the node has it by now": {2.5, 0},
	} {
		t.Run(name, func(t *testing.T) {
			a := onMobile(t, Config{})
			ada, bo := a.join("ada", 500, 500), a.join("bo", 520, 485)
			bo.steer = always(royale.Command{Yaw: math.Pi / 2, Run: true})
			a.Run(settle)
			target, _ := find(ada.Fighters, func(f *royale.Fighter) bool { return f.Name == "bo" })
			ada.server.inventory.Ammo = 3
			ada.steer = func() royale.Command {
				drawn, _ := ada.Fighters.At(target)
				return royale.Command{Yaw: ada.self().Pos.Bearing(drawn.Pos.Ahead(drawn.Yaw, test.lead)), Fire: true}
			}
			a.Run(4*reloadTime + settle)
			require.Zero(t, ada.inventory().Ammo)
			assert.Equal(t, royale.FullHealth-test.hits*ada.server.weapon.Damage, ada.fighter("bo").Health)
		})
	}
}

func TestACreatureIsShotWhereItWasDrawn(t *testing.T) {
	a := onMobile(t, Config{Actors: 2})
	ada := a.join("ada", 500, 500)
	for _, c := range a.game.creatures.All() {
		c.Pos, c.goal = royale.Point{X: 520, Y: 490}, royale.Point{X: 520, Y: 900}
	}
	a.Run(settle)
	prey, _ := find(ada.Creatures, anything)
	ada.server.inventory.Ammo = 1
	ada.steer = func() royale.Command {
		drawn, _ := ada.Creatures.At(prey)
		return royale.Command{Yaw: ada.self().Pos.Bearing(drawn.Pos), Fire: true}
	}
	a.Run(settle)
	assert.Equal(t, 1, ada.Loot.Len())
}

func TestAPlayerWhoDropsComesBackToTheSameFighter(t *testing.T) {
	a := onMobile(t, Config{})
	village := royale.Levels[5]
	ada, bo := a.join("ada", village.Centre.X, village.Centre.Y), a.join("bo", village.Centre.X, village.Centre.Y+10)
	require.NoError(t, ada.Stream(village.Centre))
	ada.server.inventory.Armour = 7
	a.Run(settle)

	ada.Deaf, ada.Mute = true, true
	a.Run(client.Timeout + 5*time.Second)
	require.True(t, ada.Resuming())
	require.NotNil(t, bo.fighter("ada"), "the fighter stays on the island")

	ada.Deaf, ada.Mute = false, false
	require.True(t, a.Until(10*time.Second, func() bool { return !ada.Resuming() && ada.Ready() }))
	a.Run(settle)
	a.hold(ada, royale.Command{Run: true}, time.Second)
	assert.InDelta(t, village.Centre.X+royale.Speed, bo.fighter("ada").Pos.X, 0.5)
	assert.Equal(t, bo.fighter("ada").Body, ada.self().Body)
	assert.EqualValues(t, 7, ada.inventory().Armour)
	assert.Equal(t, len(village.Doors), ada.Doors.Len())
}

func TestAPlayerWhoCrashesComesBackWithAFreshToken(t *testing.T) {
	a := onMobile(t, Config{})
	crashed := a.join("ada", 500, 500)
	crashed.Deaf, crashed.Mute = true, true
	a.Run(client.Timeout + 5*time.Second)

	ada := a.guest(a.connect("ada"))
	require.True(t, a.Until(5*time.Second, ada.Ready))
	a.Run(settle)
	a.hold(ada, royale.Command{Run: true}, time.Second)
	assert.InDelta(t, 500+royale.Speed, ada.fighter("ada").Pos.X, 0.5)
	assert.Equal(t, 1, ada.Scores.Len())
}

func TestAPlayerWhoStaysAwayLeavesTheIsland(t *testing.T) {
	a := onMobile(t, Config{})
	ada, bo := a.join("ada", 500, 500), a.join("bo", 500, 510)
	ada.Deaf, ada.Mute = true, true
	a.Run(client.Timeout + ResumeTime + settle)
	assert.Nil(t, bo.fighter("ada"))
	assert.Nil(t, bo.score("ada"))
}

func TestASpectatorSeesAllFightersAndNoInventory(t *testing.T) {
	a := onMobile(t, Config{})
	a.join("ada", 100, 100)
	a.join("bo", 900, 900)
	join, err := a.Invite("eve", map[string]any{node.SpectatorClaim: true})
	require.NoError(t, err)
	eve := a.guest(a.joined(a.ConnectWith(join, a.link)))
	a.Run(2 * settle)
	require.NoError(t, eve.Err())
	assert.Equal(t, []int{2, 2, 0}, []int{eve.Fighters.Len(), eve.Weapons.Len(), eve.Inventories.Len()})
	assert.False(t, eve.Ready())
}
