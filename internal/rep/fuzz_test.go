package rep_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/fuzztest"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/schema"
)

// leaves are the types of a struct's fields, with tags that suit them. A step of FuzzTags's script is a field: the
// verb's low five bits pick one of these or a struct of the fields so far, its others a container, and the data is the tag.
var leaves = []struct {
	value any
	tag   string
}{
	{false, "owner"}, {int8(0), "min=-5,max=100"}, {int16(0), "name=Other, initial"}, {int32(0), "min=1"}, {int64(0), "min=-2147483648,max=9"},
	{0, "switch"}, {uint8(0), "max=0"}, {uint16(0), "others"}, {uint32(0), "max=4294967295"}, {uint64(0), ""},
	{float32(0), "step=0.1,min=-10.5,max=1e3"}, {float32(0), "angle,degrees,bits=9"}, {float64(0), "angle"}, {float64(0), "step=1e-12"},
	{schema.Vec2{}, "replay"}, {schema.Vec3{}, "position,step=0.01,snap=5"}, {[3]float64{}, "position,min=1,max=2"}, {schema.Quat{}, "bits=24"},
	{Word{}, "bits=64"}, {Nibble{}, "bits=4,live"}, {schema.Handle{}, "nobody"}, {"", "token"}, {[]byte{}, ""}, {new(int), "-"}, {struct{}{}, ""},
}

const enclose = 31

func contain(t reflect.Type, how byte) reflect.Type {
	switch {
	case how == 1:
		return reflect.SliceOf(t)
	case how == 2:
		return reflect.MapOf(reflect.TypeFor[string](), t)
	case how == 3:
		return reflect.MapOf(reflect.TypeFor[int16](), t)
	case how == 4 && t.Size() < 1<<16:
		return reflect.ArrayOf(3, t)
	case how == 5 && t.Size() < 1<<8:
		return reflect.ArrayOf(1000, t)
	default:
		return t
	}
}

func structOf(script []byte) reflect.Type {
	var fields []reflect.StructField
	for verb, tag := range fuzztest.Steps(script, 24) {
		t := reflect.TypeOf(leaves[int(verb&31)%len(leaves)].value)
		if verb&31 == enclose {
			t, fields = reflect.StructOf(fields), nil
		}
		fields = append(fields, reflect.StructField{
			Name: fmt.Sprint("F", len(fields)), Type: contain(t, verb>>5), Tag: reflect.StructTag("rep:" + strconv.Quote(string(tag))),
		})
	}
	return reflect.StructOf(fields)
}

// A struct is refused, or else any value of it reaches a client that has only the catalog.
func FuzzTags(f *testing.F) {
	values := []byte("\x01\x02\x00\x00\xc0\x7f\x01\x00\x80\x3f\xff\xff\xff\xff\xff\xff\xef\x7f\x02 some more")
	for i, leaf := range leaves {
		script := fuzztest.Step(nil, byte(i), []byte(leaf.tag))
		f.Add(script, values)
		f.Add(fuzztest.Step(script, enclose|byte(1+i%5)<<5, nil), values[i%8:])
	}
	f.Fuzz(func(t *testing.T, script, values []byte) {
		typ := structOf(script)
		// Arrays are spread out, up to a limit.
		fuzztest.Bound(t, 256<<20, func() {
			if b, err := rep.DescribeAs("T", typ); err == nil {
				carry(t, b, typ, values)
			}
		})
	})
}

