package rep

import (
	"iter"
	"reflect"
	"unsafe"
)

// These serve a program that makes its structs at run time, and so must find its own way around them.

// DescribeAs is Describe for a struct type that has no name of its own.
func DescribeAs(name string, t reflect.Type) (*Binding, error) { return describeNamed(name, t, 0) }

// DescribeMessageAs is DescribeMessage for such a type.
func DescribeMessageAs(name string, t reflect.Type) (*Binding, error) {
	return describeNamed(name, t, 1)
}

// Slot is where a field lives in a Go value.
type Slot struct {
	*Field
	Offset uintptr
	Type   reflect.Type
	// Of a collection: the type of a list's element, or struct{ Used bool; Key K; Value V }, and its binding.
	ElemType reflect.Type
	Elements *Binding
}

// Slots yields each field that b's Go type has.
func (b *Binding) Slots() iter.Seq[Slot] {
	return func(yield func(Slot) bool) {
		for _, m := range b.members {
			s := Slot{m.Field, m.offset, m.typ, m.entry, m.elem}
			if m.Kind == List {
				s.ElemType = m.typ.Elem()
			}
			if !yield(s) {
				return
			}
		}
	}
}

// Largest returns the name of the field that counts for most in Size.
func (p *Poller) Largest(b *Binding, value unsafe.Pointer) (name string) {
	most := b.Layout.Size
	for i := range b.members {
		if size := p.Size(&Binding{Layout: b.Layout, members: b.members[i : i+1]}, value, MaxLimitBytes); size > most {
			name, most = b.members[i].Name, size
		}
	}
	return name
}
