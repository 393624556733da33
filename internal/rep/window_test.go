package rep

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/schema"
)

var windowFields = []reflect.StructField{
	{Type: reflect.TypeFor[bool]()},
	{Type: reflect.TypeFor[int8]()},
	{Type: reflect.TypeFor[uint8](), Tag: `rep:"owner"`},
	{Type: reflect.TypeFor[uint8](), Tag: `rep:"min=3,max=200"`},
	{Type: reflect.TypeFor[int16](), Tag: `rep:"min=-5,max=5"`},
	{Type: reflect.TypeFor[uint16]()},
	{Type: reflect.TypeFor[int32]()},
	{Type: reflect.TypeFor[uint32]()},
	{Type: reflect.TypeFor[uint32](), Tag: `rep:"min=2,max=4000000000"`},
	{Type: reflect.TypeFor[int64]()},
	{Type: reflect.TypeFor[[3]uint8](), Tag: `rep:"-"`},
	{Type: reflect.TypeFor[[5]uint64](), Tag: `rep:"-"`},
	{Type: reflect.TypeFor[float32]()},
	{Type: reflect.TypeFor[float32](), Tag: `rep:"angle,bits=7"`},
	{Type: reflect.TypeFor[float32](), Tag: `rep:"step=0.5,min=1,max=4"`},
	{Type: reflect.TypeFor[float64](), Tag: `rep:"step=0.5"`},
	{Type: reflect.TypeFor[schema.Vec2](), Tag: `rep:"step=0.25,owner"`},
	{Type: reflect.TypeFor[schema.Vec3]()},
	{Type: reflect.TypeFor[schema.Vec3](), Tag: `rep:"step=0.01"`},
}

func randomStruct(r *rand.Rand) reflect.Type {
	fields := make([]reflect.StructField, 2+r.IntN(12))
	for i := range fields {
		fields[i] = windowFields[r.IntN(len(windowFields))]
	}
	if i := r.IntN(2 * len(fields)); i < len(fields) {
		fields[i] = reflect.StructField{Type: reflect.TypeFor[schema.Vec3](), Tag: `rep:"position,step=0.01"`}
	}
	for i := range fields {
		fields[i].Name = fmt.Sprint("F", i)
	}
	return reflect.StructOf(fields)
}

// stir changes some of a value, mostly to what is near an edge of the ranges above.
func stir(r *rand.Rand, v reflect.Value) {
	n := uint64(r.IntN(13) - 6)
	if r.IntN(4) == 0 {
		n = r.Uint64()
	}
	switch {
	case v.Kind() == reflect.Array:
		stir(r, v.Index(r.IntN(v.Len())))
	case v.Kind() == reflect.Struct:
		for _, part := range v.Fields() {
			stir(r, part)
		}
	case r.IntN(3) > 0:
	case v.CanInt():
		v.SetInt(int64(n))
	case v.CanUint():
		v.SetUint(n)
	case v.CanFloat() && r.IntN(8) == 0:
		v.SetFloat([]float64{math.NaN(), math.Inf(-1), 3e38, -21474836.48, 1e-42, math.Copysign(0, -1), 1e9}[r.IntN(7)])
	case v.CanFloat():
		v.SetFloat(float64(r.IntN(48)-8) / 8)
	default:
		v.SetBool(n&1 != 0)
	}
}

func TestWindowsPollAsTheGeneralPathDoes(t *testing.T) {
	windows := 0
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		typ := randomStruct(r)
		fast, err := describeNamed("T", typ, 0)
		require.NoError(t, err, "seed %d", seed)
		windows += len(fast.windows)
		values := make([]unsafe.Pointer, 1+r.IntN(64))
		for i := range values {
			values[i] = reflect.New(typ).UnsafePointer()
		}
		type outcome struct {
			Changes
			rows     Rows
			problems map[string]int
		}
		got, want := outcome{rows: fast.Layout.NewRows(len(values))}, outcome{rows: fast.Layout.NewRows(len(values))}
		for tick := range uint32(6) {
			for _, v := range values {
				stir(r, reflect.NewAt(typ, v).Elem())
			}
			due := (r.Uint64() | r.Uint64() | -uint64(tick%2)) & (1<<len(values) - 1)
			poll := func(b *Binding, o *outcome) {
				o.problems = map[string]int{}
				p := Poller{Stamp: 1 + tick, Report: func(f *Field, problem Problem) { o.problems[f.Name+string(problem)]++ }}
				o.Changes = p.Poll(b, o.rows, values, due)
			}
			poll(fast, &got)
			poll(&Binding{Layout: fast.Layout, members: fast.members}, &want)
			require.Equal(t, want, got, "seed %d: %v", seed, typ)
		}
	}
	require.Greater(t, windows, 300)
}
