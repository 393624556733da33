package rep

import "github.com/repnode/repnode/schema"

// Audience is the set of conditions that one connection meets for one object.
type Audience uint8

// AudienceOf returns the audience of a connection.
func AudienceOf(owns, replay bool) Audience {
	role, medium := schema.Others, schema.Live
	if owns {
		role = schema.Owner
	}
	if replay {
		medium = schema.Replay
	}
	return 1<<schema.Everyone | 1<<role | 1<<medium
}

// WithInitial returns the audience as it is for an object's first send.
func (a Audience) WithInitial() Audience { return a | 1<<schema.Initial }

// Sees reports whether the audience is sent a field of the row.
func (a Audience) Sees(f *Field, row Rows) bool { return a>>f.Condition(row)&1 != 0 }

// Condition returns the field's condition for one object.
func (f *Field) Condition(row Rows) schema.Condition {
	if f.When == schema.Switch {
		return schema.Nobody - schema.Condition(row.Words[f.Stamp+1])
	}
	return f.When
}

// SetCondition sets the condition of a Switch field for one object.
func (f *Field) SetCondition(row Rows, c schema.Condition) {
	row.Words[f.Stamp+1] = uint32(schema.Nobody - c)
}
