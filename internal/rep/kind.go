package rep

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
)

// Kind is how a field travels.
type Kind uint8

// The kinds. Those from String on vary in size, and are stored as a Part.
const (
	Bool     Kind = iota
	Int           // from Min to Max
	Int64         // whole
	Uint64        // whole
	Float32       // Count exact floats
	Float64       // the same
	Stepped       // Count multiples of Step, each from Min to Max steps
	Angle         // one of 2^Bits multiples of Step, around zero
	Rotation      // the smallest three parts of a unit quaternion, in Bits bits each
	Custom        // Bits bits from a Quantiser
	Ref           // an object's id
	String
	Token // a string that is sent as a number once the client knows it
	Bytes
	List // of Elem
	Map  // a List of entries with the fields Used, Key and Value
)

var kindNames = []string{
	"bool", "int", "int64", "uint64", "float32", "float64", "stepped", "angle", "rotation", "custom",
	"ref", "string", "token", "bytes", "list", "map",
}

func (k Kind) String() string { return nameOf(kindNames, k) }

// MarshalText returns the kind's name.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads a kind's name.
func (k *Kind) UnmarshalText(text []byte) error { return lookUp(kindNames, text, k) }

func nameOf[T ~uint8](names []string, v T) string {
	if int(v) >= len(names) {
		return fmt.Sprint(uint8(v))
	}
	return names[v]
}

func lookUp[T ~uint8](names []string, text []byte, v *T) error {
	i := slices.Index(names, string(text))
	if i < 0 {
		return fmt.Errorf("unknown %T %.40q", *v, text)
	}
	*v = T(i)
	return nil
}

// lanes checks a field's settings, and returns the words of its value.
func (f *Field) lanes() ([]Lane, error) {
	raw, varying := Lane{Span: math.MaxUint32, Bits: 32}, Lane{Span: math.MaxUint32, Bits: 32, Varies: true}
	if vector := f.Kind >= Float32 && f.Kind <= Stepped; vector && (f.Count < 1 || f.Count > 3) {
		return nil, fmt.Errorf("a vector cannot have %d parts", f.Count)
	}
	if stepped := f.Kind == Stepped || f.Kind == Angle; stepped && (f.Step < 1e-12 || f.Step > 1e12) {
		return nil, fmt.Errorf("step=%v is not between 1e-12 and 1e12", f.Step)
	}
	if least, most := f.Kind.bitsRange(); f.Bits < least || f.Bits > most {
		return nil, fmt.Errorf("bits=%d is not between %d and %d", f.Bits, least, most)
	}
	switch f.Kind {
	case Bool:
		return []Lane{between(0, 1)}, nil
	case Int, Stepped:
		fitsSigned := f.Min >= math.MinInt32 && f.Max <= math.MaxInt32
		if fitsUnsigned := f.Kind == Int && f.Min >= 0 && f.Max <= math.MaxUint32; f.Min > f.Max || !fitsSigned && !fitsUnsigned {
			return nil, errors.New("min to max must be a rising range that 32 bits hold")
		}
		if f.Kind == Int {
			return []Lane{between(f.Min, f.Max)}, nil
		}
		return slices.Repeat([]Lane{between(f.Min, f.Max)}, f.Count), nil
	case Int64, Uint64, Ref:
		return []Lane{varying, varying}, nil
	case Float32:
		return slices.Repeat([]Lane{raw}, f.Count), nil
	case Float64:
		return slices.Repeat([]Lane{raw}, 2*f.Count), nil
	case Angle:
		return []Lane{between(-1<<(f.Bits-1), 1<<(f.Bits-1)-1)}, nil
	case Rotation:
		part := between(-f.rotationSteps(), f.rotationSteps())
		return []Lane{between(0, 4), part, part, part}, nil
	case Custom:
		if f.Bits <= 32 {
			return []Lane{{Span: 1<<f.Bits - 1, Bits: f.Bits}}, nil
		}
		return []Lane{raw, {Span: 1<<(f.Bits-32) - 1, Bits: f.Bits - 32}}, nil
	default:
		return nil, nil
	}
}

func (k Kind) bitsRange() (least, most uint8) {
	switch k {
	case Angle, Rotation:
		return 2, 24
	case Custom:
		return 1, 64
	default:
		return 0, 0
	}
}

// between returns the lane of a range and zero. One that needs all 32 bits is seldom used in full.
func between(least, most int64) Lane {
	least, most = min(least, 0), max(most, 0)
	span := uint32(most - least)
	n := uint8(bits.Len32(span))
	return Lane{Min: uint32(least), Span: span, Bits: n, Varies: n == 32}
}