func carry(t *testing.T, b *rep.Binding, typ reflect.Type, values []byte) {
	text, err := json.Marshal(rep.Catalog{Classes: []*rep.Layout{b.Layout}, MaxObjectBytes: 1, MaxMessageBytes: 1})
	require.NoError(t, err)
	catalog, err := rep.ParseCatalog(text)
	require.NoError(t, err)
	remote := catalog.Classes[0]
	bound, err := b.Rebind(remote)
	require.NoError(t, err)

	problems := map[rep.Problem]bool{}
	poller := rep.Poller{Space: rep.NewSpace(), Report: func(_ *rep.Field, p rep.Problem) { problems[p] = true }}
	row, got, source := b.Layout.NewRows(1), remote.NewRows(1), filler(values)
	for tick := range uint64(2) {
		value, stored := reflect.New(typ), reflect.New(typ)
		source.fill(value.Elem())
		poller.Stamp = uint32(tick + 1)
		poller.PollOne(b, row, value.UnsafePointer())
		var e wire.Encoder
		e.Fields(b.Layout, row, wire.Since(tick, tick+1, wire.AllFields))
		d := wire.Decoder{Reader: wire.NewReader(e.Bytes())}
		d.Fields(remote, got, rep.MaxLimitBytes, nil)
		require.NoError(t, d.Err(), "a value was sent that its field cannot have")
		sent, err := json.Marshal(b.Layout.Values(row))
		require.NoError(t, err, "a value is not finite")
		arrived, _ := json.Marshal(remote.Values(got))
		require.Equal(t, string(sent), string(arrived))

		bound.Store(stored.UnsafePointer(), got, poller.Space)
		clear(problems)
		poller.PollOne(b, b.Layout.NewRows(1), stored.UnsafePointer())
		require.False(t, problems[rep.NotFinite], "what the client stored is not finite")
	}
}

// filler makes values of bytes, and zeros once those run out.
type filler []byte

func (f *filler) take(n int) uint64 {
	var word [8]byte
	*f = (*f)[copy(word[:n], *f):]
	return binary.LittleEndian.Uint64(word[:])
}

func (f *filler) fill(v reflect.Value) {
	if len(*f) == 0 || !v.CanSet() {
		return
	}
	switch size := int(v.Type().Size()); {
	case v.CanInt():
		v.SetInt(int64(f.take(size)))
	case v.CanUint():
		v.SetUint(f.take(size))
	case v.Kind() == reflect.Float32:
		v.SetFloat(float64(math.Float32frombits(uint32(f.take(size)))))
	case v.Kind() == reflect.Float64:
		v.SetFloat(math.Float64frombits(f.take(size)))
	case v.Kind() == reflect.Bool:
		v.SetBool(f.take(1)&1 != 0)
	case v.Kind() == reflect.String:
		v.SetString(strconv.FormatUint(f.take(2), 36))
	case v.Type().ConvertibleTo(reflect.TypeFor[Nibble]()):
		v.Set(reflect.ValueOf(Nibble{f.take(8)}))
	default:
		f.fillParts(v)
	}
}

func (f *filler) fillParts(v reflect.Value) {
	const mostBytes = 4096 // of an element, so that values stay in proportion
	switch t := v.Type(); {
	case t.Kind() == reflect.Struct:
		for i := range v.NumField() {
			f.fill(v.Field(i))
		}
	case t.Kind() == reflect.Slice && t.Elem().Size() < mostBytes:
		n := int(f.take(1) % 4)
		v.Set(reflect.MakeSlice(t, n, n))
		fallthrough
	case t.Kind() == reflect.Array:
		for i := 0; i < v.Len() && len(*f) > 0 && t.Elem().Size() > 0; i++ {
			f.fill(v.Index(i))
		}
	case t.Kind() == reflect.Map && t.Elem().Size() < mostBytes:
		v.Set(reflect.MakeMap(t))
		for range f.take(1) % 4 {
			key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
			f.fill(key)
			f.fill(value)
			v.SetMapIndex(key, value)
		}
	}
}

func TestArraysOfArraysAreRefusedBeforeTheyAreSpreadOut(t *testing.T) {
	type (
		lists struct{ A [4000][][4000][][4000]bool }
		empty struct{ A [4000][4000][4000]struct{} }
	)
	for _, typ := range []reflect.Type{reflect.TypeFor[lists](), reflect.TypeFor[empty]()} {
		fuzztest.Bound(t, 128<<20, func() {
			_, err := rep.Describe(typ)
			require.ErrorContains(t, err, "fields in all")
		})
	}
}
