package bot

import (
	"errors"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/examples/royale"
	"github.com/repnode/repnode/schema"
)

// Mirror is what one client sees of the royale.
type Mirror struct {
	Zones       *client.Class[royale.Zone]
	Fighters    *client.Class[royale.Fighter]
	Inventories *client.Class[royale.Inventory]
	Weapons     *client.Class[royale.Weapon]
	Creatures   *client.Class[royale.Creature]
	Loot        *client.Class[royale.Loot]
	Doors       *client.Class[royale.Door]
	Scores      *client.Class[royale.Score]

	client *client.Client
}

// NewMirror mirrors only the zone, and leaves the other classes to Ready: another game may have a
// Door or a Score of its own, and binding ours to it would end the connection.
func NewMirror(c *client.Client) (*Mirror, error) {
	zones, err := client.Mirror(c, client.Hooks[royale.Zone]{Name: royale.ZoneClass})
	return &Mirror{Zones: zones, client: c}, err
}

// Ready reports whether the node has shown itself to be a royale, and the player's fighter is there.
// No method or class but Zones may be used until it has returned true.
func (m *Mirror) Ready() (bool, error) {
	if m.Zones.Len() == 0 {
		return false, nil
	}
	if c := m.client; m.Fighters == nil {
		return false, errors.Join(
			mirror(c, &m.Fighters), mirror(c, &m.Inventories), mirror(c, &m.Weapons), mirror(c, &m.Creatures),
			mirror(c, &m.Loot), mirror(c, &m.Doors), mirror(c, &m.Scores),
		)
	}
	return m.Inventories.Len() > 0, nil
}

func mirror[T any](c *client.Client, class **client.Class[T]) (err error) {
	*class, err = client.Mirror(c, client.Hooks[T]{})
	return err
}

// Zone returns the zone.
func (m *Mirror) Zone() *royale.Zone {
	_, zone := only(m.Zones)
	return zone
}

// Self returns the player's own fighter: the root of the one inventory that the player is sent.
func (m *Mirror) Self() (*royale.Fighter, *royale.Inventory) {
	h, inventory := only(m.Inventories)
	info, _ := m.client.Info(h)
	return m.Fighters.Get(info.Root), inventory
}

func only[T any](class *client.Class[T]) (schema.Handle, *T) {
	for h, value := range class.All() {
		return h, value
	}
	return schema.Handle{}, nil
}
