package bridge

import (
	"cmp"
	"reflect"
	"slices"
	"unsafe"

	"github.com/repnode/repnode/internal/rep"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

// rows are pointers to values of one shape's Go type.
type rows = []unsafe.Pointer

// shape moves the fields of a Go type to and from columns: a class's, a message's or an element's.
type shape struct {
	typ     reflect.Type
	binding *rep.Binding
	fields  []*field
	byName  map[string]*field
}

type field struct {
	rep.Slot
	codec
	seen bool // scratch, of shape.check
}

func (f *field) isOf(c *pb.Column) bool { return c.Field == f.Name }

func newShape(t reflect.Type, b *rep.Binding) *shape {
	s := &shape{typ: t, binding: b, byName: map[string]*field{}}
	for slot := range b.Slots() {
		s.add(&field{Slot: slot, codec: codecOf(slot)})
	}
	return s
}

func (s *shape) add(f *field) { s.fields, s.byName[f.Name] = append(s.fields, f), f }

// only returns a shape with some of the fields.
func (s *shape) only(keep func(*field) bool) *shape {
	some := &shape{typ: s.typ, binding: s.binding, byName: map[string]*field{}}
	for _, f := range s.fields {
		if keep(f) {
			some.add(f)
		}
	}
	return some
}

func (s *shape) name() string { return s.binding.Layout.Name }

// rowsOf appends the elements of a slice.
func rowsOf(to rows, slice reflect.Value) rows {
	for i := range slice.Len() {
		to = append(to, unsafe.Add(slice.UnsafePointer(), uintptr(i)*slice.Type().Elem().Size()))
	}
	return to
}

// check returns an error unless the columns can be written to n rows, and the row that is at fault.
func (s *shape) check(columns []*pb.Column, n int, known *objects) (row int, err error) {
	for _, c := range columns {
		f := s.byName[c.Field]
		if f == nil {
			return 0, s.lacks().in(c.Field)
		}
		f.seen = false
	}
	for _, c := range columns {
		f := s.byName[c.Field]
		if f.seen {
			return 0, refusef("it has two columns").in(c.Field)
		}
		f.seen = true
		if row, err := f.check(c, n, known); err != nil {
			return row, refuse(err).in(c.Field)
		}
	}
	return 0, nil
}

func (s *shape) lacks() *refusal {
	var names []string
	for _, f := range s.fields {
		names = append(names, f.Name)
	}
	if slices.Equal(names, []string{""}) {
		return refusef("the elements are plain values, so their column takes no name")
	}
	return refusef("%s has no such field, only %s", cmp.Or(s.name(), "an element"), listed(names))
}

// checkWhole is check for columns that must have every field.
func (s *shape) checkWhole(columns []*pb.Column, n int, known *objects) (row int, err error) {
	if row, err := s.check(columns, n, known); err != nil || n == 0 || len(columns) == len(s.fields) {
		return row, err
	}
	missing := slices.IndexFunc(s.fields, func(f *field) bool { return !slices.ContainsFunc(columns, f.isOf) })
	return 0, refusef("elements need a column for every field, and %q has none", s.fields[missing].Name)
}

// write stores columns that have passed check.
func (s *shape) write(columns []*pb.Column, to rows, known *objects) {
	for _, c := range columns {
		f := s.byName[c.Field]
		f.write(c, to, f.Offset, known)
	}
}

// columns returns an empty column for each field.
func (s *shape) columns() []*pb.Column {
	columns := make([]*pb.Column, len(s.fields))
	for i, f := range s.fields {
		columns[i] = &pb.Column{Field: f.Name}
	}
	return columns
}

// read appends rows to what columns returned, and returns that.
func (s *shape) read(columns []*pb.Column, from rows, known *objects) []*pb.Column {
	for i, f := range s.fields {
		f.read(columns[i], from, f.Offset, known)
	}
	return columns
}

// empty takes all values out of columns, and keeps the memory of those of fixed size.
func empty(columns []*pb.Column) {
	for _, c := range columns {
		c.Floats, c.Doubles, c.Ints, c.Uints, c.Longs = c.Floats[:0], c.Doubles[:0], c.Ints[:0], c.Uints[:0], c.Longs[:0]
		c.Ulongs, c.Bools, c.Strings, c.Blobs, c.Lengths, c.Elements = c.Ulongs[:0], c.Bools[:0], nil, nil, c.Lengths[:0], nil
	}
}

// values returns how many a column has, in all its lists.
func values(c *pb.Column) int {
	return len(c.Floats) + len(c.Doubles) + len(c.Ints) + len(c.Uints) + len(c.Longs) +
		len(c.Ulongs) + len(c.Bools) + len(c.Strings) + len(c.Blobs) + len(c.Lengths)
}
