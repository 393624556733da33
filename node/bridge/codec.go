package bridge

import (
	"bytes"
	"reflect"
	"slices"
	"unsafe"

	"github.com/repnode/repnode/internal/rep"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
	"github.com/repnode/repnode/schema"
)

// codec moves one type of field between a column and rows, in which it lies at an offset.
type codec interface {
	// check returns an error unless the column can be written to n rows, and the row that is at fault.
	check(c *pb.Column, n int, known *objects) (row int, err error)
	write(c *pb.Column, to rows, offset uintptr, known *objects)
	read(c *pb.Column, from rows, offset uintptr, known *objects)
}

// list is one of a Column's lists.
type list[T any] struct {
	name string
	of   func(*pb.Column) *[]T
}

var (
	floats  = list[float32]{"floats", func(c *pb.Column) *[]float32 { return &c.Floats }}
	doubles = list[float64]{"doubles", func(c *pb.Column) *[]float64 { return &c.Doubles }}
	ints    = list[int32]{"ints", func(c *pb.Column) *[]int32 { return &c.Ints }}
	uints   = list[uint32]{"uints", func(c *pb.Column) *[]uint32 { return &c.Uints }}
	longs   = list[int64]{"longs", func(c *pb.Column) *[]int64 { return &c.Longs }}
	ulongs  = list[uint64]{"ulongs", func(c *pb.Column) *[]uint64 { return &c.Ulongs }}
	bools   = list[bool]{"bools", func(c *pb.Column) *[]bool { return &c.Bools }}
	texts   = list[string]{"strings", func(c *pb.Column) *[]string { return &c.Strings }}
	blobs   = list[[]byte]{"blobs", func(c *pb.Column) *[][]byte { return &c.Blobs }}
	lengths = list[uint32]{"lengths", func(c *pb.Column) *[]uint32 { return &c.Lengths }}
)

// count checks that the column has so many values for each of n rows, all in this list.
func (l list[T]) count(c *pb.Column, n, width int) (row int, err error) {
	switch has := len(*l.of(c)); {
	case has != values(c) && l.name == lengths.name:
		return 0, refusef("it is a list or a map: each row's length goes in the column's lengths, and the values in its elements")
	case has != values(c) || len(c.Elements) > 0 && l.name != lengths.name:
		return 0, refusef("its values go in the column's %s, and in no other list", l.name)
	case has != n*width:
		return max(0, min(has/width, n-1)), refusef("the column has %d %s, and needs %d: %d for each of %d rows", has, l.name, n*width, width, n)
	default:
		return 0, nil
	}
}

func codecOf(s rep.Slot) codec {
	switch s.Kind {
	case rep.Ref:
		return handles{}
	case rep.Bytes:
		return copied[[]byte]{blobs, bytes.Clone}
	case rep.String, rep.Token:
		return copied[string]{texts, text}
	case rep.List, rep.Map:
		return newCollection(s)
	}
	t, width := s.Type, 1
	if t.Kind() == reflect.Struct {
		t, width = t.Field(0).Type, t.NumField()
	} else if t.Kind() == reflect.Array { // a position
		t, width = t.Elem(), t.Len()
	}
	return map[reflect.Kind]codec{
		reflect.Bool: plain[bool]{bools, 1}, reflect.Float32: plain[float32]{floats, width}, reflect.Float64: plain[float64]{doubles, width},
		reflect.Int8: narrow[int32, int8]{ints}, reflect.Int16: narrow[int32, int16]{ints},
		reflect.Int32: plain[int32]{ints, 1}, reflect.Int64: plain[int64]{longs, 1},
		reflect.Uint8: narrow[uint32, uint8]{uints}, reflect.Uint16: narrow[uint32, uint16]{uints},
		reflect.Uint32: plain[uint32]{uints, 1}, reflect.Uint64: plain[uint64]{ulongs, 1},
	}[t.Kind()]
}

func at[T any](row unsafe.Pointer, offset uintptr) *T { return (*T)(unsafe.Add(row, offset)) }

// plain is a field of one or several values that need no converting.
type plain[T any] struct {
	list[T]
	width int
}

func (p plain[T]) check(c *pb.Column, n int, _ *objects) (int, error) { return p.count(c, n, p.width) }

func (p plain[T]) write(c *pb.Column, to rows, offset uintptr, _ *objects) {
	switch from := *p.of(c); p.width { // the common widths have loops with no call in them
	case 1:
		for i, row := range to {
			*at[T](row, offset) = from[i]
		}
	case 3:
		for i, row := range to {
			v, part := at[[3]T](row, offset), from[3*i:3*i+3]
			v[0], v[1], v[2] = part[0], part[1], part[2]
		}
	default:
		for i, row := range to {
			copy(unsafe.Slice(at[T](row, offset), p.width), from[i*p.width:])
		}
	}
}

func (p plain[T]) read(c *pb.Column, from rows, offset uintptr, _ *objects) {
	to := p.of(c)
	for _, row := range from {
		*to = append(*to, unsafe.Slice(at[T](row, offset), p.width)...)
	}
}

// narrow is an integer that is smaller than those of its list.
type narrow[Wide int32 | uint32, T int8 | int16 | uint8 | uint16] struct{ list[Wide] }

func (l narrow[Wide, T]) check(c *pb.Column, n int, _ *objects) (int, error) {
	if row, err := l.count(c, n, 1); err != nil {
		return row, err
	}
	for row, v := range *l.of(c) {
		if Wide(T(v)) != v {
			return row, refusef("%d is not a value of type %T", v, T(0))
		}
	}
	return 0, nil
}

func (l narrow[Wide, T]) write(c *pb.Column, to rows, offset uintptr, _ *objects) {
	for i, v := range *l.of(c) {
		*at[T](to[i], offset) = T(v)
	}
}

func (l narrow[Wide, T]) read(c *pb.Column, from rows, offset uintptr, _ *objects) {
	to := l.of(c)
	for _, row := range from {
		*to = append(*to, Wide(*at[T](row, offset)))
	}
}

// copied is a string or bytes, which go through a function on their way to the game.
type copied[T any] struct {
	list[T]
	outward func(T) T
}

func (l copied[T]) check(c *pb.Column, n int, _ *objects) (int, error) { return l.count(c, n, 1) }

func (l copied[T]) write(c *pb.Column, to rows, offset uintptr, _ *objects) {
	plain[T]{l.list, 1}.write(c, to, offset, nil)
}

func (l copied[T]) read(c *pb.Column, from rows, offset uintptr, _ *objects) {
	to := l.of(c)
	for _, row := range from {
		*to = append(*to, l.outward(*at[T](row, offset)))
	}
}

// handles is a field that names an object: by the game's id in a column, and by its handle in a row.
type handles struct{}

func (handles) check(c *pb.Column, n int, known *objects) (int, error) {
	if row, err := uints.count(c, n, 1); err != nil {
		return row, err
	}
	if row := slices.IndexFunc(c.Uints, func(id uint32) bool { return id != 0 && known.get(id) == nil }); row >= 0 {
		return row, refusef("it names object %d, which is not in the world; 0 names none", c.Uints[row])
	}
	return 0, nil
}

func (handles) write(c *pb.Column, to rows, offset uintptr, known *objects) {
	for i, id := range c.Uints {
		*at[schema.Handle](to[i], offset) = known.handle(id)
	}
}

func (handles) read(c *pb.Column, from rows, offset uintptr, known *objects) {
	for _, row := range from {
		c.Uints = append(c.Uints, known.id(*at[schema.Handle](row, offset)))
	}
}
