package schema

import "slices"

// Condition says who is sent a field. For anyone else the field is zero.
type Condition uint8

// The conditions. A field's tag is the lower-case name.
const (
	Everyone Condition = iota
	Owner              // the object's owner only
	Others             // all but the owner
	Replay             // replays only
	Live               // not replays
	Nobody
	Initial // everyone, but only its value when a client first gets the object
	Switch  // whichever of Everyone to Nobody the game sets for each object; Nobody until then
)

var conditionNames = []string{"everyone", "owner", "others", "replay", "live", "nobody", "initial", "switch"}

func (c Condition) String() string { return nameOf(conditionNames, c) }

// MarshalText returns the condition's name.
func (c Condition) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads a condition's name.
func (c *Condition) UnmarshalText(text []byte) error { return lookUp(conditionNames, text, c) }

func conditionNamed(name string) (Condition, bool) {
	i := slices.Index(conditionNames, name)
	return Condition(i), i >= 0
}

// Audience is the set of conditions that one connection meets for one object.
type Audience uint8

// AudienceOf returns the audience of a connection.
func AudienceOf(owns, replay bool) Audience {
	role, medium := Others, Live
	if owns {
		role = Owner
	}
	if replay {
		medium = Replay
	}
	return 1<<Everyone | 1<<role | 1<<medium
}

// WithInitial returns the audience as it is for an object's first send.
func (a Audience) WithInitial() Audience { return a | 1<<Initial }

// Sees reports whether the audience is sent a field of the row.
func (a Audience) Sees(f *Field, row Rows) bool { return a>>f.Condition(row)&1 != 0 }

// Condition returns the field's condition for one object.
func (f *Field) Condition(row Rows) Condition {
	if f.When == Switch {
		return Nobody - Condition(row.Words[f.Stamp+1])
	}
	return f.When
}

// SetCondition sets the condition of a Switch field for one object.
func (f *Field) SetCondition(row Rows, c Condition) { row.Words[f.Stamp+1] = uint32(Nobody - c) }
