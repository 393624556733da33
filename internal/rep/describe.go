package rep

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/repnode/repnode/schema"
)

// Binding ties a Layout to a Go type. It does not change once made.
type Binding struct {
	Layout  *Layout
	members []member // those of the layout's fields that the type has
	windows []window
}

// member is where a field lives in a Go value.
type member struct {
	*Field
	number int // of the field in its layout
	offset uintptr
	typ    reflect.Type
	scalar reflect.Kind // of the value, or of each part of a vector
	elem   *Binding     // of a collection
	entry  reflect.Type // of a map: struct{ Used bool; Key K; Value V }
	flat   *flatMember  // of a Struct
}

// Describe reads a tagged struct as a class.
func Describe(t reflect.Type) (*Binding, error) { return describeStruct(t, 0) }

// DescribeMessage reads a tagged struct as a message, which can have no conditions.
func DescribeMessage(t reflect.Type) (*Binding, error) { return describeStruct(t, 1) }

func describeStruct(t reflect.Type, depth int) (*Binding, error) {
	if t.Kind() != reflect.Struct || t.Name() == "" {
		return nil, fmt.Errorf("%s is not a named struct", t)
	}
	return describeNamed(t.Name(), t, depth)
}

func describeNamed(name string, t reflect.Type, depth int) (*Binding, error) {
	d := describer{depth: depth, spent: new(int)}
	err := d.addMembers("", t, 0, tag{})
	b := d.binding()
	b.Layout.Name = name
	if err = cmp.Or(err, b.Layout.arrange(depth)); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	b.findWindows()
	return b, nil
}

// describer spreads a Go type out into fields.
type describer struct {
	fields  []Field
	members []member
	depth   int
	spent   *int // of MaxFieldsInAll, with the describers of its collections
}

// MaxFieldsInAll bounds the spreading out of a type, since arrays around collections around arrays multiply.
const MaxFieldsInAll = 1 << 16

// FieldCost returns what a field with this name counts for against MaxFieldsInAll.
func FieldCost(name string) int { return 1 + len(name)/64 }

func (d *describer) binding() *Binding {
	for i := range d.members {
		d.members[i].Field, d.members[i].number = &d.fields[i], i
	}
	return &Binding{Layout: &Layout{Fields: d.fields}, members: d.members}
}

func (d *describer) addMembers(prefix string, t reflect.Type, offset uintptr, outer tag) error {
	for sf := range t.Fields() {
		text := sf.Tag.Get("rep")
		embedded := sf.Anonymous && sf.Type.Kind() == reflect.Struct && !isLeaf(sf.Type, tag{})
		if text == "-" || text == "" && !sf.IsExported() && !embedded {
			continue
		}
		inner, err := parseTag(text, outer)
		name := join(prefix, cmp.Or(inner.name, sf.Name))
		switch {
		case err != nil:
			return fieldError(name, err)
		case embedded && inner.name == "":
			name = prefix
		case !sf.IsExported():
			return fieldError(name, errors.New("it has a rep tag but is not exported"))
		}
		if err := d.add(name, sf.Type, offset+sf.Offset, inner); err != nil {
			return err
		}
	}
	return nil
}

func join(prefix, name string) string {
	if prefix == "" {
		return name
	}
	return prefix + "." + name
}

func (d *describer) add(name string, t reflect.Type, offset uintptr, options tag) error {
	switch *d.spent += FieldCost(name); {
	case *d.spent > MaxFieldsInAll:
		return fmt.Errorf("more than the limit of %d fields in all: use slices in place of arrays", MaxFieldsInAll)
	case isLeaf(t, options):
		f, m := Field{Name: name, When: options.when}, member{offset: offset, typ: t, scalar: t.Kind()}
		if err := d.leaf(&f, &m, options); err != nil {
			return fieldError(name, err)
		}
		d.fields, d.members = append(d.fields, f), append(d.members, m)
	case t.Kind() == reflect.Array:
		for i := 0; i < min(t.Len(), MaxFields+1) && len(d.fields) <= MaxFields; i++ {
			if err := d.add(fmt.Sprintf("%s[%d]", name, i), t.Elem(), offset+uintptr(i)*t.Elem().Size(), options); err != nil {
				return err
			}
		}
	case t.Size() > 0 && !slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported):
		return fieldError(name, unsupported(t))
	default:
		return d.addMembers(name, t, offset, options)
	}
	return nil
}

func unsupported(t reflect.Type) error {
	return fmt.Errorf(`type %s cannot be replicated: tag it rep:"-", or make it a schema.Quantiser`, t)
}

var (
	handleType    = reflect.TypeFor[schema.Handle]()
	quatType      = reflect.TypeFor[schema.Quat]()
	quantiserType = reflect.TypeFor[schema.Quantiser]()
)

func isLeaf(t reflect.Type, options tag) bool {
	count, _ := floats(t, options)
	return t.Kind() != reflect.Struct && t.Kind() != reflect.Array || count > 0 ||
		t == handleType || t == quatType || reflect.PointerTo(t).Implements(quantiserType)
}

// floats returns how many floats t is, and of which kind, if it is a float or a vector.
func floats(t reflect.Type, options tag) (count int, kind reflect.Kind) {
	switch t.Kind() {
	case reflect.Array:
		if options.has("position") {
			count, kind = t.Len(), t.Elem().Kind()
		}
	case reflect.Struct:
		if count = t.NumField(); count != 2 && count != 3 {
			return 0, 0
		}
		kind = t.Field(0).Type.Kind()
		for i := range count {
			if sf := t.Field(i); sf.Name != "XYZ"[i:i+1] || sf.Type.Kind() != kind || sf.Tag.Get("rep") != "" {
				return 0, 0
			}
		}
	default:
		count, kind = 1, t.Kind()
	}
	if kind != reflect.Float32 && kind != reflect.Float64 {
		return 0, 0
	}
	return count, kind
}

