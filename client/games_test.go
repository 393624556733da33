package client_test

import (
	"errors"
	"fmt"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/internal/foreign"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/schema"
)

// Two games that use all of a client, for hostile nodes to play against. Each returns what it does in a frame.

type (
	Unit struct {
		Pos    schema.Vec3 `rep:"position"`
		Yaw    float32     `rep:"angle"`
		Health uint8
	}
	Kit struct {
		Turn   schema.Quat
		Exact  float64
		Flag   bool
		Serial int64 `rep:"initial"`
		Packed Bits  `rep:"bits=40"`
		Friend schema.Handle
		Word   string `rep:"token"`
		Raw    []byte
		Grid   [][]int16
		Stock  map[string]Item
	}
	Item struct {
		Count uint32
		Of    schema.Handle
	}
	Bits  uint64
	Shout struct {
		Text string
		At   []schema.Handle
	}
)

func (b *Bits) Quantise() uint64    { return uint64(*b) }
func (b *Bits) Dequantise(q uint64) { *b = Bits(q) }

// reach counts what got through to a game.
type reach map[string]int

// The errors that these games ignore are those of a catalog that does not fit them, and so may be anything.

func typedGame(t testing.TB, c *client.Client, seen reach) (frame func()) {
	live := map[schema.Handle]bool{}
	units, _ := client.Mirror(c, watchful[Unit](t, c, live, seen))
	kits, _ := client.Mirror(c, watchful[Kit](t, c, live, seen))
	_ = client.Handle(c, func(on schema.Handle, s Shout) {
		require.True(t, on.IsZero() || c.Has(on), "a message came before its object")
		if seen["message"]++; len(s.At) > 0 {
			c.Await(s.At[0], func() {})()
		}
	})
	c.OnGone(func(uint64) { seen["gone"]++ })
	var own *client.Prediction[Unit, Push]
	return func() {
		if units == nil || kits == nil {
			return
		}
		if inputs, err := client.SendInputs(c, func() Push { return Push{1} }); err == nil {
			own, _ = client.Predict(units, inputs, func(u *Unit, in Push) { u.Pos.X += float32(in.X); seen["prediction"]++ })
		}
		for h, u := range units.All() {
			if drawn, _ := units.At(h); drawn != *u {
				seen["interpolation"]++
			}
			if own != nil && own.Get(h) != nil {
				_ = client.SendOn(c, h, Shout{"mine", []schema.Handle{h}})
			}
		}
		for h := range kits.All() {
			kits.At(h)
		}
		require.True(t, c.Err() != nil || len(live) == units.Len()+kits.Len())
		c.Static(7)
		c.Clock()
	}
}

// watchful returns hooks that hold the client to the order of an object's life. Some objects are put off or fail.
func watchful[T any](t testing.TB, c *client.Client, live map[schema.Handle]bool, seen reach) client.Hooks[T] {
	moves := func(what string, h schema.Handle, was, now bool) {
		if live[h] != was {
			t.Fatalf("%s of %v is out of order", what, h)
		}
		if seen[what]++; now {
			live[h] = true
		} else {
			delete(live, h)
		}
		c.Info(h)
	}
	return client.Hooks[T]{
		Interpolate: true,
		Create: func(h schema.Handle, state *T) (*T, error) {
			switch {
			case h.ID()%8 == 5 && c.Tick()%4 != 0:
				return nil, client.ErrLater
			case h.ID()%8 == 6:
				return nil, errors.New("no model")
			}
			return state, nil
		},
		Spawn:   func(h schema.Handle, _ *T) { moves("spawn", h, false, true) },
		Change:  func(h schema.Handle, _, _ *T, f client.Fields) { moves("change", h, true, true); f.Has("Pos") },
		Despawn: func(h schema.Handle, _ *T, _ client.Departure) { moves("despawn", h, true, false) },
		Resolve: func(h schema.Handle, _ *T, _ schema.Handle) { moves("resolve", h, true, true) },
	}
}

