package rep_test

import (
	"math/rand/v2"
	"reflect"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/rep"
)

// cell is one row of a type, and the problems that polling it has reported.
type cell[T any] struct {
	*rep.Binding
	poller   rep.Poller
	row      rep.Rows
	problems []string
}

func newCell[T any](t *testing.T) *cell[T] {
	t.Helper()
	b, err := rep.Describe(reflect.TypeFor[T]())
	require.NoError(t, err)
	c := &cell[T]{Binding: b, row: b.Layout.NewRows(1)}
	c.poller = rep.Poller{Space: rep.NewSpace(), Report: func(f *rep.Field, problem rep.Problem) {
		c.problems = append(c.problems, f.Name+" "+string(problem))
	}}
	return c
}

func (c *cell[T]) put(value T) (changed bool) {
	c.poller.Stamp++
	return c.poller.PollOne(c.Binding, c.row, unsafe.Pointer(&value)).Any() != 0
}

// trip returns a value as a client would have it.
func (c *cell[T]) trip(value T) (got T) {
	c.put(value)
	c.Store(unsafe.Pointer(&got), c.row, c.poller.Space)
	return got
}

// eachSeed runs a property with some seeds, and names the one that fails.
func eachSeed(t *testing.T, property func(r *rand.Rand)) {
	var seed uint64
	defer func() {
		if t.Failed() {
			t.Logf("seed %d", seed)
		}
	}()
	for seed = range uint64(500) {
		property(rand.New(rand.NewPCG(seed, 0)))
	}
}

// Nibble packs itself into 4 bits if it is small enough, and Word into 64.
type (
	Nibble struct{ n uint64 }
	Word   struct{ Nibble }
)

func (n *Nibble) Quantise() uint64    { return n.n }
func (n *Nibble) Dequantise(q uint64) { n.n = q }
