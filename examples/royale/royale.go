// Package royale is what the server and the clients of a small battle royale share: the replicated
// classes, the input, the messages, the island and the rule of movement. Distances are in metres.
//
// Squads fight on an island while a zone closes in, and the last one standing wins the round. The
// fallen roam as ghosts until the next. Package server runs the game, package bot plays it, and
// package page lets you.
package royale

import "github.com/repnode/repnode/schema"

// The rules that a client must know to play well.
const (
	FullHealth = 100
	Reach      = 3  // within which loot and doors can be used
	ShotRange  = 40 // of every weapon
)

// Fighter is a player's character.
type Fighter struct {
	Body
	Name   string `rep:"initial"`
	Squad  uint16 `rep:"initial"`
	Health uint8  `rep:"max=100"`
	Weapon schema.Handle
}

// Alive reports whether the fighter is still in the round, rather than a ghost.
func (f *Fighter) Alive() bool { return f.Health > 0 }

// Inventory is a subobject of a Fighter that only its owner sees.
type Inventory struct {
	Ammo   uint8
	Armour uint8 // takes the damage of shots before health does
}

// Weapon has no position: it is a dependent of its Fighter, seen by whoever sees that.
type Weapon struct {
	Damage uint8
	Shots  uint8 // wraps; a client draws a flash when it changes
}

// Creature wanders the island, and leaves loot when it is shot.
type Creature struct{ Body }

// Loot lies dormant until someone picks it up.
type Loot struct {
	Pos      Point `rep:"position,step=0.1"`
	Contents Inventory
}

// Door is a static object of a Level. There is loot behind each, once a round.
type Door struct {
	Pos  Point `rep:"position,step=0.1"`
	Open bool
}

// Score is a row of the scoreboard, which everyone sees.
type Score struct {
	Name        string `rep:"initial"`
	Kills, Wins uint32
}

// ZoneClass is the name of the class of Zone. No other game would use it, so a client can tell by it
// that a node runs this one.
const ZoneClass = "royale.Zone"

// Zone is the circle outside which fighters are hurt. There is one, and everyone sees it.
type Zone struct {
	Round  uint32
	Centre Point   `rep:"step=0.1"`
	Radius float32 `rep:"step=0.1"`
}

// Command is the input: what a player does in one tick.
type Command struct {
	Yaw       float32 `rep:"angle,bits=10"` // where it aims
	Veer      float32 `rep:"angle,bits=10"` // from there to where it runs
	Run, Fire bool
}

// Use asks to pick up Loot or to open a Door.
type Use struct{ Target schema.Handle }

// Kill tells everyone that a fighter fell.
type Kill struct {
	Killer string // empty if it was the zone
	Victim string
}

// RoundOver tells everyone how a round ended.
type RoundOver struct {
	Round  uint32
	Winner uint16 // a squad, or zero if none won
}
