// Package bot plays the royale as any client must: it knows only its own mirror, and acts only
// through inputs and messages.
package bot

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/examples/royale"
	"github.com/repnode/repnode/schema"
)

const (
	forageRange = 50
	huntRange   = 10  // creatures are not worth a long shot
	safeShare   = 0.8 // of the zone's radius
	aimError    = 0.06
	useTicks    = 10 // between tries, which gives the answer time to come
)

// Bot is one player. It plays from within its client's Update, and belongs to that goroutine.
type Bot struct {
	*Mirror
	random  *rand.Rand
	goal    royale.Point // when it has nothing better to do
	nextUse uint64       // a tick
	err     error
}

// New returns a bot that plays through a client that has joined a royale.
func New(c *client.Client, seed uint64) (b *Bot, err error) {
	b = &Bot{random: rand.New(rand.NewPCG(seed, 0))}
	b.Mirror, err = NewMirror(c, b.steer)
	return b, err
}

// Err returns the first error in sending a message.
func (b *Bot) Err() error { return b.err }

// steer plays one tick.
func (b *Bot) steer() royale.Command {
	self, inventory := b.Self()
	command := royale.Command{Run: true}
	b.err = cmp.Or(b.err, b.Stream(self.Pos))
	if target := b.target(self); target.found() && inventory.Ammo > 0 {
		command.Yaw, command.Fire = self.Pos.Bearing(target.at)+aimError*float32(b.random.NormFloat64()), true
	} else if supply := b.supply(self); supply.found() {
		command.Yaw = self.Pos.Bearing(supply.at)
		b.err = cmp.Or(b.err, b.use(supply))
	} else {
		command.Yaw = self.Pos.Bearing(b.roam(self.Pos))
	}
	return command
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

// target returns an enemy to shoot at, or failing that a creature. It goes by where they are drawn,
// which is where the server will look for them.
func (b *Bot) target(self *royale.Fighter) nearest {
	if !self.Alive() {
		return nearest{}
	}
	enemy := nearest{from: self.Pos, distance: royale.ShotRange}
	for h := range b.Fighters.All() {
		if f, _ := b.Fighters.At(h); f.Alive() && f.Squad != self.Squad {
			enemy.offer(h, f.Pos)
		}
	}
	if enemy.found() {
		return enemy
	}
	prey := nearest{from: self.Pos, distance: huntRange}
	for h := range b.Creatures.All() {
		c, _ := b.Creatures.At(h)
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
