package rep

import (
	"cmp"
	"reflect"
	"unsafe"

	"github.com/repnode/repnode/asm"
)

// text returns the contents of a String, Token or Bytes member.
func (m *member) text(value unsafe.Pointer) string {
	if m.Kind == Bytes {
		b := *at[[]byte](value, m.offset)
		return unsafe.String(unsafe.SliceData(b), len(b))
	}
	return *at[string](value, m.offset)
}

func (m *member) value(value unsafe.Pointer) reflect.Value {
	return reflect.NewAt(m.typ, unsafe.Add(value, m.offset)).Elem()
}

// elements returns where a List member's elements are, and how many.
func (m *member) elements(value unsafe.Pointer) (unsafe.Pointer, int) {
	s := at[span](value, m.offset)
	return s.data, s.count
}

func (p *Poller) pollParts(m *member, in *batch) (changed uint64) {
	const ahead = 4
	for i, row := range in.rows {
		if i+ahead < len(in.rows) && m.Kind != Map {
			part := &in.into.Parts[int(in.rows[i+ahead])*in.layout.Parts+m.At]
			asm.Prefetch((*byte)(at[span](in.values[i+ahead], m.offset).data))
			asm.Prefetch(unsafe.SliceData(part.Elems.Words))
			asm.Prefetch(unsafe.SliceData(part.Bytes))
		}
		into := in.layout.Row(in.into, int(row))
		if part := &into.Parts[m.At]; p.pollPart(m, part, in.values[i]) {
			p.version++
			part.version, into.Words[m.Stamp] = p.version, p.Stamp
			changed |= 1 << row
		}
	}
	return changed
}

func (p *Poller) pollPart(m *member, part *Part, value unsafe.Pointer) (changed bool) {
	switch m.Kind {
	case List:
		first, n := m.elements(value)
		return p.pollElements(m, part, first, n, m.typ.Elem().Size())
	case Map:
		source := m.value(value)
		if part.keys == nil {
			if source.Len() == 0 {
				return false
			}
			part.keys = newKeyIndex(m.entry)
		}
		entries := part.keys.follow(source)
		return p.pollElements(m, part, entries.UnsafePointer(), entries.Len(), m.entry.Size())
	default:
		return part.setText(m.text(value))
	}
}

func (p *Part) setText(text string) (changed bool) {
	if changed = string(p.Bytes) != text; changed {
		p.Bytes = append(p.Bytes[:0], text...)
	}
	return changed
}

// resize sets the length of a collection, and reports whether that changed it.
func (p *Poller) resize(part *Part, elem *Layout, n int) (changed bool) {
	was := part.Len
	if n == was {
		return false
	}
	part.Resize(elem, n)
	// A client may still have an older element in a new one's place, so even zeros are news.
	for i := was; i < n; i++ {
		for f := range elem.Fields {
			part.Elems.Words[i*elem.Words+elem.Fields[f].Stamp] = p.Stamp
		}
	}
	return true
}

func (p *Poller) pollElements(m *member, part *Part, first unsafe.Pointer, n int, size uintptr) bool {
	elem, changed, outer := m.Elem, p.resize(part, m.Elem, n), p.outer
	p.outer = cmp.Or(outer, m.Field)
	var values [64]unsafe.Pointer
	for start := 0; start < n; start += len(values) {
		count := min(n-start, len(values))
		for i := range count {
			values[i] = unsafe.Add(first, uintptr(start+i)*size)
		}
		changed = p.Poll(m.elem, elem.Span(part.Elems, start, start+count), values[:], 1<<count-1).Any() != 0 || changed
	}
	p.outer = outer
	return changed
}
