package rep

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/repnode/repnode/schema"
)

// Struct describes a struct of another language, which lies flat in memory that Go does not manage.
// It is to [DescribeFlat] what a Go type is to [Describe]. Steps and ranges come from the node.
type Struct struct {
	Name    string
	Size    int
	Members []Member
}

// Member is where a Struct keeps the field of this name.
type Member struct {
	Name         string
	Type         Flat
	Offset, Size int
	Element      *Struct // of a FlatList or a FlatMap
}

// Flat is the type of a Member.
type Flat uint32

// The types. Those from FlatText on are an address and a count of 64 bits each.
const (
	FlatBool Flat = iota + 1 // a byte
	FlatInt8
	FlatInt16
	FlatInt32
	FlatInt64
	FlatUint8
	FlatUint16
	FlatUint32
	FlatUint64
	FlatFloat
	FlatDouble
	FlatVec2
	FlatVec3
	FlatDVec2
	FlatDVec3
	FlatQuat
	FlatID   // of an object, in 64 bits
	FlatBits // what a Quantiser packed, in 64 bits
	FlatText // with a zero byte after it
	FlatBytes
	FlatList
	FlatMap // a list of entries with a Key and a Value
)

// flats has, for each type, a Go type that lies the same in memory.
var flats = [...]struct {
	name string
	kind Kind
	like reflect.Type
}{
	FlatBool:   {"bool", Bool, reflect.TypeFor[uint8]()},
	FlatInt8:   {"int8", Int, reflect.TypeFor[int8]()},
	FlatInt16:  {"int16", Int, reflect.TypeFor[int16]()},
	FlatInt32:  {"int32", Int, reflect.TypeFor[int32]()},
	FlatInt64:  {"int64", Int, reflect.TypeFor[int64]()},
	FlatUint8:  {"uint8", Int, reflect.TypeFor[uint8]()},
	FlatUint16: {"uint16", Int, reflect.TypeFor[uint16]()},
	FlatUint32: {"uint32", Int, reflect.TypeFor[uint32]()},
	FlatUint64: {"uint64", Int, reflect.TypeFor[uint64]()},
	FlatFloat:  {"float", Float32, reflect.TypeFor[float32]()},
	FlatDouble: {"double", Float64, reflect.TypeFor[float64]()},
	FlatVec2:   {"vec2", Float32, reflect.TypeFor[schema.Vec2]()},
	FlatVec3:   {"vec3", Float32, reflect.TypeFor[schema.Vec3]()},
	FlatDVec2:  {"dvec2", Float64, reflect.TypeFor[struct{ X, Y float64 }]()},
	FlatDVec3:  {"dvec3", Float64, reflect.TypeFor[struct{ X, Y, Z float64 }]()},
	FlatQuat:   {"quat", Rotation, quatType},
	FlatID:     {"id", Ref, reflect.TypeFor[uint64]()},
	FlatBits:   {"bits", Custom, reflect.TypeFor[packed]()},
	FlatText:   {"text", String, reflect.TypeFor[span]()},
	FlatBytes:  {"bytes", Bytes, reflect.TypeFor[span]()},
	FlatList:   {"list", List, reflect.TypeFor[span]()},
	FlatMap:    {"map", Map, reflect.TypeFor[span]()},
}

// packed is a Custom field that is left for the other language to unpack.
type packed uint64

func (p *packed) Quantise() uint64    { return uint64(*p) }
func (p *packed) Dequantise(q uint64) { *p = packed(q) }

// alwaysUsed is the field Used of a flat map's entry. Such a map has no gaps, so it takes no memory.
type alwaysUsed struct{}

func (*alwaysUsed) Quantise() uint64  { return 1 }
func (*alwaysUsed) Dequantise(uint64) {}

// Heap is C's realloc: it frees a block for a size of zero, and otherwise never returns nil.
type Heap func(block unsafe.Pointer, size int) unsafe.Pointer

// flatMember is what a member of a Struct has beyond one of a Go type.
type flatMember struct {
	typ   Flat
	place int // among its struct's members
	heap  Heap
	used  *Field // of a map's entries
}

// maxFlatSize is the most bytes that a Struct can take.
const maxFlatSize = 64 << 10

