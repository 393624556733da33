package bench

import (
	"reflect"

	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

// These put the scene's structs in the bridge's terms. They know only the types that it has.

var fieldTypes = map[reflect.Kind]pb.Type{
	reflect.Struct: pb.Type_TYPE_VEC3, reflect.Float32: pb.Type_TYPE_FLOAT, reflect.Slice: pb.Type_TYPE_UINT16,
	reflect.Uint8: pb.Type_TYPE_UINT8, reflect.Uint16: pb.Type_TYPE_UINT16, reflect.Uint32: pb.Type_TYPE_UINT32,
}

// declared returns the name and the fields of what a pointer points to.
func declared(pointer any) (name string, fields []*pb.Field) {
	t := reflect.TypeOf(pointer).Elem()
	for _, f := range reflect.VisibleFields(t) {
		if f.Anonymous {
			continue
		}
		field := &pb.Field{Name: f.Name, Type: fieldTypes[f.Type.Kind()], Options: f.Tag.Get("rep")}
		if fields = append(fields, field); f.Type.Kind() == reflect.Slice {
			field.Container = &pb.Field_List{List: true}
		}
	}
	return t.Name(), fields
}

func columnsOf(fields []*pb.Field) (columns []*pb.Column) {
	for _, f := range fields {
		c := &pb.Column{Field: f.Name}
		if columns = append(columns, c); f.GetList() {
			c.Elements = []*pb.Column{{}}
		}
	}
	return columns
}

func emptyColumns(columns []*pb.Column) {
	for _, c := range columns {
		c.Floats, c.Uints, c.Lengths = c.Floats[:0], c.Uints[:0], c.Lengths[:0]
		emptyColumns(c.Elements)
	}
}

func appendRow(columns []*pb.Column, pointer any) {
	appendFields(columns, reflect.ValueOf(pointer).Elem())
}

// appendFields returns the columns that are left for the struct around this one.
func appendFields(columns []*pb.Column, value reflect.Value) []*pb.Column {
	for i := range value.NumField() {
		if f := value.Field(i); f.Kind() == reflect.Struct && f.Field(0).Kind() != reflect.Float32 {
			columns = appendFields(columns, f)
		} else {
			appendValue(columns[0], f)
			columns = columns[1:]
		}
	}
	return columns
}

func appendValue(c *pb.Column, value reflect.Value) {
	switch value.Kind() {
	case reflect.Struct:
		for i := range value.NumField() {
			appendValue(c, value.Field(i))
		}
	case reflect.Slice:
		c.Lengths = append(c.Lengths, uint32(value.Len()))
		for i := range value.Len() {
			appendValue(c.Elements[0], value.Index(i))
		}
	case reflect.Float32:
		c.Floats = append(c.Floats, float32(value.Float()))
	default:
		c.Uints = append(c.Uints, uint32(value.Uint()))
	}
}
