package frame

import "github.com/repnode/repnode/schema"

// These are the types through which a game's own code runs on shards. Package core has their
// public names and documents them.

// Sight is how one player sees one object.
type Sight struct {
	Object   schema.Handle
	Player   PlayerID
	Position schema.Vec3 // zero if its class has none
	Distance float32     // from the nearest view, as a share of the cull distance: 0 at the view or with no position, 1 at the edge or beyond
	InCone   bool        // of some view; a view with no direction has everything in its cone
	Owned    bool
}

// Priority says how much a changed object's claim to be sent grows in a tick.
type Priority func(Sight) float32

// Onlooker is the player that a Filter or a Node is asked about. It is valid during that call.
type Onlooker struct {
	Player PlayerID
	Tick   uint64
	Eyes   []schema.Vec3 // where its views are

	frame *Frame
}

// NewOnlooker returns an Onlooker into the frame.
func (f *Frame) NewOnlooker(player PlayerID, eyes []schema.Vec3) Onlooker {
	return Onlooker{player, f.Tick, eyes, f}
}

// Of returns the frame that an Onlooker looks into.
func Of(o Onlooker) *Frame { return o.frame }

// Candidate is an object that is in a player's scope unless a Filter hides it.
type Candidate struct {
	Object   schema.Handle
	Position schema.Vec3 // zero if its class has none
	Owner    PlayerID
	Hidden   bool // for the Filter to set
}

// Filter hides objects of one class.
type Filter interface {
	Hide(from Onlooker, batch []Candidate)
}

// Node adds objects to scopes.
type Node interface {
	Gather(from Onlooker, into []schema.Handle) []schema.Handle
}
