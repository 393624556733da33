// Package bot plays the royale as any client must: it knows only its own mirror, and acts only
// through messages. On a node that runs another game it stands by.
package bot

import (
	"errors"
	"math"
	"math/rand/v2"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/examples/royale"
	"github.com/repnode/repnode/schema"
)

const (
	// A level is dropped further out than it is loaded, so that one at the edge does not flicker.
	loadRange, unloadRange = 150, 180

	forageRange = 50
	huntRange   = 10  // creatures are not worth a long shot
	safeShare   = 0.8 // of the zone's radius
	aimError    = 0.06
	useTicks    = 10 // between tries, which gives the answer time to come
)

// Bot is one player. It belongs to its client's goroutine.
type Bot struct {
	*Mirror
	random  *rand.Rand
	loaded  map[string]bool // levels
	goal    royale.Point    // when it has nothing better to do
	nextUse uint64          // a tick
}

// New returns a bot that plays through a client.
func New(c *client.Client, seed uint64) (*Bot, error) {
	m, err := NewMirror(c)
	return &Bot{Mirror: m, random: rand.New(rand.NewPCG(seed, 0)), loaded: map[string]bool{}}, err
}

// Step plays one tick.
func (b *Bot) Step() error {
	if ready, err := b.Ready(); !ready {
		return err
	}
	self, inventory := b.Self()
	command := royale.Command{Tick: b.client.Tick(), Run: true}
	err := b.stream(self.Pos)
	if target := b.target(self); target.found() && inventory.Ammo > 0 {
		command.Yaw, command.Fire = self.Pos.Bearing(target.at)+aimError*float32(b.random.NormFloat64()), true
	} else if supply := b.supply(self); supply.found() {
		command.Yaw = self.Pos.Bearing(supply.at)
		err = errors.Join(err, b.use(supply))
	} else {
		command.Yaw = self.Pos.Bearing(b.roam(self.Pos))
	}
	return errors.Join(err, client.Send(b.client, command))
}

// stream tells the node which levels the bot would have in memory.
func (b *Bot) stream(at royale.Point) error {
	for _, level := range royale.Levels {
		distance, was := at.Distance(level.Centre), b.loaded[level.Name]
		if wanted := distance < loadRange || was && distance < unloadRange; wanted != was {
			b.loaded[level.Name] = wanted
			if err := b.client.SetLevelLoaded(level.Name, wanted); err != nil {
				return err
			}
		}
	}
	return nil
}

// nearest keeps the closest of the objects that it is offered.
type nearest struct {
	from, at royale.Point
	distance float32 // starts as the furthest that counts
	handle   schema.Handle
}

func (n *nearest) offer(h schema.Handle, at royale.Point) {
	if distance := n.from.Distance(at); distance < n.distance {
		n.handle, n.at, n.distance = h, at, distance
	}
}

func (n *nearest) found() bool { return !n.handle.IsZero() }

// target returns an enemy to shoot at, or failing that a creature.
func (b *Bot) target(self *royale.Fighter) nearest {
	if !self.Alive() {
		return nearest{}
	}
	enemy := nearest{from: self.Pos, distance: royale.ShotRange}
	for h, f := range b.Fighters.All() {
		if f.Alive() && f.Squad != self.Squad {
			enemy.offer(h, f.Pos)
		}
	}
	if enemy.found() {
		return enemy
	}
	prey := nearest{from: self.Pos, distance: huntRange}
	for h, c := range b.Creatures.All() {
		prey.offer(h, c.Pos)
	}
	return prey
}

// supply returns loot or a shut door that is safe to go for.
func (b *Bot) supply(self *royale.Fighter) nearest {
	if !self.Alive() || !b.safe(self.Pos) {
		return nearest{}
	}
	supply := nearest{from: self.Pos, distance: forageRange}
	for h, loot := range b.Loot.All() {
		supply.offer(h, loot.Pos)
	}
	for h, door := range b.Doors.All() {
		if !door.Open {
			supply.offer(h, door.Pos)
		}
	}
	return supply
}

func (b *Bot) use(supply nearest) error {
	if supply.distance > royale.Reach/2.0 || b.client.Tick() < b.nextUse {
		return nil
	}
	b.nextUse = b.client.Tick() + useTicks
	return client.Send(b.client, royale.Use{Target: supply.handle})
}

func (b *Bot) safe(at royale.Point) bool {
	zone := b.Zone()
	return at.Distance(zone.Centre) <= safeShare*zone.Radius
}

// roam returns a place in the zone to run to.
func (b *Bot) roam(from royale.Point) royale.Point {
	if zone := b.Zone(); b.goal == (royale.Point{}) || !b.safe(b.goal) || from.Distance(b.goal) < royale.Reach {
		b.goal = zone.Centre.Ahead(2*math.Pi*b.random.Float32(), b.random.Float32()*zone.Radius/2).Ashore()
	}
	return b.goal
}
