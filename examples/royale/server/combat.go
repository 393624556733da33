package server

import (
	"errors"
	"time"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/examples/royale"
)

const (
	startingAmmo = 20
	leastDamage  = 15 // the best weapon does nearly twice as much
	reloadTime   = 500 * time.Millisecond
	bodyRadius   = 1

	// longestRewind covers a mobile link. On a worse one a player must aim ahead, so that nobody is shot
	// long after getting away.
	longestRewind = 500 * time.Millisecond
	// shotReach is how far off a target can be now, and have been in range then.
	shotReach = royale.ShotRange + royale.Speed*float32(longestRewind)/float32(time.Second)
)

// shot is a line from a body, which ends at the nearest thing that it has been found to hit.
type shot struct {
	from   royale.Body
	length float32
}

// mayHit spares the rewinding of all that is far away.
func (s *shot) mayHit(now royale.Point) bool { return s.from.Pos.Distance(now) <= shotReach }

func (s *shot) stopsAt(target royale.Point) bool {
	distance := s.from.Pos.Distance(target)
	hit := distance < s.length && s.from.Pos.Ahead(s.from.Yaw, distance).Distance(target) <= bodyRadius
	if hit {
		s.length = distance
	}
	return hit
}

// fire shoots, if the fighter can, at targets as the player saw them. The fighter itself is not rewound:
// its player predicted it to be where it is now. Shots pass through ghosts and the fighter's own squad.
func (g *Game) fire(p *player, seen core.Moment) error {
	if !p.fighter.Alive() || p.inventory.Ammo == 0 || g.now < p.loadedAt {
		return nil
	}
	p.inventory.Ammo--
	p.weapon.Shots++
	p.loadedAt = g.now + reloadTime

	line := shot{p.fighter.Body, royale.ShotRange}
	var victim *player
	for _, other := range g.players {
		if other.squad == p.squad || !other.fighter.Alive() || !line.mayHit(other.fighter.Pos) {
			continue
		}
		if then, ok := g.fighters.Rewind(other.self, seen); ok && line.stopsAt(then.Pos) {
			victim = other
		}
	}
	var prey core.Handle
	for h, c := range g.creatures.All() {
		if !line.mayHit(c.Pos) {
			continue
		}
		if then, ok := g.creatures.Rewind(h, seen); ok && line.stopsAt(then.Pos) {
			prey = h
		}
	}
	switch {
	case !prey.IsZero(): // tried last, so it is the nearer
		at := g.creatures.Get(prey).Pos
		return errors.Join(g.world.Destroy(prey), g.dropLoot(at))
	case victim != nil:
		absorbed := min(victim.inventory.Armour, p.weapon.Damage)
		victim.inventory.Armour -= absorbed
		return g.hurt(victim, p.weapon.Damage-absorbed, p)
	}
	return nil
}

// hurt takes health from a living fighter. The attacker is nil for the zone.
func (g *Game) hurt(victim *player, damage uint8, attacker *player) error {
	if victim.fighter.Health -= min(damage, victim.fighter.Health); victim.fighter.Alive() {
		return nil
	}
	kill := royale.Kill{Victim: victim.fighter.Name}
	if attacker != nil {
		kill.Killer = attacker.fighter.Name
		g.credit(attacker, 1, 0)
	}
	return g.kills.Broadcast(kill)
}

func (g *Game) credit(p *player, kills, wins uint32) {
	if score := g.scores.Edit(p.score); score != nil { // a player who found no room has none
		score.Kills += kills
		score.Wins += wins
	}
}
