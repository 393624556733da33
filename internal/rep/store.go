package rep

import (
	"bytes"
	"math"
	"math/bits"
	"reflect"
	"sort"
	"unsafe"

	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/schema"
)

// Resolver turns an object's id into its handle.
type Resolver interface {
	Resolve(id uint64) schema.Handle
}

// Resolve returns a handle with no index, which is all that a client needs.
func (s Space) Resolve(id uint64) schema.Handle { return s.Handle(id, 0) }

// Store writes a row to a value of b's Go type. Slices and maps are made anew, so that a shallow
// copy of the value from before stays as it was.
func (b *Binding) Store(value unsafe.Pointer, row Rows, handles Resolver) {
	for i := range b.members {
		if m := &b.members[i]; m.isSteps() {
			m.storeSteps(value, row.Words)
		} else {
			m.store(value, row, handles)
		}
	}
}

// StoreFields is Store for the fields whose numbers are in the set. It reports whether the Go type
// has any of them. It is for one value that follows a decoded row: a map that it replaces is used again
// when that field next changes.
func (b *Binding) StoreFields(value unsafe.Pointer, row Rows, fields bitarray.Set, handles Resolver) (stored bool) {
	for word, mask := range fields {
		for ; mask != 0; mask &= mask - 1 {
			number := 64*word + bits.TrailingZeros64(mask)
			i := number // unless the type lacks fields
			if i >= len(b.members) || b.members[i].number != number {
				if i = b.search(number); i < 0 {
					continue
				}
			}
			m := &b.members[i]
			switch stored = true; {
			case m.isSteps():
				m.storeSteps(value, row.Words)
			case m.Kind == Map && m.flat == nil && row.Parts[m.At].Len > 0:
				m.storeTwin(value, &row.Parts[m.At], handles)
			default:
				m.store(value, row, handles)
			}
		}
	}
	return stored
}

// search returns the place of the member for a field of the layout, or -1 if the Go type has none.
func (b *Binding) search(number int) int {
	if i, ok := sort.Find(len(b.members), func(i int) int { return number - b.members[i].number }); ok {
		return i
	}
	return -1
}

// isSteps reports whether the member is float32s that travel as steps, as most that move are.
func (m *member) isSteps() bool {
	return (m.Kind == Stepped || m.Kind == Angle) && m.scalar == reflect.Float32
}

// storeSteps needs no clamp: the most steps of the largest size are a float32.
func (m *member) storeSteps(value unsafe.Pointer, words []uint32) {
	to, step := unsafe.Add(value, m.offset), m.Step
	for part, word := range words[m.At:m.Stamp] {
		*(*float32)(unsafe.Add(to, 4*part)) = float32(float64(int32(word)) * step)
	}
}

func (m *member) store(value unsafe.Pointer, row Rows, handles Resolver) {
	if m.IsPart() {
		m.storePart(value, &row.Parts[m.At], handles)
		return
	}
	to, words := unsafe.Add(value, m.offset), row.Words[m.At:m.Stamp]
	switch m.Kind {
	case Bool:
		*(*bool)(to) = words[0] != 0
	case Int:
		m.storeInteger(to, m.integer(words))
	case Int64, Uint64:
		m.storeInteger(to, joinWide(words))
	case Ref:
		*(*schema.Handle)(to) = handles.Resolve(joinWide(words))
	case Rotation:
		*(*schema.Quat)(to) = m.rotation(words)
	case Custom:
		m.quantiser(to).Dequantise(joinCustom(words))
	default:
		for part := range m.floats() {
			m.storeFloat(to, part, m.Float(words, part))
		}
	}
}

func (m *member) storeFloat(to unsafe.Pointer, part int, x float64) {
	if m.scalar != reflect.Float32 {
		*at[float64](to, uintptr(8*part)) = x
		return
	}
	if math.Abs(x) > math.MaxFloat32 { // from a node whose type is wider
		x = math.Copysign(math.MaxFloat32, x)
	}
	*at[float32](to, uintptr(4*part)) = float32(x)
}

