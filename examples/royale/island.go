package royale

import (
	"fmt"
	"math"
)

// IslandSize is the side of the square island, which has a corner at the origin.
const IslandSize = 1000

// Ashore returns the point of the island that is nearest to p.
func (p Point) Ashore() Point {
	return Point{min(max(p.X, 0), IslandSize), min(max(p.Y, 0), IslandSize)}
}

// Level is a village, which a client streams in as it comes near.
type Level struct {
	Name   string
	Centre Point
	Doors  []PlacedDoor
}

// A level is dropped further out than it is loaded, so that one at the edge does not flicker.
const (
	LoadRange   = 150
	UnloadRange = 180
)

// PlacedDoor is a door as the level's file would have it.
type PlacedDoor struct {
	ID  uint64 // the static id
	Pos Point
}

// Levels are the same on the server and on every client, as if shipped with the game.
var Levels = villages()

func villages() (levels []Level) {
	const across, doors, radius = 4, 6, 30
	for i := range across * across {
		column, row := i%across, i/across
		level := Level{
			Name:   fmt.Sprintf("village-%c%d", 'a'+column, row+1),
			Centre: Point{(float32(column) + 0.5) * IslandSize / across, (float32(row) + 0.5) * IslandSize / across},
		}
		for door := range doors {
			pos := level.Centre.Ahead(2*math.Pi*(float32(door)+0.25)/doors, radius) // clear of the roads, which run along the axes
			level.Doors = append(level.Doors, PlacedDoor{uint64(i*doors + door + 1), pos})
		}
		levels = append(levels, level)
	}
	return levels
}
