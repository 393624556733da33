package rep

import (
	"fmt"
	"unsafe"

	"github.com/repnode/repnode/bitarray"
)

// span is a flat text or collection. A Go string is the same, and a slice starts the same.
type span struct {
	data  unsafe.Pointer
	count int
}

// storeFlat puts a part, with all that is in it, in the one block that the member owns.
func (m *member) storeFlat(value unsafe.Pointer, part *Part) {
	size := max(m.extent(part), 1)
	block := unsafe.Slice((*byte)(m.flat.heap(at[span](value, m.offset).data, size)), size)
	clear(block)
	m.fill(value, part, block)
}

// aligned rounds a size up, so that whatever follows it in a block can be of any type.
func aligned(size int) int { return (size + 15) &^ 15 }

// extent returns the bytes that fill takes.
func (m *member) extent(part *Part) int {
	if m.Kind != List {
		return aligned(len(part.Bytes) + 1)
	}
	size := aligned(part.Len*int(m.typ.Elem().Size()) + 1)
	for i := range m.elem.members {
		inner := &m.elem.members[i]
		for j := 0; inner.IsPart() && j < part.Len; j++ {
			size += inner.extent(&m.Elem.Row(part.Elems, j).Parts[inner.At])
		}
	}
	return size
}

// fill lays a part out at the start of zeroed memory, and returns the rest.
func (m *member) fill(value unsafe.Pointer, part *Part, free []byte) []byte {
	to := at[span](value, m.offset)
	if *to = (span{data: unsafe.Pointer(&free[0])}); m.Kind != List {
		to.count = copy(free, part.Bytes)
		return free[aligned(to.count+1):]
	}
	size := int(m.typ.Elem().Size())
	free = free[aligned(part.Len*size+1):]
	for i := range part.Len {
		row, element := m.Elem.Row(part.Elems, i), unsafe.Add(to.data, to.count*size)
		if m.flat.used != nil && m.flat.used.IsZero(row) {
			continue
		}
		to.count++
		for j := range m.elem.members {
			if inner := &m.elem.members[j]; inner.IsPart() {
				free = inner.fill(element, &row.Parts[inner.At], free)
			} else {
				inner.store(element, row, nil)
			}
		}
	}
	return free
}

// Release frees the blocks that a flat value owns.
func (b *Binding) Release(value unsafe.Pointer) {
	for i := range b.members {
		if m := &b.members[i]; m.IsPart() {
			m.flat.heap(at[span](value, m.offset).data, 0)
		}
	}
}

// Lend points the texts and collections of one flat value at those that another owns.
func (b *Binding) Lend(to, from unsafe.Pointer) {
	for i := range b.members {
		if m := &b.members[i]; m.IsPart() {
			*at[[unsafe.Sizeof(span{})]byte](to, m.offset) = *at[[unsafe.Sizeof(span{})]byte](from, m.offset)
		}
	}
}

// Members returns a bit for each member of a Struct whose field is in the set. Members from the 64th
// on share the last bit.
func (b *Binding) Members(fields bitarray.Set) (mask uint64) {
	for i := range b.members {
		if m := &b.members[i]; fields.Has(uint32(m.number)) {
			mask |= 1 << min(m.flat.place, 63)
		}
	}
	return mask
}

// CheckSpans refuses a flat value with a text or collection that cannot be read, or with more bytes and
// elements in all than any message can have.
func (b *Binding) CheckSpans(value unsafe.Pointer) error {
	left := MaxLimitBytes
	return b.checkSpans(value, &left)
}

func (b *Binding) checkSpans(value unsafe.Pointer, left *int) error {
	for i := range b.members {
		m := &b.members[i]
		if !m.IsPart() {
			continue
		}
		s := at[span](value, m.offset)
		switch {
		case s.count < 0 || s.count > *left:
			return fieldError(m.Name, fmt.Errorf("its count of %d is more than a message can hold", uint(s.count)))
		case s.count > 0 && s.data == nil:
			return fieldError(m.Name, fmt.Errorf("it is null, with a count of %d", s.count))
		}
		*left -= s.count
		for j := 0; m.elem != nil && j < s.count; j++ {
			if err := m.elem.checkSpans(unsafe.Add(s.data, uintptr(j)*m.typ.Elem().Size()), left); err != nil {
				return fieldError(m.Name, err)
			}
		}
	}
	return nil
}