// integer returns the value of an Int field, in two's complement.
func (f *Field) integer(words []uint32) uint64 {
	if f.Min < 0 {
		return uint64(int32(words[0]))
	}
	return uint64(words[0])
}

func joinCustom(words []uint32) (q uint64) {
	for lane, w := range words {
		q |= uint64(w) << (32 * lane)
	}
	return q
}

// Float returns one part of a field of a float kind, given the field's words.
func (f *Field) Float(words []uint32, part int) float64 {
	switch f.Kind {
	case Float32:
		return float64(math.Float32frombits(words[part]))
	case Float64:
		return math.Float64frombits(uint64(words[2*part+1])<<32 | uint64(words[2*part]))
	default:
		return f.real(words[part])
	}
}

func (m *member) storeInteger(to unsafe.Pointer, n uint64) {
	switch m.typ.Size() {
	case 1:
		*(*uint8)(to) = uint8(n)
	case 2:
		*(*uint16)(to) = uint16(n)
	case 4:
		*(*uint32)(to) = uint32(n)
	default:
		*(*uint64)(to) = n
	}
}

// storeAll is Store for each element of a list. It goes a field at a time, so that the commonest kinds
// are told apart once for all elements.
func (b *Binding) storeAll(first unsafe.Pointer, size uintptr, list *Part, handles Resolver) {
	stride := b.Layout.Words
	for i := range b.members {
		switch m := &b.members[i]; {
		case m.Kind == Int && m.typ.Size() == 1:
			storeIntegers[uint8](unsafe.Add(first, m.offset), size, list.Elems.Words[m.At:], stride)
		case m.Kind == Int && m.typ.Size() == 2:
			storeIntegers[uint16](unsafe.Add(first, m.offset), size, list.Elems.Words[m.At:], stride)
		case m.Kind == Int && m.typ.Size() == 4:
			storeIntegers[uint32](unsafe.Add(first, m.offset), size, list.Elems.Words[m.At:], stride)
		case m.isSteps():
			for row := range list.Len {
				m.storeSteps(unsafe.Add(first, uintptr(row)*size), list.Elems.Words[row*stride:])
			}
		default:
			for row := range list.Len {
				m.store(unsafe.Add(first, uintptr(row)*size), b.Layout.Row(list.Elems, row), handles)
			}
		}
	}
}

func storeIntegers[T uint8 | uint16 | uint32](first unsafe.Pointer, size uintptr, words []uint32, stride int) {
	for row := 0; row*stride < len(words); row++ {
		*at[T](first, uintptr(row)*size) = T(words[row*stride])
	}
}

func (m *member) storePart(value unsafe.Pointer, part *Part, handles Resolver) {
	if m.flat != nil {
		m.storeFlat(value, part)
		return
	}
	to := m.value(value)
	switch {
	case part.Len == 0 && len(part.Bytes) == 0:
		to.SetZero()
	case m.Kind == Bytes:
		to.SetBytes(bytes.Clone(part.Bytes))
	case m.Kind == List:
		list := reflect.MakeSlice(m.typ, part.Len, part.Len)
		m.elem.storeAll(list.UnsafePointer(), m.typ.Elem().Size(), part, handles)
		to.Set(list)
	case m.Kind == Map:
		all, entry := reflect.MakeMapWithSize(m.typ, part.Len), reflect.New(m.entry)
		used, key, element := entry.Elem().Field(usedField), entry.Elem().Field(keyField), entry.Elem().Field(valueField)
		for i := range part.Len {
			if m.elem.Store(entry.UnsafePointer(), m.Elem.Row(part.Elems, i), handles); used.Bool() {
				all.SetMapIndex(key, element)
			}
		}
		to.Set(all)
	default:
		to.SetString(string(part.Bytes))
	}
}
