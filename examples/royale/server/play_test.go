package server

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/examples/royale"
	"github.com/repnode/repnode/examples/royale/bot"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
)

func TestTheFighterOfASilentPlayerSoonStops(t *testing.T) {
	a := newArena(t, Config{})
	ada := a.join("ada", 500, 500)
	ada.steer = always(royale.Command{Run: true})
	a.Run(time.Second)
	ada.Mute = true
	a.Run(5 * time.Second)
	assert.InDelta(t, 500+1.5*royale.Speed, ada.fighter("ada").Pos.X, 1, "the last input lasts half a second")
}

func TestLootGoesToOneLivingFighterInReach(t *testing.T) {
	a := newArena(t, Config{})
	at := royale.Point{X: 500, Y: 500}
	_, err := a.game.loot.Spawn(&royale.Loot{Pos: at, Contents: royale.Inventory{Ammo: 250, Armour: 25}})
	require.NoError(t, err)
	ada, bo := a.join("ada", 510, 500), a.join("bo", 500, 500)
	adas, _ := find(ada.Loot, anything)
	bos, _ := find(bo.Loot, anything)

	bo.server.fighter.Health = 0
	a.use(bo, bos)
	a.use(ada, adas)
	a.use(ada, ada.fighter("bo").Weapon)
	require.Equal(t, 1, ada.Loot.Len(), "a ghost, and a fighter out of reach")

	bo.server.fighter.Health = 1
	a.place(ada, at)
	a.use(ada, adas)
	a.use(bo, bos)
	assert.Equal(t, royale.Inventory{Ammo: math.MaxUint8, Armour: 25}, ada.inventory())
	assert.Equal(t, royale.Inventory{Ammo: startingAmmo}, bo.inventory())
	assert.Zero(t, ada.Loot.Len()+bo.Loot.Len())
}

func TestADoorOpensOnceARound(t *testing.T) {
	a := newArena(t, Config{})
	village := royale.Levels[5]
	placed := village.Doors[0]
	ada, bo := a.join("ada", village.Centre.X, village.Centre.Y), a.join("bo", placed.Pos.X, placed.Pos.Y)
	require.NoError(t, ada.SetLevelLoaded(village.Name, true))
	a.Run(settle)
	door, _ := ada.Static(placed.ID)

	a.use(ada, door)
	a.use(bo, bo.Resolve(door.ID()))
	require.False(t, ada.Doors.Get(door).Open, "out of reach, and without the level")

	a.place(ada, placed.Pos)
	a.use(ada, door)
	a.use(ada, door)
	assert.True(t, ada.Doors.Get(door).Open)
	assert.Equal(t, 1, ada.Loot.Len())

	require.NoError(t, a.game.startRound())
	a.place(ada, placed.Pos)
	assert.False(t, ada.Doors.Get(door).Open)
	assert.Zero(t, ada.Loot.Len())
}

func TestShotsHitTheNearestEnemyInLine(t *testing.T) {
	a := newArena(t, Config{SquadSize: 2})
	ada := a.join("ada", 500, 500)
	a.join("mate", 505, 500)
	bo := a.join("bo", 520, 500)
	a.join("behind", 530, 500)
	a.join("aside", 510, 505)
	a.join("far", 500-royale.ShotRange-1, 500)
	bo.server.inventory.Armour = 5

	a.hold(ada, royale.Command{Fire: true}, reloadTime*3/2)
	a.hold(ada, royale.Command{Yaw: math.Pi, Fire: true}, reloadTime/2)

	weapon := bo.Weapons.Get(bo.fighter("ada").Weapon)
	assert.EqualValues(t, 3, weapon.Shots, "however many ticks the trigger is held")
	assert.EqualValues(t, startingAmmo-3, ada.inventory().Ammo)
	assert.Equal(t, royale.FullHealth+5-2*weapon.Damage, ada.fighter("bo").Health)
	for _, name := range []string{"ada", "mate", "behind", "aside", "far"} {
		assert.EqualValues(t, royale.FullHealth, ada.fighter(name).Health, name)
	}
}

func TestAShotNeedsAmmoAndALivingFighter(t *testing.T) {
	a := newArena(t, Config{})
	ada, ghost := a.join("ada", 500, 500), a.join("ghost", 500, 510)
	ada.server.inventory.Ammo, ghost.server.fighter.Health = 0, 0
	for _, g := range []*guest{ada, ghost} {
		a.hold(g, royale.Command{Fire: true}, settle)
		assert.Zero(t, g.Weapons.Get(g.fighter(g.Player()).Weapon).Shots)
	}
}