func (d *describer) leaf(f *Field, m *member, options tag) (err error) {
	t := m.typ
	count, floatKind := floats(t, options)
	switch {
	case reflect.PointerTo(t).Implements(quantiserType):
		if !options.has("bits") {
			return errors.New(`a Quantiser needs its size, as in rep:"bits=12"`)
		}
		f.Kind = Custom
		f.Bits, err = options.bits(0)
		return cmp.Or(err, options.allow("a Quantiser", "bits"))
	case t == quatType:
		f.Kind = Rotation
		f.Bits, err = options.bits(12)
		return cmp.Or(err, options.allow("a quaternion", "bits"))
	case count > 0:
		m.scalar = floatKind
		return describeFloats(f, count, floatKind, options)
	case isInteger(t.Kind()):
		return describeInteger(f, t, options)
	case t.Kind() == reflect.String:
		if f.Kind = String; options.has("token") {
			f.Kind = Token
		}
		return options.allow("a string", "token")
	case t == handleType:
		f.Kind = Ref
	case t.Kind() == reflect.Bool:
		f.Kind = Bool
	case t.Kind() == reflect.Slice && t.Elem() == reflect.TypeFor[byte]():
		f.Kind = Bytes
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Map:
		return d.collection(f, m, tag{options: options.options})
	default:
		return unsupported(t)
	}
	return options.allow("type " + t.String())
}

func describeFloats(f *Field, count int, kind reflect.Kind, options tag) (err error) {
	switch {
	case options.has("angle"):
		if count != 1 {
			return errors.New("an angle must be one float")
		}
		turn := 2 * math.Pi
		if options.has("degrees") {
			turn = 360
		}
		f.Bits, err = options.bits(12)
		f.Kind, f.Step = Angle, math.Ldexp(turn, -int(min(f.Bits, 32)))
		return cmp.Or(err, options.allow("an angle", "angle", "degrees", "bits"))
	case options.has("step") || options.has("position"):
		f.Kind, f.Count, f.Position, f.Step = Stepped, count, options.has("position"), options.number("step", 0.01)
		// Past 32 bits either way, Layout.arrange refuses the range.
		steps := func(key string, otherwise float64) int64 {
			return int64(min(max(math.Round(options.number(key, otherwise*f.Step)/f.Step), -1<<40), 1<<40))
		}
		f.Min, f.Max = steps("min", -math.MaxInt32), steps("max", math.MaxInt32)
		if !f.Position {
			return options.allow("a stepped float", "step", "min", "max")
		}
		if f.Snap = options.number("snap", 1000*f.Step); f.Snap <= 0 && options.has("snap") {
			return fmt.Errorf("snap=%v is not a distance", f.Snap)
		}
		return options.allow("a position", "step", "position", "min", "max", "snap")
	default:
		if f.Kind, f.Count = Float32, count; kind == reflect.Float64 {
			f.Kind = Float64
		}
		return options.allow("a float with neither step nor angle")
	}
}

func isInteger(k reflect.Kind) bool { return k >= reflect.Int && k <= reflect.Uint64 }

// integerRange returns what an integer type holds. The most is clamped to what an int64 does.
func integerRange(t reflect.Type) (least, most int64) {
	if t.Kind() <= reflect.Int64 {
		return -1 << (t.Bits() - 1), 1<<(t.Bits()-1) - 1
	}
	return 0, int64(1<<min(t.Bits(), 63) - uint64(1))
}

func describeInteger(f *Field, t reflect.Type, options tag) error {
	least, most := integerRange(t)
	if t.Bits() == 64 && len(options.options) == 0 {
		if f.Kind = Uint64; least < 0 {
			f.Kind = Int64
		}
		return nil
	}
	for _, key := range []string{"min", "max"} {
		if n := options.number(key, 0); n != math.Trunc(n) || n < float64(least) || n > float64(most) {
			return fmt.Errorf("%s=%v is not a value of type %s", key, n, t)
		}
	}
	if t.Bits() == 64 { // a range makes it one of 32 bits
		least, most = least>>32, most>>32
	}
	f.Kind = Int
	f.Min, f.Max = int64(options.number("min", float64(least))), int64(options.number("max", float64(most)))
	return options.allow("an integer", "min", "max")
}

func (d *describer) collection(f *Field, m *member, options tag) (err error) {
	if d.depth >= MaxDepth {
		return errTooDeep
	}
	elem := describer{depth: d.depth + 1, spent: d.spent}
	if m.typ.Kind() == reflect.Slice {
		f.Kind = List
		err = elem.add("", m.typ.Elem(), 0, options)
	} else {
		key := m.typ.Key()
		if !isInteger(key.Kind()) && key.Kind() != reflect.String && key != handleType {
			return fmt.Errorf("a map's key must be an integer, a string or a handle, not %s", key)
		}
		f.Kind = Map
		m.entry = reflect.StructOf([]reflect.StructField{
			{Name: "Used", Type: reflect.TypeFor[bool]()}, {Name: "Key", Type: key}, {Name: "Value", Type: m.typ.Elem()},
		})
		for sf := range m.entry.Fields() {
			var own tag
			if sf.Name == "Value" {
				own = options
			}
			err = cmp.Or(err, elem.add(sf.Name, sf.Type, sf.Offset, own))
		}
	}
	m.elem = elem.binding()
	f.Elem = m.elem.Layout
	return err
}
