package rep

import (
	"reflect"
	"unsafe"
)

// Size returns the bytes that a value of b's Go type counts for against a limit. It stops counting
// once it is past the limit.
func (p *Poller) Size(b *Binding, value unsafe.Pointer, limit int) int {
	size := b.Layout.Size
	for i := 0; i < len(b.members) && b.Layout.Parts > 0 && size <= limit; i++ {
		switch m := &b.members[i]; m.Kind {
		case String, Token, Bytes:
			size += len(m.text(value))
		case List:
			size += p.listSize(m, value, limit-size)
		case Map:
			size += p.mapSize(m, value, limit-size)
		}
	}
	return size
}

func (p *Poller) listSize(m *member, value unsafe.Pointer, limit int) (size int) {
	first, n := m.elements(value)
	if m.Elem.Parts == 0 {
		return min(n, limit+1) * m.Elem.Size // a slice of empty structs can be of any length
	}
	for i := 0; i < n && size <= limit; i++ {
		size += p.Size(m.elem, unsafe.Add(first, uintptr(i)*m.typ.Elem().Size()), limit-size)
	}
	return size
}

func (p *Poller) mapSize(m *member, value unsafe.Pointer, limit int) (size int) {
	source := m.value(value)
	if m.Elem.Parts == 0 || source.Len() == 0 {
		return source.Len() * m.Elem.Size
	}
	scratch := p.sizings[m]
	if scratch == nil {
		if p.sizings == nil {
			p.sizings = map[*member]*sizing{}
		}
		scratch = &sizing{entry: reflect.New(m.entry).Elem()}
		p.sizings[m] = scratch
	}
	for scratch.iter.Reset(source); size <= limit && scratch.iter.Next(); {
		scratch.entry.Field(keyField).SetIterKey(&scratch.iter)
		scratch.entry.Field(valueField).SetIterValue(&scratch.iter)
		size += p.Size(m.elem, scratch.entry.Addr().UnsafePointer(), limit-size)
	}
	return size
}

// sizing is what it takes to walk one map member without allocating.
type sizing struct {
	entry reflect.Value
	iter  reflect.MapIter
}