func TestTheLastSquadStandingWinsAndANewRoundStarts(t *testing.T) {
	a := newArena(t, Config{SquadSize: 1})
	ada, bo, far := a.join("ada", 500, 500), a.join("bo", 510, 500), a.join("far", 800, 800)
	a.hold(ada, royale.Command{Fire: true}, 4*time.Second)
	assert.Equal(t, []royale.Kill{{Killer: "ada", Victim: "bo"}}, far.kills)
	assert.False(t, bo.fighter("bo").Alive())
	assert.Empty(t, far.results)

	a.place(far, royale.Point{X: 520, Y: 500}) // behind the ghost
	a.hold(ada, royale.Command{Fire: true}, 4*time.Second)
	assert.Equal(t, []royale.RoundOver{{Round: 1, Winner: ada.fighter("ada").Squad}}, bo.results)
	assert.Equal(t, &royale.Score{Name: "ada", Kills: 2, Wins: 1}, bo.score("ada"))
	assert.EqualValues(t, 2, bo.Zone().Round)
	assert.True(t, bo.fighter("bo").Alive())
}

func TestTheZoneShrinksAndHurtsThoseOutside(t *testing.T) {
	a := newArena(t, Config{Round: time.Minute})
	centre := a.game.zone.Centre
	ada, bo := a.join("ada", centre.X, centre.Y), a.join("bo", 0, 0)

	require.True(t, a.Until(time.Minute, func() bool { return bo.fighter("bo").Health < royale.FullHealth }))
	assert.InDelta(t, centre.Distance(royale.Point{}), bo.Zone().Radius, widestZone/50, "within a second of its passing")
	assert.EqualValues(t, royale.FullHealth-zoneDamage, bo.fighter("bo").Health)

	require.True(t, a.Until(time.Minute, func() bool { return len(ada.kills) > 0 }))
	assert.Equal(t, []royale.Kill{{Victim: "bo"}}, ada.kills)
	assert.EqualValues(t, royale.FullHealth, ada.fighter("ada").Health)

	require.True(t, a.Until(time.Minute, func() bool { return len(ada.results) > 0 }))
	assert.Equal(t, []royale.RoundOver{{Round: 1}}, ada.results, "a squad with no rival wins nothing")
}

func TestCreaturesMakeUpTheActorsAndAllMove(t *testing.T) {
	a := newArena(t, Config{Actors: 200})
	a.Step()
	assert.Equal(t, 200, a.game.creatures.Len())
	ada := a.join("ada", 500, 500)
	assert.Equal(t, 199, a.game.creatures.Len())

	before := map[*royale.Creature]royale.Point{}
	for _, c := range ada.Creatures.All() {
		before[c] = c.Pos
	}
	require.NotEmpty(t, before)
	a.Run(settle)
	for _, c := range ada.Creatures.All() {
		assert.NotEqual(t, before[c], c.Pos)
	}
}

func TestAShotCreatureLeavesLootAndIsReplaced(t *testing.T) {
	a := newArena(t, Config{Actors: 2})
	ada := a.join("ada", 500, 500)
	for _, c := range a.game.creatures.All() {
		c.Pos, c.goal = royale.Point{X: 510, Y: 500}, royale.Point{X: 600, Y: 500}
	}
	a.Run(settle) // for ada to see it there
	a.hold(ada, royale.Command{Fire: true}, reloadTime/2)
	assert.Equal(t, 1, ada.Loot.Len())
	assert.Equal(t, 1, a.game.creatures.Len())
}

func TestAPlayerWithNoRoomIsKickedAndLeavesNothing(t *testing.T) {
	objects := len(royale.Levels)*len(royale.Levels[0].Doors) + 1
	var errs []error
	a := newArenaOn(t, node.Config{MaxObjects: objects + 3}, Config{OnError: func(err error) { errs = append(errs, err) }})
	ada, err := a.Connect("ada", a.link)
	require.NoError(t, err)
	a.Run(3 * settle)
	assert.EqualError(t, ada.Err(), "kicked: the island has no room")
	assert.Len(t, errs, 1)
	assert.Equal(t, objects, a.Stats().Objects)
}

func TestBotsPlayRoundAfterRound(t *testing.T) {
	a := newArena(t, Config{Actors: 30, Loot: 100, SquadSize: 2, Round: 40 * time.Second})
	a.link = nodetest.Mobile
	var bots []*bot.Bot
	for i := range 12 {
		b, err := bot.New(a.connect(fmt.Sprint("bot-", i)).Client, uint64(i))
		require.NoError(t, err)
		bots = append(bots, b)
	}
	var looted, opened bool
	require.True(t, a.Until(2*time.Minute, func() bool {
		for _, p := range a.game.players {
			looted = looted || p.inventory.Armour > 0
		}
		for _, d := range a.game.doors.All() {
			opened = opened || d.Open
		}
		return bots[0].Ready() && bots[0].Zone().Round == 3
	}))
	for _, b := range bots {
		assert.NoError(t, b.Err())
	}
	assert.True(t, looted, "looted")
	assert.True(t, opened, "opened a door")
	_, killer := find(bots[0].Scores, func(s *royale.Score) bool { return s.Kills > 0 })
	assert.NotNil(t, killer)
	assert.Equal(t, len(bots), a.Stats().Players)
}
