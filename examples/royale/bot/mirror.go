package bot

import (
	"errors"
	"slices"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/examples/royale"
	"github.com/repnode/repnode/schema"
)

// Mirror is what one client sees of the royale: its own fighter a little ahead of the node, and all
// else that moves a little behind.
type Mirror struct {
	Zones       *client.Class[royale.Zone]
	Fighters    *client.Class[royale.Fighter]
	Inventories *client.Class[royale.Inventory]
	Weapons     *client.Class[royale.Weapon]
	Creatures   *client.Class[royale.Creature]
	Loot        *client.Class[royale.Loot]
	Doors       *client.Class[royale.Door]
	Scores      *client.Class[royale.Score]
	Prediction  *client.Prediction[royale.Fighter, royale.Command]

	client *client.Client
	loaded map[string]bool // levels
}

// IsRoyale reports whether a client has joined this game. Another may have a Door or a Score of its
// own, and binding ours to it would end the connection.
func IsRoyale(c *client.Client) bool { return slices.Contains(c.Classes(), royale.ZoneClass) }

// NewMirror sets up a client that has joined a royale. In each tick in which the mirror is Ready, steer
// says what the player does.
func NewMirror(c *client.Client, steer func() royale.Command) (*Mirror, error) {
	m := &Mirror{client: c, loaded: map[string]bool{}}
	inputs, err := client.SendInputs(c, func() royale.Command {
		if !m.Ready() {
			return royale.Command{}
		}
		return steer()
	})
	err = errors.Join(err,
		mirror(c, &m.Zones, client.Hooks[royale.Zone]{Name: royale.ZoneClass}),
		mirror(c, &m.Fighters, client.Hooks[royale.Fighter]{Interpolate: true}),
		mirror(c, &m.Creatures, client.Hooks[royale.Creature]{Interpolate: true}),
		mirror(c, &m.Inventories, client.Hooks[royale.Inventory]{}),
		mirror(c, &m.Weapons, client.Hooks[royale.Weapon]{}),
		mirror(c, &m.Loot, client.Hooks[royale.Loot]{}),
		mirror(c, &m.Doors, client.Hooks[royale.Door]{}),
		mirror(c, &m.Scores, client.Hooks[royale.Score]{}),
	)
	if err != nil {
		return nil, err
	}
	m.Prediction, err = client.Predict(m.Fighters, inputs, func(f *royale.Fighter, command royale.Command) {
		f.Body = royale.Step(f.Body, command, c.TickRate())
	})
	return m, err
}

func mirror[T any](c *client.Client, class **client.Class[T], hooks client.Hooks[T]) (err error) {
	*class, err = client.Mirror(c, hooks)
	return err
}

// Ready reports whether the zone and the player's fighter are there. They are gone for a moment when a
// connection resumes, and a spectator never has a fighter.
func (m *Mirror) Ready() bool {
	self, _ := m.Self()
	return self != nil && m.Zone() != nil
}

// Zone returns the zone.
func (m *Mirror) Zone() *royale.Zone {
	_, zone := only(m.Zones)
	return zone
}

// Self returns the player's own fighter, as predicted: the root of the one inventory that the player
// is sent.
func (m *Mirror) Self() (*royale.Fighter, *royale.Inventory) {
	h, inventory := only(m.Inventories)
	info, _ := m.client.Info(h)
	return m.Prediction.Get(info.Root), inventory
}

// Stream tells the node which levels a player at a point would have in memory.
func (m *Mirror) Stream(at royale.Point) error {
	for _, level := range royale.Levels {
		distance, was := at.Distance(level.Centre), m.loaded[level.Name]
		if wanted := distance < royale.LoadRange || was && distance < royale.UnloadRange; wanted != was {
			m.loaded[level.Name] = wanted
			if err := m.client.SetLevelLoaded(level.Name, wanted); err != nil {
				return err
			}
		}
	}
	return nil
}

func only[T any](class *client.Class[T]) (schema.Handle, *T) {
	for h, value := range class.All() {
		return h, value
	}
	return schema.Handle{}, nil
}
