package bridge

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/repnode/repnode/internal/rep"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
	"github.com/repnode/repnode/schema"
)

type (
	doubleVec2 struct{ X, Y float64 }
	doubleVec3 struct{ X, Y, Z float64 }
	// custom is a value that the game has quantised itself.
	custom uint64
)

func (c *custom) Quantise() uint64    { return uint64(*c) }
func (c *custom) Dequantise(q uint64) { *c = custom(q) }

// goTypes has the Go type that holds each type of single value.
var goTypes = map[pb.Type]reflect.Type{
	pb.Type_TYPE_BOOL:        reflect.TypeFor[bool](),
	pb.Type_TYPE_INT8:        reflect.TypeFor[int8](),
	pb.Type_TYPE_INT16:       reflect.TypeFor[int16](),
	pb.Type_TYPE_INT32:       reflect.TypeFor[int32](),
	pb.Type_TYPE_INT64:       reflect.TypeFor[int64](),
	pb.Type_TYPE_UINT8:       reflect.TypeFor[uint8](),
	pb.Type_TYPE_UINT16:      reflect.TypeFor[uint16](),
	pb.Type_TYPE_UINT32:      reflect.TypeFor[uint32](),
	pb.Type_TYPE_UINT64:      reflect.TypeFor[uint64](),
	pb.Type_TYPE_FLOAT:       reflect.TypeFor[float32](),
	pb.Type_TYPE_VEC2:        reflect.TypeFor[schema.Vec2](),
	pb.Type_TYPE_VEC3:        reflect.TypeFor[schema.Vec3](),
	pb.Type_TYPE_QUAT:        reflect.TypeFor[schema.Quat](),
	pb.Type_TYPE_DOUBLE:      reflect.TypeFor[float64](),
	pb.Type_TYPE_DOUBLE_VEC2: reflect.TypeFor[doubleVec2](),
	pb.Type_TYPE_DOUBLE_VEC3: reflect.TypeFor[doubleVec3](),
	pb.Type_TYPE_STRING:      reflect.TypeFor[string](),
	pb.Type_TYPE_BYTES:       reflect.TypeFor[[]byte](),
	pb.Type_TYPE_OBJECT:      reflect.TypeFor[schema.Handle](),
	pb.Type_TYPE_CUSTOM:      reflect.TypeFor[custom](),
}

var keyTypes = []pb.Type{
	pb.Type_TYPE_INT8, pb.Type_TYPE_INT16, pb.Type_TYPE_INT32, pb.Type_TYPE_INT64,
	pb.Type_TYPE_UINT8, pb.Type_TYPE_UINT16, pb.Type_TYPE_UINT32, pb.Type_TYPE_UINT64, pb.Type_TYPE_STRING, pb.Type_TYPE_OBJECT,
}

// maxStructBytes is more than any struct of rep.MaxFields fields has. Arrays of arrays are held to it
// before Go is asked for a type that no memory could hold.
const maxStructBytes = 32 * rep.MaxFields

var errTooManyFields = fmt.Errorf("more than the limit of %d fields: use a list", rep.MaxFields)

// structOf returns the tagged struct that a game in Go would have written. Package schema then reads it
// as it reads any other, and judges the options.
func structOf(fields []*pb.Field) (reflect.Type, error) {
	if len(fields) > rep.MaxFields {
		return nil, errTooManyFields
	}
	members := make([]reflect.StructField, len(fields))
	for i, f := range fields {
		t, err := typeOf(f)
		if err = cmp.Or(checkName(f.Name), err); err != nil {
			return nil, refuse(err).in(f.Name)
		}
		tag := "rep:" + strconv.Quote("name="+f.Name+","+f.Options) // first, for an error in the rest to have it
		members[i] = reflect.StructField{Name: fmt.Sprint("F", i), Type: t, Tag: reflect.StructTag(tag)}
	}
	return reflect.StructOf(members), nil
}

func checkName(name string) error {
	if name == "" || len(name) > 200 || strings.Contains(name, ",") || strings.TrimSpace(name) != name {
		return refusef("%.200q is not a name: it must have 1 to 200 bytes, no comma, and no space at either end", name)
	}
	return nil
}

func typeOf(f *pb.Field) (t reflect.Type, err error) {
	switch t = goTypes[f.Type]; {
	case (f.Type == pb.Type_TYPE_STRUCT) != (len(f.Fields) > 0):
		return nil, refusef("it must have fields of its own if it is a TYPE_STRUCT, and only then")
	case f.Type == pb.Type_TYPE_STRUCT:
		if t, err = structOf(f.Fields); err != nil {
			return nil, err
		}
	case t == nil:
		return nil, refusef("%v is not a type", f.Type)
	}
	switch container := f.Container.(type) {
	case *pb.Field_Array:
		if container.Array == 0 {
			return nil, refusef("an array cannot be empty")
		}
		if uint64(container.Array)*uint64(t.Size()) > maxStructBytes {
			return nil, errTooManyFields
		}
		return reflect.ArrayOf(int(container.Array), t), nil
	case *pb.Field_MapKey:
		if !slices.Contains(keyTypes, container.MapKey) {
			return nil, refusef("a map's key must be an integer, a string or an object, not %v", container.MapKey)
		}
		return reflect.MapOf(goTypes[container.MapKey], t), nil
	}
	switch {
	case !f.GetList():
		return t, nil
	case f.Type == pb.Type_TYPE_UINT8:
		return reflect.TypeFor[[]octet](), nil
	default:
		return reflect.SliceOf(t), nil
	}
}

// octet keeps a list of TYPE_UINT8 from being taken for bytes.
type octet uint8
