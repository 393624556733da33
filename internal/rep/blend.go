package rep

import (
	"math"
	"reflect"
	"slices"
	"unsafe"

	"github.com/repnode/repnode/schema"
)

func (k Kind) continuous() bool { return k >= Float32 && k <= Rotation }

func (b *Binding) only(keep func(*Field) bool) *Binding {
	return &Binding{Layout: b.Layout, members: slices.DeleteFunc(slices.Clone(b.members), func(m member) bool { return !keep(m.Field) })}
}

// Fixed returns the binding of just the fields of fixed size.
func (b *Binding) Fixed() *Binding { return b.only(func(f *Field) bool { return !f.IsPart() }) }

// Lossy returns the binding of just the fields that quantising can change.
func (b *Binding) Lossy() *Binding {
	return b.only(func(f *Field) bool { return !f.IsPart() && f.Kind != Ref && f.Kind != Bool })
}

// Blend writes to a value its fields of fixed size as they were a share of the way between two rows,
// which are so many ticks apart. Floats, angles and rotations take the short way from one to the
// other; all else, and all of an object that teleported, stays as in the first.
//
// Clients draw with this and the node rewinds with it, which is why the two agree.
func (b *Binding) Blend(value unsafe.Pointer, from, to []uint32, share, ticks float64, handles Resolver) {
	if share > 0 && b.Layout.teleported(from, to, ticks) {
		share = 0
	}
	for i := range b.members {
		switch m := &b.members[i]; {
		case m.IsPart():
		case !m.Kind.continuous() || share == 0:
			m.store(value, Rows{Words: from}, handles)
		case m.Kind == Stepped && m.scalar == reflect.Float32: // as most that moves is
			for i := m.At; i < m.Stamp; i++ {
				*at[float32](value, m.offset+uintptr(4*(i-m.At))) = float32(lerp(m.real(from[i]), m.real(to[i]), share))
			}
		case m.Kind == Rotation:
			*at[schema.Quat](value, m.offset) = slerp(m.rotation(from[m.At:]), m.rotation(to[m.At:]), share)
		default:
			for part := range m.floats() {
				m.storeFloat(unsafe.Add(value, m.offset), part, m.between(m.Float(from[m.At:], part), m.Float(to[m.At:], part), share))
			}
		}
	}
}

func (l *Layout) teleported(from, to []uint32, ticks float64) bool {
	if l.Position == nil {
		return false
	}
	a, b := l.Point(from), l.Point(to)
	x, y, z, most := float64(b.X-a.X), float64(b.Y-a.Y), float64(b.Z-a.Z), l.Position.Snap*ticks
	return float64(x*x)+float64(y*y)+float64(z*z) > most*most
}

func lerp(a, b, share float64) float64 { return float64(a*(1-share)) + float64(b*share) }

func (f *Field) between(a, b, share float64) float64 {
	if f.Kind != Angle {
		return lerp(a, b, share)
	}
	turn := f.Step * float64(int32(1)<<f.Bits)
	return wrap(a+float64(share*wrap(b-a, turn)), turn)
}

// wrap is math.Remainder for an angle of at most a turn either way, at a fraction of its cost.
func wrap(angle, turn float64) float64 {
	if math.Abs(angle) > turn/2 {
		return angle - math.Copysign(turn, angle)
	}
	return angle
}

func slerp(p, q schema.Quat, share float64) schema.Quat {
	if p == (schema.Quat{}) || q == (schema.Quat{}) {
		return p
	}
	cosine := float64(p.X*q.X) + float64(p.Y*q.Y) + float64(p.Z*q.Z) + float64(p.W*q.W)
	near := min(math.Abs(cosine), 1)
	a, b := arcWeight(1-share, near), arcWeight(share, near)
	b = math.Copysign(b, cosine) // q and -q are one rotation; take the nearer
	mix := func(x, y float32) float32 { return float32(float64(a*float64(x)) + float64(b*float64(y))) }
	return schema.Quat{X: mix(p.X, q.X), Y: mix(p.Y, q.Y), Z: mix(p.Z, q.Z), W: mix(p.W, q.W)}
}

// arcWeight is sin(share × angle) ÷ sin(angle) for an angle of up to a quarter turn, as a series in its cosine. The
// last bits of math.Sin and math.Acos differ between architectures, and what is rewound with them may be sent.
func arcWeight(share, cosine float64) float64 {
	sum, term := share, share
	for i := 1.0; math.Abs(term) > 1e-10; i++ { // each term is less than half the last
		term = (cosine - 1) * (share - i) * (share + i) * term / (i * (i + i + 1))
		sum += term
	}
	return sum
}