// DescribeFlat reads a Struct, for [Binding.Rebind] to tie to a node's layout. A value that the binding
// stores to must start as zeros. It then owns a block of the heap for each text or collection, until
// [Binding.Release].
func DescribeFlat(s *Struct, heap Heap) (*Binding, error) {
	b, err := describeFlat(s, heap, false)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", printable(s.Name), err)
	}
	b.Layout.Name = s.Name
	return b, nil
}

func describeFlat(s *Struct, heap Heap, entry bool) (*Binding, error) {
	if s.Size < 1 || s.Size > maxFlatSize {
		return nil, fmt.Errorf("a struct's size of %d is not from 1 to %d", s.Size, maxFlatSize)
	}
	var d describer
	names := map[string]bool{"Used": entry}
	for place, from := range s.Members {
		err := d.addFlat(from, &flatMember{typ: from.Type, place: place, heap: heap}, s.Size)
		if names[from.Name] {
			err = errors.New("two fields have this name")
		}
		if names[from.Name] = true; err != nil {
			return nil, fieldError(from.Name, err)
		}
	}
	inOrder := slices.SortedFunc(slices.Values(s.Members), func(a, b Member) int { return cmp.Compare(a.Offset, b.Offset) })
	for i := 1; i < len(inOrder); i++ {
		if before := inOrder[i-1]; before.Offset+before.Size > inOrder[i].Offset {
			return nil, fieldError(inOrder[i].Name, fmt.Errorf("it overlaps %s", printable(before.Name)))
		}
	}
	if entry {
		d.fields = append(d.fields, Field{Name: "Used", Kind: Bool})
		d.members = append(d.members, member{typ: reflect.TypeFor[alwaysUsed](), flat: &flatMember{typ: FlatBool}})
	}
	return d.binding(), nil
}

func (d *describer) addFlat(from Member, flat *flatMember, within int) (err error) {
	if from.Type == 0 || from.Type >= Flat(len(flats)) {
		return fmt.Errorf("%d is not a type", from.Type)
	}
	t := flats[from.Type]
	switch {
	case from.Size != int(t.like.Size()):
		return fmt.Errorf("type %s takes %d bytes, and the member has %d", t.name, t.like.Size(), from.Size)
	case from.Offset < 0 || from.Offset > within-from.Size:
		return fmt.Errorf("%d bytes at offset %d are outside a struct of %d", from.Size, from.Offset, within)
	case (from.Element != nil) != (t.kind >= List):
		return errors.New("a list or a map needs an element, and no other type takes one")
	}
	f, m := Field{Name: from.Name, Kind: t.kind}, member{offset: uintptr(from.Offset), typ: t.like, scalar: t.like.Kind(), flat: flat}
	if count, kind := floats(t.like, tag{}); count > 0 {
		f.Count, m.scalar = count, kind
	}
	if from.Element != nil {
		if m.elem, err = describeFlat(from.Element, flat.heap, t.kind == Map); err != nil {
			return err
		}
		f.Elem, m.typ = m.elem.Layout, reflect.SliceOf(reflect.ArrayOf(from.Element.Size, reflect.TypeFor[byte]()))
	}
	d.fields, d.members = append(d.fields, f), append(d.members, m)
	return nil
}

func (m *member) typeName() string {
	if m.flat != nil {
		return flats[m.flat.typ].name
	}
	return m.typ.String()
}

// bindFlat has a member treat its field as of a kind that has the same words, and whose Go type lies as
// the member does. So the code that polls and stores Go values serves flat ones.
func (m *member) bindFlat() {
	f, flat := *m.Field, *m.flat
	switch {
	case m.typ == reflect.TypeFor[alwaysUsed]():
		f.Kind, f.Bits = Custom, 1
	case f.Kind == Bool:
		f.Kind, f.Min, f.Max = Int, 0, 1
	case f.Kind == Ref:
		f.Kind = Uint64
	case f.Kind == Bytes:
		f.Kind = String
	case f.Kind == Map:
		f.Kind, flat.used = List, f.Elem.Field("Used")
	}
	m.Field, m.flat = &f, &flat
}
