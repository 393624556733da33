package client_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/foreign"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

// These run a Foreign client on virtual time and a bad link. client/c/test runs it from C.

type (
	Rover struct {
		Pos   schema.Vec2 `rep:"position,step=0.25"`
		Name  string
		Cargo map[int32]string
	}
	Push struct{ X int8 }

	flatRover struct {
		pos   schema.Vec2
		name  flatSpan[byte]
		cargo flatSpan[flatCargo]
	}
	flatCargo struct {
		key   int32
		value flatSpan[byte]
	}
	flatSpan[T any] struct {
		first *T
		count int
	}
)

func (s flatSpan[T]) all() []T { return unsafe.Slice(s.first, s.count) }

var roverStruct = rep.Struct{Name: "Rover", Size: 40, Members: []rep.Member{
	{Name: "Pos", Type: rep.FlatVec2, Size: 8},
	{Name: "Name", Type: rep.FlatText, Offset: 8, Size: 16},
	{Name: "Cargo", Type: rep.FlatMap, Offset: 24, Size: 16, Element: &rep.Struct{Size: 24, Members: []rep.Member{
		{Name: "Key", Type: rep.FlatInt32, Size: 4}, {Name: "Value", Type: rep.FlatText, Offset: 8, Size: 16},
	}}},
}}

func roverAt(value unsafe.Pointer) Rover {
	flat := (*flatRover)(value)
	r := Rover{flat.pos, string(flat.name.all()), map[int32]string{}}
	for _, c := range flat.cargo.all() {
		r.Cargo[c.key] = string(c.value.all())
	}
	return r
}

// heap zeroes what is freed, so that a later use of it shows, and ends each block with a guard.
type heap map[unsafe.Pointer][]uint64

const guard = 0x5afe5afe5afe5afe

func (h heap) resize(old unsafe.Pointer, size int) unsafe.Pointer {
	if block := h[old]; old != nil && (block == nil || block[len(block)-1] != guard) {
		panic("not a block of this heap, or one that was overrun")
	}
	clear(h[old])
	if delete(h, old); size == 0 {
		return nil
	}
	block := append(make([]uint64, (size+7)/8, (size+7)/8+1), guard)
	h[unsafe.Pointer(&block[0])] = block
	return unsafe.Pointer(&block[0])
}

func joinForeign(t *testing.T, match *nodetest.Match, link nodetest.Link) (*client.Foreign, heap) {
	c, err := match.Connect("ada", link)
	require.NoError(t, err)
	require.True(t, match.Until(10*time.Second, func() bool { return c.Player() != "" }))
	memory := heap{}
	return client.NewForeign(c.Client, memory.resize), memory
}

func TestForeignEventsKeepACopyRightAndLeakNothing(t *testing.T) {
	const seed = 1
	t.Log("seed", seed)
	luck := rand.New(rand.NewPCG(seed, 0))
	match, err := nodetest.New(nodetest.Config{Seed: seed})
	require.NoError(t, err)
	rovers, err := core.Register[Rover](match.World(), core.Settings{Route: core.Always})
	require.NoError(t, err)
	f, memory := joinForeign(t, match, nodetest.Link{RoundTrip: 150 * time.Millisecond, Jitter: 30 * time.Millisecond, Loss: 0.1})
	class, err := f.Mirror(&roverStruct, foreign.Hooks{Change: true, Interpolate: true})
	require.NoError(t, err)

	var handles [8]core.Handle
	churn := func() {
		h := &handles[luck.IntN(len(handles))]
		switch r, text := rovers.Get(*h), strings.Repeat("x", luck.IntN(100)); {
		case r == nil:
			*h, err = rovers.Spawn(&Rover{Name: text, Cargo: map[int32]string{}})
			require.NoError(t, err)
		case len(text) < 10:
			require.NoError(t, match.World().Destroy(*h))
		case len(text) < 30:
			r.Name = text
			delete(r.Cargo, luck.Int32N(4))
		case len(text) < 60:
			r.Cargo[luck.Int32N(4)] = text
		default:
			r.Pos.X++
		}
	}
	copies := map[uint64]Rover{}
	frame := func(length time.Duration) {
		match.Run(length)
		fresh := map[uint64]bool{}
		for _, e := range f.Events() {
			was, now := copies[e.Object], roverAt(e.Value)
			if e.Kind == foreign.ChangeEvent && !fresh[e.Object] {
				require.Equal(t, was.Pos, roverAt(e.Was).Pos)
				for bit, same := range []bool{was.Pos == now.Pos, was.Name == now.Name, fmt.Sprint(was.Cargo) == fmt.Sprint(now.Cargo)} {
					require.True(t, same || e.Detail>>bit&1 == 1, "member %d changed unannounced", bit)
				}
			}
			if copies[e.Object], fresh[e.Object] = now, e.Kind == foreign.SpawnEvent; e.Kind == foreign.DespawnEvent {
				delete(copies, e.Object)
			}
		}
		f.Forget()
	}
	for i := range 3000 {
		if churn(); i%10 == 0 {
			frame(0)
		}
		match.Run(10 * time.Millisecond)
	}
	frame(5 * time.Second)

	require.NoError(t, f.Err())
	require.NotZero(t, rovers.Len())
	require.Len(t, copies, rovers.Len())
	for h, want := range rovers.All() {
		var drawn flatRover
		require.True(t, class.Get(h.ID(), foreign.Drawn, unsafe.Pointer(&drawn)))
		require.Equal(t, *want, roverAt(unsafe.Pointer(&drawn)))
		require.Equal(t, *want, copies[h.ID()])
	}
	f.Release()
	require.Empty(t, memory)
}

func TestForeignPredictionNeedsNoCorrectionOnASlowLink(t *testing.T) {
	match, err := nodetest.New(nodetest.Config{Seed: 1})
	require.NoError(t, err)
	rovers, err := core.Register[Rover](match.World(), core.Settings{Predicted: true})
	require.NoError(t, err)
	rover := new(Rover)
	h, err := rovers.Spawn(rover)
	require.NoError(t, err)
	match.OnJoin(func(p *node.Player) { require.NoError(t, p.Control(h)) })
	require.NoError(t, node.HandleInput(match.Node, func(_ *node.Player, in node.Input[Push]) { rover.Pos.X += float32(in.Value.X) / 3 }))

	f, _ := joinForeign(t, match, nodetest.Link{RoundTrip: 200 * time.Millisecond, Loss: 0.02})
	class, err := f.Mirror(&roverStruct, foreign.Hooks{})
	require.NoError(t, err)
	input, err := f.SendInputs(&rep.Struct{Name: "Push", Size: 1, Members: []rep.Member{{Name: "X", Type: rep.FlatInt8, Size: 1}}})
	require.NoError(t, err)
	require.NoError(t, class.Predict(func(value, input unsafe.Pointer) {
		require.NotContains(t, roverAt(value).Name, "\x00", "the name was freed")
		(*flatRover)(value).pos.X += float32(*(*int8)(input)) / 3
	}))
	match.Run(2 * time.Second)
	for i := range 200 {
		input[0], rover.Name = byte(1+i%5), fmt.Sprint("lap ", i)
		match.Run(50 * time.Millisecond)
	}
	var predicted, newest flatRover
	class.Get(h.ID(), foreign.Predicted, unsafe.Pointer(&predicted))
	class.Get(h.ID(), foreign.Newest, unsafe.Pointer(&newest))
	require.Zero(t, f.Corrections())
	require.Greater(t, predicted.pos.X, rover.Pos.X)
	require.Greater(t, rover.Pos.X, newest.pos.X)
	require.Equal(t, newest.name, predicted.name)
}
