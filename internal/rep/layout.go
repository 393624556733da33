package rep

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/schema"
)

// Limits on a Layout.
const (
	MaxFields      = 4096 // in one struct, with nested structs and arrays spread out
	MaxDepth       = 8    // of collections within collections
	MaxMotionLanes = 16   // that are predicted; continuous fields past these are sent as they are
)

// Role says which path a change of a field takes.
type Role uint8

// The roles.
const (
	Motion   Role = iota // continuous and public: predicted, in a code that all connections share
	Discrete             // of fixed size and public: appended to that code
	Detail               // anything else: written for each connection
)

// Field is one replicated value. Members of nested structs and arrays are fields of their own,
// named like "Gun.Ammo" and "Slots[2]".
type Field struct {
	Name     string           `json:"name"`
	Kind     Kind             `json:"kind"`
	When     schema.Condition `json:"when,omitzero"`
	Count    int              `json:"count,omitzero"`
	Min      int64            `json:"min,omitzero"`
	Max      int64            `json:"max,omitzero"`
	Step     float64          `json:"step,omitzero"`
	Bits     uint8            `json:"bits,omitzero"`
	Position bool             `json:"position,omitzero"`
	Snap     float64          `json:"snap,omitzero"` // a position that moves further in a tick has teleported
	Elem     *Layout          `json:"elem,omitzero"`

	Role  Role   `json:"-"`
	Lanes []Lane `json:"-"` // one for each word of the value; none for a Part
	At    int    `json:"-"` // the first of those words in a row, or the number of its Part
	Stamp int    `json:"-"` // the word with the low half of the tick at which it last changed
}

// IsPart reports whether the field varies in size.
func (f *Field) IsPart() bool { return f.Kind >= String }

// Lane is the range of one 32-bit word of a value.
type Lane struct {
	Min, Span uint32 // word - Min is at most Span
	Bits      uint8  // that word - Min takes on the wire, unless it Varies
	Varies    bool   // sent in as many bits as its magnitude needs
}

// Layout is the fields of a class, a message or a collection's element.
type Layout struct {
	Name   string  `json:"name,omitzero"`
	Fields []Field `json:"fields"`
	// Predicted says that the owner of an object of this class is sent it at every tick.
	Predicted bool `json:"predicted,omitzero"`

	Words, Parts int    `json:"-"` // in a row
	Size         int    `json:"-"` // bytes that a row counts for against a limit, without its parts' contents
	Position     *Field `json:"-"`
	HasDiscrete  bool   `json:"-"`
	HasTokens    bool   `json:"-"` // at any depth
	HasRefs      bool   `json:"-"` // at any depth
	// Motion has an element for each lane of a Motion field.
	Motion []MotionLane `json:"-"`

	stored int // bytes of the value that an element is stored to; see AddWeight
}

// MotionLane is a word that is predicted.
type MotionLane struct {
	Field, Word int
	Wrap        uint32 // as in asm.Lane
}

// Lane returns the coding of m at an Exp-Golomb order.
func (m MotionLane) Lane(order uint32) asm.Lane { return asm.Lane{Order: order, Wrap: m.Wrap} }

// Field returns the field with this name, or nil.
func (l *Layout) Field(name string) *Field {
	if i := slices.IndexFunc(l.Fields, func(f Field) bool { return f.Name == name }); i >= 0 {
		return &l.Fields[i]
	}
	return nil
}

// arrange checks the fields, which may have come from a hostile node, and derives the rest.
func (l *Layout) arrange(depth int) error {
	if len(l.Fields) > MaxFields {
		return fmt.Errorf("more than the limit of %d fields: use a slice", MaxFields)
	}
	*l = Layout{Name: l.Name, Fields: l.Fields, Predicted: l.Predicted}
	names := map[string]bool{}
	for i := range l.Fields {
		f := &l.Fields[i]
		err := l.place(f, depth)
		if names[f.Name] {
			err = errors.New("two fields have this name")
		}
		if err != nil {
			return fieldError(f.Name, err)
		}
		names[f.Name] = true
	}
	l.Size = max(l.Size, 1)
	l.assignRoles()
	return nil
}

func fieldError(name string, err error) error {
	if name == "" {
		return err
	}
	return fmt.Errorf("field %s: %w", printable(name), err)
}

// printable quotes a name that has anything odd in it.
func printable(name string) string {
	if quoted := fmt.Sprintf("%.200q", name); len(quoted) != len(name)+2 {
		return quoted
	}
	return name
}

// place gives a field its words in the row.
func (l *Layout) place(f *Field, depth int) (err error) {
	const partSize = 8
	if f.Lanes, err = f.lanes(); err != nil {
		return err
	}
	switch {
	case depth > 0 && (f.When != schema.Everyone || f.Position):
		return errors.New("a condition or position cannot be inside a collection or a message")
	case f.Position && l.Position != nil:
		return fmt.Errorf("%s is the position already", printable(l.Position.Name))
	case f.Position && (f.Kind != Stepped || f.Count < 2):
		return errors.New("a position must be a vector of 2 or 3 floats")
	case f.Position:
		l.Position = f
	}
	if f.Kind >= List {
		if err = f.arrangeElem(depth + 1); err != nil {
			return err
		}
	}
	l.HasTokens = l.HasTokens || f.Kind == Token || f.Kind >= List && f.Elem.HasTokens
	l.HasRefs = l.HasRefs || f.Kind == Ref || f.Kind >= List && f.Elem.HasRefs

	f.At = l.Words
	if f.IsPart() {
		f.At = l.Parts
		l.Parts++
		l.Size += partSize
	}
	for _, lane := range f.Lanes {
		l.Size += int(lane.Bits+7) / 8
	}
	f.Stamp = l.Words + len(f.Lanes)
	l.Words = f.Stamp + 1
	if f.When == schema.Switch {
		l.Words++
	}
	return nil
}

func (f *Field) arrangeElem(depth int) error {
	switch {
	case f.Elem == nil:
		return errors.New("a collection needs an element")
	case depth > MaxDepth:
		return errTooDeep
	}
	return f.Elem.arrange(depth)
}

var errTooDeep = fmt.Errorf("collections nest more than the limit of %d deep", MaxDepth)

func (l *Layout) assignRoles() {
	spare := MaxMotionLanes
	if l.Position != nil {
		spare -= len(l.Position.Lanes)
	}
	for i := range l.Fields {
		f := &l.Fields[i]
		continuous := f.Kind >= Stepped && f.Kind <= Rotation
		switch {
		case f.When != schema.Everyone || f.IsPart():
			f.Role = Detail
		case continuous && (f.Position || len(f.Lanes) <= spare):
			f.Role = Motion
			if !f.Position {
				spare -= len(f.Lanes)
			}
			l.addMotion(i)
		default:
			f.Role = Discrete
			l.HasDiscrete = true
		}
	}
}

func (l *Layout) addMotion(field int) {
	f := &l.Fields[field]
	for lane := range f.Lanes {
		m := MotionLane{Field: field, Word: f.At + lane}
		if f.Kind == Angle {
			m.Wrap = 32 - uint32(f.Bits)
		}
		l.Motion = append(l.Motion, m)
	}
}

// real returns the value of one word of a Stepped or Angle field.
func (f *Field) real(word uint32) float64 { return float64(int32(word)) * f.Step }

// Under reports whether the field has this name, or is part of a struct or array that has.
func (f *Field) Under(name string) bool {
	rest, ok := strings.CutPrefix(f.Name, name)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}