// flat lays members out one after another, each in 32 bytes.
func flat(name string, members ...rep.Member) *rep.Struct {
	for i := range members {
		members[i].Offset = 32 * i
	}
	return &rep.Struct{Name: name, Size: 32 * len(members), Members: members}
}

func member(name string, t rep.Flat, size int) rep.Member {
	return rep.Member{Name: name, Type: t, Size: size}
}

func collection(name string, t rep.Flat, of ...rep.Member) rep.Member {
	return rep.Member{Name: name, Type: t, Size: 16, Element: flat("", of...)}
}

var (
	flatUnit = flat("Unit", member("Pos", rep.FlatVec3, 12), member("Yaw", rep.FlatDouble, 8), member("Health", rep.FlatUint8, 1))
	flatKit  = flat("Kit", member("Turn", rep.FlatQuat, 16), member("Exact", rep.FlatFloat, 4), member("Flag", rep.FlatBool, 1),
		member("Serial", rep.FlatInt64, 8), member("Packed", rep.FlatBits, 8), member("Friend", rep.FlatID, 8),
		member("Word", rep.FlatText, 16), member("Raw", rep.FlatBytes, 16),
		collection("Grid", rep.FlatList, collection("", rep.FlatList, member("", rep.FlatInt16, 2))),
		collection("Stock", rep.FlatMap, member("Key", rep.FlatText, 16), member("Value.Count", rep.FlatUint32, 4), member("Value.Of", rep.FlatID, 8)))
	flatShout = flat("Shout", member("Text", rep.FlatText, 16), collection("At", rep.FlatList, member("", rep.FlatID, 8)))
	flatPush  = flat("Push", member("X", rep.FlatInt8, 1))
	flats     = []*rep.Struct{flatUnit, flatKit, flatShout} // by tag
)

// foreignGame also returns what checks, once the client has closed, that nothing has leaked.
func foreignGame(t testing.TB, c *client.Client, seen reach) (frame, end func()) {
	memory := heap{}
	f := client.NewForeign(c, memory.resize)
	var classes []*client.ForeignClass
	for tag, s := range flats[:2] {
		if class, err := f.Mirror(s, foreign.Hooks{Tag: uint64(tag), Interpolate: true, Change: true, Resolve: true}); err == nil {
			classes = append(classes, class)
		}
	}
	_ = f.Handle(flatShout, 2)
	if _, err := f.SendInputs(flatPush); err == nil && len(classes) > 0 {
		_ = classes[0].Predict(func(_, _ unsafe.Pointer) { seen["prediction"]++ })
	}
	frame = func() {
		for _, e := range f.Events() {
			if seen[fmt.Sprint("event ", e.Kind)]++; e.Value != nil {
				memory.check(t, flats[e.Tag], e.Value)
			}
		}
		f.Forget()
		for _, class := range classes {
			var values [4][64]uint64
			class.Read(foreign.Predicted, make([]uint64, 4), unsafe.Pointer(&values), 4)
		}
		if ids := f.Objects(); len(ids) > 0 {
			_, _ = f.Values(ids[int(f.Tick()%uint64(len(ids)))])
		}
	}
	return frame, func() {
		f.Release()
		require.Empty(t, memory)
	}
}

// check requires that each text and collection of a value lies in a block that it owns.
func (h heap) check(t testing.TB, s *rep.Struct, value unsafe.Pointer) {
	require.True(t, h[value] != nil, "a value is not in the heap")
	for _, m := range s.Members {
		if m.Type < rep.FlatText {
			continue
		}
		span, size := (*flatSpan[byte])(unsafe.Add(value, m.Offset)), 1
		if m.Element != nil {
			size = m.Element.Size
		}
		require.True(t, span.count*size <= 8*len(h[unsafe.Pointer(span.first)]), m.Name)
	}
}
