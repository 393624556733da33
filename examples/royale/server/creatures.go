package server

import "github.com/repnode/repnode/examples/royale"

// creature is a royale.Creature with a mind, which is unexported and so is not replicated.
type creature struct {
	royale.Creature
	goal royale.Point
}

// herd keeps the number of actors steady as players come and go and creatures are shot, and moves
// the creatures.
func (g *Game) herd() error {
	wanted := g.config.Actors - len(g.players)
	for g.creatures.Len() < wanted {
		c := new(creature)
		c.Pos = g.anywhere()
		c.goal = c.Pos
		if _, err := g.creatures.Spawn(c); err != nil {
			return err
		}
	}
	for h, c := range g.creatures.All() {
		if g.creatures.Len() <= wanted {
			g.wander(c)
		} else if err := g.world.Destroy(h); err != nil {
			return err
		}
	}
	return nil
}

func (g *Game) wander(c *creature) {
	const stroll = 30
	if c.Pos.Distance(c.goal) < royale.Reach {
		c.goal = c.Pos.Ahead(g.anyYaw(), stroll).Ashore()
	}
	c.Body = royale.Step(c.Body, royale.Command{Yaw: c.Pos.Bearing(c.goal), Run: true}, g.node.TickRate())
}
