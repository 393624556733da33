package server

import (
	"errors"
	"math"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/examples/royale"
)

// door is a royale.Door that knows its level.
type door struct {
	royale.Door
	level *core.Group
}

func (g *Game) buildVillages() error {
	for _, village := range royale.Levels {
		// Doors are culled by distance too, so a client gains nothing by claiming a far level.
		level, err := g.world.NewLevel(village.Name, nil)
		if err != nil {
			return err
		}
		for _, placed := range village.Doors {
			h, err := g.doors.SpawnStatic(placed.ID, &door{royale.Door{Pos: placed.Pos}, level})
			if err != nil {
				return err
			}
			if err := level.Add(h); err != nil {
				return err
			}
		}
	}
	return nil
}

// restock shuts the doors and scatters fresh loot.
func (g *Game) restock() (err error) {
	for h := range g.doors.All() {
		g.doors.Edit(h).Open = false
	}
	for h := range g.loot.All() {
		err = errors.Join(err, g.world.Destroy(h))
	}
	for err == nil && g.loot.Len() < g.config.Loot {
		err = g.dropLoot(g.anywhere())
	}
	return err
}

var lootKinds = []royale.Inventory{{Ammo: 10}, {Armour: 25}}

func (g *Game) dropLoot(at royale.Point) error {
	_, err := g.loot.Spawn(&royale.Loot{Pos: at, Contents: lootKinds[g.random.IntN(len(lootKinds))]})
	return err
}

// use ignores a request that cannot be met: an honest client makes one whenever a rival was quicker.
func (g *Game) use(p *player, target core.Handle) error {
	reaches := func(at royale.Point) bool { return p.fighter.Alive() && p.fighter.Pos.Distance(at) <= royale.Reach }
	if loot := g.loot.Get(target); loot != nil && reaches(loot.Pos) {
		stow(&p.inventory.Ammo, loot.Contents.Ammo)
		stow(&p.inventory.Armour, loot.Contents.Armour)
		return g.world.Destroy(target)
	}
	if d := g.doors.Get(target); d != nil && !d.Open && d.level.IsOpen(p.seat) && reaches(d.Pos) {
		g.doors.Edit(target).Open = true
		return g.dropLoot(d.Pos)
	}
	return nil
}

func stow(have *uint8, more uint8) { *have += min(more, math.MaxUint8-*have) }
