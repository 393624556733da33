package rep_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/schema"
)

type exact struct {
	Bool   bool
	I8     int8
	I16    int16
	I32    int32
	I64    int64
	U8     uint8
	U16    uint16
	U32    uint32
	U64    uint64
	F32    float32
	F64    float64
	Vec    struct{ X, Y, Z float64 }
	Text   string
	Token  string `rep:"token"`
	Bytes  []byte
	Ref    schema.Handle
	Custom Word `rep:"bits=64"`
}

func TestExactKindsRoundTrip(t *testing.T) {
	c := newCell[exact](t)
	eachSeed(t, func(r *rand.Rand) {
		n := uint64(int64(r.Uint64()) >> r.IntN(64))
		text := fmt.Sprint(n)
		value := exact{
			n&1 == 0, int8(n), int16(n), int32(n), int64(n), uint8(n), uint16(n), uint32(n), n,
			float32(r.NormFloat64()), r.ExpFloat64(), struct{ X, Y, Z float64 }{r.Float64(), -r.Float64(), float64(n)},
			text, text, []byte(text), c.poller.Space.Resolve(n), Word{Nibble{n}},
		}
		require.Equal(t, value, c.trip(value))
		require.False(t, c.put(value), "the same value is no change")
	})
	require.Empty(t, c.problems)
}

func TestExactKindsKeepTheirEdgeValues(t *testing.T) {
	c := newCell[exact](t)
	for _, value := range []exact{
		{I8: math.MinInt8, I16: math.MinInt16, I32: math.MinInt32, I64: math.MinInt64, F32: -math.MaxFloat32, F64: -math.MaxFloat64},
		{I8: math.MaxInt8, I16: math.MaxInt16, I32: math.MaxInt32, I64: math.MaxInt64, F32: math.SmallestNonzeroFloat32},
		{U8: math.MaxUint8, U16: math.MaxUint16, U32: math.MaxUint32, U64: math.MaxUint64, F64: math.SmallestNonzeroFloat64},
		{I64: 1 << 31, U64: 1 << 31, Text: "\xff\x00"},
		{I64: -1<<31 - 1, U64: 1<<32 - 1},
		{},
	} {
		require.Equal(t, value, c.trip(value))
	}
	require.Empty(t, c.problems)
}

func TestSteppedFloatsArriveWithinHalfAStep(t *testing.T) {
	type stepped struct {
		Fine   float64    `rep:"step=0.001"`
		Coarse float32    `rep:"step=8,min=-4000,max=4000"`
		Pos    [3]float64 `rep:"position"`
	}
	c := newCell[stepped](t)
	eachSeed(t, func(r *rand.Rand) {
		x := 2*r.Float64() - 1
		value := stepped{2e6 * x, float32(4000 * x), [3]float64{x, 2e7 * x, -100 * x}}
		got := c.trip(value)
		require.InDelta(t, value.Fine, got.Fine, 0.0005+1e-9)
		require.InDelta(t, value.Coarse, got.Coarse, 4)
		require.InDeltaSlice(t, value.Pos[:], got.Pos[:], 0.005+1e-8)
		require.False(t, c.put(got), "what a client has quantises to itself")
	})
	require.Empty(t, c.problems)
}

func TestAnglesWrapAndArriveWithinHalfAStep(t *testing.T) {
	type angles struct {
		Radians float64 `rep:"angle,bits=10"`
		Degrees float64 `rep:"angle,degrees,bits=24"`
	}
	c := newCell[angles](t)
	eachSeed(t, func(r *rand.Rand) {
		turns := 100 * r.NormFloat64()
		got := c.trip(angles{2 * math.Pi * turns, 360 * turns})
		require.InDelta(t, 0, math.Remainder(got.Radians/(2*math.Pi)-turns, 1), 0.5001/(1<<10))
		require.InDelta(t, 0, math.Remainder(got.Degrees/360-turns, 1), 0.5001/(1<<24))
		require.True(t, got.Degrees >= -180 && got.Degrees < 180, "%v", got.Degrees)
	})
	require.Equal(t, angles{-math.Pi, -180}, c.trip(angles{math.Pi, 180}))
	require.Empty(t, c.problems)
}

