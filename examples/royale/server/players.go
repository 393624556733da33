package server

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/examples/royale"
	"github.com/repnode/repnode/node"
)

// player holds the values that a player's objects replicate, and what only the server knows.
type player struct {
	seat  *node.Player
	squad *squad
	guest bool

	fighter   royale.Fighter
	inventory royale.Inventory
	weapon    royale.Weapon
	self      core.Handle // of the fighter
	score     core.Handle

	loadedAt time.Duration // when the weapon can fire again
}

func playerOf(seat *node.Player) *player { return seat.Data.(*player) }

// squad is an inclusion group of its members' fighters, which is open for those members.
type squad struct {
	*core.Group
	number  uint16
	members int
}

// squadWithRoom fills the gaps that players have left before it founds a new squad.
func (g *Game) squadWithRoom(guest bool) (*squad, error) {
	size := g.config.SquadSize
	if guest {
		size++
	}
	if i := slices.IndexFunc(g.squads, func(s *squad) bool { return s.members < size }); i >= 0 {
		return g.squads[i], nil
	}
	number := uint16(len(g.squads) + 1)
	group, err := g.world.NewInclusionGroup(fmt.Sprint("squad-", number))
	if err != nil {
		return nil, err
	}
	g.squads = append(g.squads, &squad{Group: group, number: number})
	return g.squads[number-1], nil
}

// join puts a new player straight into the round. What it has done before an error, leave undoes.
func (g *Game) join(seat *node.Player) (err error) {
	p := &player{seat: seat, guest: seat.Claims[GuestClaim] == true}
	seat.Data = p
	if p.squad, err = g.squadWithRoom(p.guest); err != nil {
		return err
	}
	p.squad.members++
	p.fighter.Name, p.fighter.Squad = seat.Name, p.squad.number
	g.players = append(g.players, p)
	g.land(p)

	if p.self, err = g.fighters.Spawn(&p.fighter); err != nil {
		return err
	}
	if _, err = g.inventories.SpawnIn(p.self, &p.inventory); err != nil {
		return err
	}
	if p.fighter.Weapon, err = g.weapons.Spawn(&p.weapon); err != nil {
		return err
	}
	if p.score, err = g.scores.Spawn(&royale.Score{Name: seat.Name}); err != nil {
		return err
	}
	return errors.Join(
		seat.Control(p.self),
		g.world.AddDependent(p.self, p.fighter.Weapon, core.Before), // so that Fighter.Weapon always resolves
		p.squad.Add(p.self),
		p.squad.Open(seat),
	)
}

func (g *Game) leave(p *player) (err error) {
	if i := slices.Index(g.players, p); i >= 0 {
		g.players = slices.Delete(g.players, i, i+1)
		p.squad.members--
	}
	for _, h := range []core.Handle{p.self, p.fighter.Weapon, p.score} {
		if g.world.Alive(h) {
			err = errors.Join(err, g.world.Destroy(h))
		}
	}
	return err
}

// land puts a fighter somewhere in the zone, as good as new.
func (g *Game) land(p *player) {
	at := g.anywhere()
	if g.outside(at) {
		at = g.zone.Centre.Ahead(g.anyYaw(), g.random.Float32()*g.zone.Radius).Ashore()
	}
	isMate := func(o *player) bool {
		return o.squad == p.squad && !o.guest && o.fighter.Alive() && !g.outside(o.fighter.Pos)
	}
	if i := slices.IndexFunc(g.players, isMate); p.guest && i >= 0 {
		at = g.players[i].fighter.Pos.Ahead(g.anyYaw(), 2*royale.Reach).Ashore()
	}
	p.fighter.Pos, p.fighter.Health = at, royale.FullHealth
	p.inventory = royale.Inventory{Ammo: startingAmmo}
	p.weapon.Damage = uint8(leastDamage + g.random.IntN(leastDamage))
}

// act applies a player's input for this tick. One that is missing is taken as the node offers it: the
// last again, which is most often what the client predicted, and soon none.
func (g *Game) act(p *player, in node.Input[royale.Command]) error {
	if p.fighter.Body = royale.Step(p.fighter.Body, in.Value, g.node.TickRate()); in.Value.Fire {
		return g.fire(p, in.Seen)
	}
	return nil
}
