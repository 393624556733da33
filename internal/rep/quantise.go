package rep

import (
	"math"
	"reflect"
	"unsafe"

	"github.com/repnode/repnode/schema"
)

type (
	float   interface{ float32 | float64 }
	integer interface {
		int8 | int16 | int32 | int64 | int | uint8 | uint16 | uint32 | uint64 | uint
	}
)

// at returns the address of a member, or of the first of its parts, in a Go value.
func at[T any](value unsafe.Pointer, offset uintptr) *T { return (*T)(unsafe.Add(value, offset)) }

// quantise fills the columns from a field of fixed size.
func (p *Poller) quantise(m *member, values []unsafe.Pointer) {
	switch m.Kind {
	case Int, Int64, Uint64:
		p.quantiseAnyIntegers(m, values)
	case Float32, Float64, Stepped, Angle:
		if m.scalar == reflect.Float32 {
			quantiseFloats[float32](p, m, values)
		} else {
			quantiseFloats[float64](p, m, values)
		}
	default:
		for i, v := range values {
			p.quantiseOne(m, i, unsafe.Add(v, m.offset))
		}
	}
}

func (p *Poller) quantiseOne(m *member, i int, value unsafe.Pointer) {
	switch m.Kind {
	case Bool:
		p.columns[0][i] = uint32(*(*uint8)(value))
	case Ref:
		h := *(*schema.Handle)(value)
		if _, ours := p.Space.Index(h); !ours && !h.IsZero() {
			p.hold(m, i, ForeignHandle)
		}
		p.columns[0][i], p.columns[1][i] = splitWide(h.ID())
	case Rotation:
		words, ok := m.quantiseRotation(*(*schema.Quat)(value))
		if !ok {
			p.hold(m, i, NotFinite)
		}
		for lane, w := range words {
			p.columns[lane][i] = w
		}
	default:
		q := m.quantiser(value).Quantise()
		if most := uint64(1)<<m.Bits - 1; q > most {
			q = most
			p.report(m, OutOfRange)
		}
		p.columns[0][i], p.columns[1][i] = uint32(q), uint32(q>>32)
	}
}

func (m *member) quantiser(value unsafe.Pointer) schema.Quantiser {
	q, _ := reflect.TypeAssert[schema.Quantiser](reflect.NewAt(m.typ, value))
	return q
}

func (p *Poller) quantiseAnyIntegers(m *member, values []unsafe.Pointer) {
	switch m.scalar {
	case reflect.Int8:
		quantiseIntegers[int8](p, m, values)
	case reflect.Int16:
		quantiseIntegers[int16](p, m, values)
	case reflect.Int32:
		quantiseIntegers[int32](p, m, values)
	case reflect.Int64:
		quantiseIntegers[int64](p, m, values)
	case reflect.Int:
		quantiseIntegers[int](p, m, values)
	case reflect.Uint8:
		quantiseIntegers[uint8](p, m, values)
	case reflect.Uint16:
		quantiseIntegers[uint16](p, m, values)
	case reflect.Uint32:
		quantiseIntegers[uint32](p, m, values)
	case reflect.Uint64:
		quantiseIntegers[uint64](p, m, values)
	default:
		quantiseIntegers[uint](p, m, values)
	}
}

func quantiseIntegers[T integer](p *Poller, m *member, values []unsafe.Pointer) {
	out, offset := &p.columns[0], m.offset
	if m.Kind != Int {
		for i, v := range values {
			out[i], p.columns[1][i] = splitWide(uint64(*at[T](v, offset)))
		}
		return
	}
	least, most := T(m.Min), T(m.Max)
	for i, v := range values {
		n := *at[T](v, offset)
		// Zero is in every range: it is what a field has before the game sets it.
		if (n < least || n > most) && n != 0 {
			n = min(max(n, least), most)
			p.report(m, OutOfRange)
		}
		out[i&63] = uint32(n)
	}
}