func TestQuaternionsArriveAsTheSameRotation(t *testing.T) {
	type turn struct{ Q schema.Quat }
	c := newCell[turn](t)
	dot := func(a, b schema.Quat) float64 { return float64(a.X*b.X + a.Y*b.Y + a.Z*b.Z + a.W*b.W) }
	check := func(q schema.Quat) {
		got := c.trip(turn{q}).Q
		scale := float32(math.Copysign(math.Sqrt(dot(q, q)), dot(q, got)))
		// The largest part is derived from the other three, so their errors can add up in it.
		const halfStep = 0.5 / (math.Sqrt2 * (1<<11 - 1))
		require.InDeltaSlice(t, []float32{q.X / scale, q.Y / scale, q.Z / scale, q.W / scale}, []float32{got.X, got.Y, got.Z, got.W}, 3*halfStep)
		require.InDelta(t, 1, dot(got, got), 1e-6)
	}
	eachSeed(t, func(r *rand.Rand) {
		part := func() float32 { return float32(r.NormFloat64()) }
		check(schema.Quat{X: part(), Y: part(), Z: part(), W: part()})
	})
	for _, q := range []schema.Quat{{W: 1}, {X: -1}, {X: 1, Y: -1}, {X: 1, Y: 1, Z: 1, W: 1}} {
		check(q)
	}
	require.Zero(t, c.trip(turn{}))
	require.Empty(t, c.problems)
}

type ranged struct {
	Int    int16   `rep:"min=10,max=20"`
	Float  float32 `rep:"step=0.5,min=-2,max=-1"`
	Custom Nibble  `rep:"bits=4"`
}

func TestValueOutOfRangeIsClampedAndReported(t *testing.T) {
	c := newCell[ranged](t)
	require.Equal(t, ranged{10, -2, Nibble{15}}, c.trip(ranged{10, -2.2, Nibble{15}}))
	require.Zero(t, c.trip(ranged{}), "zero is in every range")
	require.Empty(t, c.problems)

	require.Equal(t, ranged{20, -1, Nibble{15}}, c.trip(ranged{21, math.MaxFloat32, Nibble{16}}))
	require.Equal(t, []string{"Int is out of range", "Float is out of range", "Custom is out of range"}, c.problems)
	require.Equal(t, ranged{10, -2, Nibble{}}, c.trip(ranged{-1, -3, Nibble{}}))
}

func TestValueThatIsNotFiniteIsHeldAndReported(t *testing.T) {
	type floats struct {
		Exact   schema.Vec2
		Stepped schema.Vec2 `rep:"step=1"`
		Angle   float32     `rep:"angle,degrees"`
		Turn    schema.Quat
	}
	for _, bad := range []float32{float32(math.NaN()), float32(math.Inf(1)), float32(math.Inf(-1))} {
		c := newCell[floats](t)
		good := floats{schema.Vec2{X: 1, Y: 2}, schema.Vec2{X: 3, Y: 4}, 90, schema.Quat{W: 1}}
		spoilt := floats{schema.Vec2{X: 9, Y: bad}, schema.Vec2{X: bad, Y: 9}, bad, schema.Quat{Y: bad}}
		require.Zero(t, c.trip(spoilt))
		require.Len(t, c.problems, 4)
		c.put(good)
		require.False(t, c.put(spoilt))
		require.Equal(t, good, c.trip(spoilt))
	}
}

func TestCollectionsFollowRandomEdits(t *testing.T) {
	type nested struct {
		Lists [][]int16
		Maps  map[int8]map[string]bool
	}
	c := newCell[nested](t)
	value := nested{Maps: map[int8]map[string]bool{0: nil}}
	eachSeed(t, func(r *rand.Rand) {
		value.Lists = append(value.Lists[:r.IntN(len(value.Lists)+1)], []int16{int16(r.Int32())}, nil)
		for range r.IntN(20) {
			value.Maps[int8(r.Int32())|1] = map[string]bool{fmt.Sprint(r.IntN(3)): r.IntN(2) == 0, "": true}
		}
		for range r.IntN(1 << r.IntN(10)) {
			delete(value.Maps, int8(r.Int32())|1)
		}
		require.Equal(t, value, c.trip(value))
		require.False(t, c.put(value))
	})
	require.Zero(t, c.trip(nested{[][]int16{}, map[int8]map[string]bool{}}), "empty arrives as nil")
}

func TestPollTouchesOnlyTheRowsThatAreDue(t *testing.T) {
	c := newCell[exact](t)
	var values [64]exact
	var pointers [64]unsafe.Pointer
	var polled [64]int32
	rows := c.Layout.NewRows(64)
	eachSeed(t, func(r *rand.Rand) {
		due, differ := r.Uint64()|-(r.Uint64N(4)/3), uint64(0)
		for i := range values {
			values[i].I32, pointers[i] = r.Int32N(2), unsafe.Pointer(&values[i])
		}
		for i := range bitarray.Bits(due) {
			differ |= uint64(polled[i]^values[i].I32) << i
			polled[i] = values[i].I32
		}
		require.Equal(t, differ, c.poller.Poll(c.Binding, rows, pointers[:], due).Any())
	})
}
