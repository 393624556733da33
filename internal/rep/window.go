package rep

import (
	"math"
	"reflect"

	"github.com/repnode/repnode/asm"
)

// window is a run of members that a kernel polls together.
type window struct {
	asm.Window
	first, end int
}

// movedSet is the one of a window's Sets that is not a Role.
const movedSet = 3

// findWindows shares out among windows the members that can be in one, at every depth.
func (b *Binding) findWindows() {
	var size, align uintptr = 0, 1
	for _, m := range b.members {
		if m.flat != nil {
			return
		}
		size, align = max(size, m.offset+m.typ.Size()), max(align, uintptr(m.typ.Align()))
		if m.elem != nil {
			m.elem.findWindows()
		}
	}
	size += -size % align // the Go value is at least this large
	for first := 0; first < len(b.members); {
		w, words := window{first: first, end: first}, 0
		w.Offset = b.members[first].offset &^ 3
		for ; w.end < len(b.members) && w.add(&b.members[w.end], b.members[first].At, size); w.end++ {
			words += len(b.members[w.end].Lanes)
		}
		if words > 1 { // one alone is faster as a column
			b.windows = append(b.windows, w)
		}
		first = max(w.end, first+1)
	}
}

// add takes a member in, if it is of a plain kind and lies within the window, which starts at that word of the row.
func (w *window) add(m *member, start int, size uintptr) bool {
	plain := m.Kind == Bool || m.Kind == Int && m.typ.Size() <= 4 || m.isSteps() || m.Kind == Float32 && m.scalar == reflect.Float32
	end := (m.offset + m.typ.Size() + 3) &^ 3
	if !plain || m.Stamp-start >= asm.WindowWords || end > min(size, w.Offset+4*asm.WindowWords) {
		return false
	}
	stamp := m.Stamp - start
	for lane := range m.Lanes {
		word, from := m.At-start+lane, uint32(m.offset-w.Offset)+4*uint32(lane)
		w.Read[from/4], w.Pick[word] = math.MaxUint32, from/4
		w.Values[word], w.Write[word], w.Keep[word], w.Span[word] = math.MaxUint32, math.MaxUint32, math.MaxUint32, math.MaxUint32
		w.describe(word, m, from%4)
		w.Stamps[stamp] |= 1 << word
	}
	w.Write[stamp] = math.MaxUint32
	if w.Sets[m.Role] |= uint8(w.Stamps[stamp]); m.Position {
		w.Sets[movedSet] = uint8(w.Stamps[stamp])
	}
	return true
}

// describe says how one word is made from a member that starts at some byte of the word that is picked.
func (w *window) describe(word int, m *member, at uint32) {
	switch m.Kind {
	case Float32:
		w.Floats[word], w.Raw[word] = math.MaxUint32, math.MaxUint32
	case Stepped:
		w.Floats[word], w.PerStep[word] = math.MaxUint32, 1/m.Step
		w.Min[word], w.Span[word] = uint32(m.Min), uint32(m.Max-m.Min)
	case Angle:
		w.Floats[word], w.PerStep[word] = math.MaxUint32, 1/m.Step
		w.Left[word], w.Right[word] = 32-uint32(m.Bits), 32-uint32(m.Bits)
	default:
		spare := 32 - 8*uint32(m.typ.Size())
		w.Raw[word], w.Left[word], w.Right[word] = math.MaxUint32, spare-8*at, spare
		if !reflect.Zero(m.typ).CanInt() {
			w.Keep[word] >>= spare
		}
		if m.Kind == Int {
			w.Min[word], w.Span[word] = uint32(m.Min), uint32(m.Max-m.Min)
		}
	}
}
