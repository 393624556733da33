package bridge

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/rep"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

// collection is a list or a map. The elements of all rows are rows of a shape of their own; a map's are
// package schema's entries.
type collection struct {
	typ   reflect.Type
	elem  *shape
	slice reflect.Type // of elements
}

const keyField, valueField = 1, 2 // of an entry

func newCollection(s rep.Slot) collection {
	elem := newShape(s.ElemType, s.Elements)
	return collection{s.Type, elem.only(func(f *field) bool { return s.Kind == rep.List || f.Name != "Used" }), reflect.SliceOf(s.ElemType)}
}

func (l collection) in(row unsafe.Pointer, offset uintptr) reflect.Value {
	return reflect.NewAt(l.typ, unsafe.Add(row, offset)).Elem()
}

func (l collection) newElements(n int) reflect.Value {
	return reflect.MakeSlice(l.slice, n, n)
}

// check wants every field of the elements, so that no length can claim memory that the message did not pay for.
func (l collection) check(c *pb.Column, n int, known *objects) (int, error) {
	if row, err := lengths.count(c, n, 1); err != nil {
		return row, err
	}
	total := 0
	for _, length := range c.Lengths {
		total += int(length)
	}
	element, err := l.elem.checkWhole(c.Elements, total, known)
	// The object is measured once it is written, but a byte on the link can take dozens to build.
	most := known.mostBytes / l.elem.binding.Layout.Size
	if row := slices.IndexFunc(c.Lengths, func(length uint32) bool { return int(length) > most }); row >= 0 && err == nil {
		return row, refusef("%w: its %d elements are larger than limits.object_bytes (%d)", core.ErrLimit, c.Lengths[row], known.mostBytes)
	}
	if err == nil && l.typ.Kind() == reflect.Map && total > 0 {
		element, err = l.checkKeys(c)
	}
	if err == nil {
		return 0, nil
	}
	for row, length := range c.Lengths {
		if element -= int(length); element < 0 {
			return row, err
		}
	}
	return 0, err
}

// checkKeys refuses a key that one row's map has twice, since one of its values would be lost.
func (l collection) checkKeys(c *pb.Column) (element int, err error) {
	field := l.elem.byName["Key"]
	switch keys := c.Elements[slices.IndexFunc(c.Elements, field.isOf)]; {
	case len(keys.Ints) > 0:
		return repeatedKey(keys.Ints, c.Lengths, "%d")
	case len(keys.Uints) > 0:
		return repeatedKey(keys.Uints, c.Lengths, "%d")
	case len(keys.Longs) > 0:
		return repeatedKey(keys.Longs, c.Lengths, "%d")
	case len(keys.Ulongs) > 0:
		return repeatedKey(keys.Ulongs, c.Lengths, "%d")
	default:
		return repeatedKey(keys.Strings, c.Lengths, "%.200q")
	}
}

func repeatedKey[K comparable](keys []K, lengths []uint32, verb string) (element int, err error) {
	for _, length := range lengths {
		seen := map[K]bool{}
		for _, key := range keys[element:][:length] {
			if seen[key] {
				return element, refusef("the map has the key "+verb+" twice", key)
			}
			seen[key] = true
			element++
		}
	}
	return 0, nil
}

func (l collection) write(c *pb.Column, to rows, offset uintptr, known *objects) {
	var elements rows
	made := make([]reflect.Value, len(to))
	for i, length := range c.Lengths {
		made[i] = l.newElements(int(length))
		elements = rowsOf(elements, made[i])
	}
	l.elem.write(c.Elements, elements, known)
	for i, value := range made {
		if entries := value; l.typ.Kind() == reflect.Map {
			value = reflect.MakeMapWithSize(l.typ, entries.Len())
			for j := range entries.Len() {
				value.SetMapIndex(entries.Index(j).Field(keyField), entries.Index(j).Field(valueField))
			}
		}
		l.in(to[i], offset).Set(value)
	}
}

func (l collection) read(c *pb.Column, from rows, offset uintptr, known *objects) {
	var elements rows
	for _, row := range from {
		value := l.in(row, offset)
		if source := value; l.typ.Kind() == reflect.Map {
			value = l.newElements(source.Len())
			for i, entry := 0, source.MapRange(); entry.Next(); i++ {
				value.Index(i).Field(keyField).SetIterKey(entry)
				value.Index(i).Field(valueField).SetIterValue(entry)
			}
		}
		c.Lengths, elements = append(c.Lengths, uint32(value.Len())), rowsOf(elements, value)
	}
	if c.Elements == nil {
		c.Elements = l.elem.columns()
	}
	l.elem.read(c.Elements, elements, known)
}
