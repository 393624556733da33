package schema

import (
	"fmt"
	"slices"
)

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

func (c Condition) String() string {
	if c > Switch {
		return fmt.Sprint(uint8(c))
	}
	return conditionNames[c]
}

// MarshalText returns the condition's name.
func (c Condition) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads a condition's name.
func (c *Condition) UnmarshalText(text []byte) error {
	i := slices.Index(conditionNames, string(text))
	if i < 0 {
		return fmt.Errorf("unknown condition %.40q", text)
	}
	*c = Condition(i)
	return nil
}
