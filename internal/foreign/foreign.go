// Package foreign is the values that pass between a client.Foreign and a library for another language.
// Their numbers are those of client/c/repnode.h, and so never change.
package foreign

import "unsafe"

// Event is something that happened to a Foreign client. Its values are good until Foreign.Forget, and
// an object's is its instance, so it is the newest that the client has had.
type Event struct {
	Kind           EventKind
	Tag            uint64 // that was given with the class or the handler
	Object, Detail uint64
	Value, Was     unsafe.Pointer
}

// EventKind says what an Event is, and what its Detail holds.
type EventKind uint32

// The kinds of event.
const (
	SpawnEvent      EventKind = iota + 1 // 1 if the player owns the object
	ChangeEvent                          // as from rep.Binding.Members; Was is the value from before, without texts and collections
	DespawnEvent                         // the Departure
	ResolveEvent                         // the id of the object that arrived
	MessageEvent                         // nothing
	CorrectionEvent                      // nothing; Was is the prediction that Value replaces
	GoneEvent                            // the static id
	ResumeEvent                          // nothing
)

// Hooks say what a class has beyond its instances. Spawns and despawns are always events.
type Hooks struct {
	Tag                          uint64 // for its events
	Interpolate, Change, Resolve bool
}

// Moment is the time as of which an object is read.
type Moment uint32

// The moments. Each is the one before it for an object that has no such state.
const (
	Newest    Moment = iota // as Class.Get
	Drawn                   // as Class.At
	Predicted               // as Prediction.Get
)