// round returns the low 32 bits of the integer nearest to x, ties to even, for |x| below 2^51.
// Adding 1.5 × 2^52 leaves that integer in the sum's last bits.
func round(x float64) uint32 { return uint32(math.Float64bits(x + 3<<51)) }

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func quantiseFloats[T float](p *Poller, m *member, values []unsafe.Pointer) {
	for part := range m.floats() {
		offset := m.offset + uintptr(part)*unsafe.Sizeof(T(0))
		if m.Kind == Stepped || m.Kind == Angle {
			quantiseSteps[T](p, m, &p.columns[part], values, offset)
			continue
		}
		for i, v := range values {
			x := float64(*at[T](v, offset))
			if m.Kind == Float32 {
				x = float64(float32(x))
				p.columns[part][i] = math.Float32bits(float32(x))
			} else {
				word := math.Float64bits(x)
				p.columns[2*part][i], p.columns[2*part+1][i] = uint32(word), uint32(word>>32)
			}
			if !finite(x) {
				p.hold(m, i, NotFinite)
			}
		}
	}
}

func quantiseSteps[T float](p *Poller, m *member, out *[64]uint32, values []unsafe.Pointer, offset uintptr) {
	perStep, least, most, wrap := 1/m.Step, float64(m.Min), float64(m.Max), uint8(0)
	if m.Kind == Angle {
		least, most, wrap = -1<<50, 1<<50, 32-m.Bits
	}
	for i, v := range values {
		// The conversion of the product keeps it from being fused with round's addition.
		x := float64(float64(*at[T](v, offset)) * perStep)
		if !(x >= least && x <= most) {
			x = p.clamp(m, i, x, least, most)
		}
		out[i&63] = uint32(int32(round(x)) << (wrap & 31) >> (wrap & 31))
	}
}

func (p *Poller) clamp(m *member, i int, steps, least, most float64) float64 {
	switch {
	case !finite(steps):
		p.hold(m, i, NotFinite)
		return 0
	case steps == 0:
		return 0
	case steps < least-0.5 || steps > most+0.5:
		p.report(m, OutOfRange)
	}
	return min(max(steps, least), most)
}

// rotationSteps is the number of steps from zero to 1/√2, the most that any but the largest part
// of a unit quaternion can be.
func (f *Field) rotationSteps() int64 { return 1<<(f.Bits-1) - 1 }

// quantiseRotation returns which part is largest, from 1, and the other three. A zero Quat is all zero.
func (f *Field) quantiseRotation(q schema.Quat) (words [4]uint32, ok bool) {
	parts := [4]float64{float64(q.X), float64(q.Y), float64(q.Z), float64(q.W)}
	largest, squares := 0, 0.0
	for i, x := range parts {
		squares += float64(x * x)
		if math.Abs(x) > math.Abs(parts[largest]) {
			largest = i
		}
	}
	if squares == 0 || !finite(squares) {
		return words, squares == 0
	}
	scale := math.Copysign(float64(f.rotationSteps())*math.Sqrt2/math.Sqrt(squares), parts[largest])
	words[0] = uint32(largest + 1)
	for i := 1; i < 4; i++ {
		words[i] = round(float64(parts[(largest+i)%4] * scale))
	}
	return words, true
}

func (f *Field) rotation(words []uint32) schema.Quat {
	if words[0] == 0 {
		return schema.Quat{}
	}
	var parts [4]float64
	largest, rest := (words[0]-1)%4, 1.0
	for i := uint32(1); i < 4; i++ {
		x := float64(int32(words[i])) / (float64(f.rotationSteps()) * math.Sqrt2)
		parts[(largest+i)%4] = x
		rest -= float64(x * x)
	}
	parts[largest] = math.Sqrt(max(rest, 0))
	return schema.Quat{X: float32(parts[0]), Y: float32(parts[1]), Z: float32(parts[2]), W: float32(parts[3])}
}
