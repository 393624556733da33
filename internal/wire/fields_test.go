package wire_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/schema"
)

type item struct {
	Kind uint8 `rep:"max=5"`
	Tags []string
}

type rich struct {
	Pos    schema.Vec3 `rep:"position"`
	Yaw    float32     `rep:"angle"`
	Turn   schema.Quat
	Flag   bool
	Ranged int `rep:"min=-3,max=300"`
	Wide   int64
	Exact  float64
	Ref    schema.Handle
	Name   string `rep:"token"`
	Raw    []byte
	Items  []item
	Bags   map[uint8]item
	Secret int32 `rep:"owner"`
	First  int32 `rep:"initial"`
}

const limit = 1 << 16

// source is the node's end of one object.
type source struct {
	*rep.Binding
	value  rich
	row    rep.Rows
	poller rep.Poller
	tick   uint64
}

func newSource(t testing.TB, tick uint64) *source {
	b, err := rep.Describe(reflect.TypeFor[rich]())
	require.NoError(t, err)
	return &source{Binding: b, value: rich{Bags: map[uint8]item{}}, row: b.Layout.NewRows(1), tick: tick, poller: rep.Poller{
		Space: rep.NewSpace(), Report: func(f *rep.Field, p rep.Problem) { t.Error(f.Name, p) },
	}}
}

func (s *source) publish() {
	s.tick++
	s.poller.Stamp = uint32(s.tick)
	s.poller.PollOne(s.Binding, s.row, unsafe.Pointer(&s.value))
}

// change publishes a tick with a few random changes, many of them to zero.
func (s *source) change(r *rand.Rand) {
	for range r.IntN(4) {
		v, n := &s.value, r.Int64()>>r.IntN(64)*int64(r.IntN(3)-1)
		x := float32(n % 1e6)
		it := item{uint8(r.IntN(6)), []string{"", "a", fmt.Sprint(n)}[:r.IntN(4)]}
		changes := []func(){
			func() { v.Pos.Y, v.Yaw = x, x },
			func() { v.Turn = schema.Quat{X: x, W: float32(n % 7)} },
			func() { v.Flag, v.Ranged = n > 0, r.IntN(304)-3 },
			func() { v.Wide, v.Exact = n, float64(n)/3 },
			func() { v.Ref = s.poller.Space.Resolve(uint64(n)) },
			func() { v.Name, v.Raw = []string{"", "known", "unknown"}[r.IntN(3)], randomBytes(r, r.IntN(3)) },
			func() { v.Items = append(v.Items, it, item{}) },
			func() { v.Items = v.Items[:r.IntN(len(v.Items)+1)] },
			func() { v.Bags[uint8(r.IntN(6))] = it },
			func() { delete(v.Bags, uint8(r.IntN(6))) },
			func() { v.Secret = int32(n) },
		}
		changes[r.IntN(len(changes))]()
	}
	s.publish()
}

// oneToken is a table that knows one text.
type oneToken struct{}

func (oneToken) Token(text []byte) (number int, known bool) { return 0, string(text) == "known" }

func (s *source) encode(d wire.Delta) []byte {
	e := wire.Encoder{Tokens: oneToken{}}
	e.Fields(s.Layout, s.row, d)
	return e.Bytes()
}

func (s *source) decode(data []byte, row rep.Rows, limit int) error {
	d := wire.Decoder{Reader: wire.NewReader(data), Tokens: [][]byte{[]byte("known")}}
	d.Fields(s.Layout, row, limit, nil)
	return d.Err()
}

func (s *source) read(row rep.Rows) (value rich) {
	s.Store(unsafe.Pointer(&value), row, s.poller.Space)
	return value
}

var owner = rep.AudienceOf(true, false)

// A client may have had any of the ticks since the one that it acknowledged.
func TestDeltaLeadsFromAnyStateSinceItsBase(t *testing.T) {
	eachSeed(t, 30, func(r *rand.Rand) {
		s := newSource(t, 1<<32-50) // stamps wrap on the way
		s.change(r)
		copied, base := s.Layout.NewRows(1), s.tick
		require.NoError(t, s.decode(s.encode(wire.Whole(owner)), copied, limit))
		for range 100 {
			if s.change(r); r.IntN(2) == 0 {
				continue // lost
			}
			require.NoError(t, s.decode(s.encode(wire.Since(base, s.tick, owner)), copied, limit))
			require.Equal(t, s.read(s.row), s.read(copied), "tick %d from %d", s.tick, base)
			if r.IntN(3) == 0 {
				base = s.tick
			}
		}
	})
}

func TestDeltaHasOnlyWhatChangedAndWhatTheAudienceSees(t *testing.T) {
	s := newSource(t, 0)
	s.value = rich{Wide: 1, Secret: 2, First: 3}
	s.publish()
	s.value = rich{Wide: 1, Secret: 4, First: 5, Flag: true}
	s.publish()
	for _, c := range []struct {
		delta wire.Delta
		want  rich
	}{
		{wire.Whole(owner), s.value},
		{wire.Whole(wire.Public), rich{Wide: 1, First: 5, Flag: true}},
		{wire.Since(1, 2, owner), rich{Secret: 4, Flag: true}},
		{wire.Since(1, 2, wire.Public), rich{Flag: true}},
		{wire.Since(2, 2, owner), rich{}},
	} {
		row := s.Layout.NewRows(1)
		require.NoError(t, s.decode(s.encode(c.delta), row, limit))
		require.Equal(t, c.want, s.read(row))
	}
}

func TestFieldsThatAreCutShortOrPastTheLimitAreMalformed(t *testing.T) {
	s := newSource(t, 0)
	for _, value := range []rich{{Raw: make([]byte, 101)}, {Items: make([]item, 1000), Wide: -1}} {
		s.value = value
		s.publish()
		data := s.encode(wire.Whole(owner))
		require.ErrorIs(t, s.decode(data, s.Layout.NewRows(1), 100), wire.ErrMalformed)
		for n := range data {
			require.ErrorIs(t, s.decode(data[:n], s.Layout.NewRows(1), limit), wire.ErrMalformed, "%d bytes", n)
		}
	}
}
