package pool

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestChunkedElementsNeverMove(t *testing.T) {
	var c Chunked[int]
	first := c.At(3)
	*c.At(100_000) = 7
	require.Same(t, first, c.At(3))
	require.Equal(t, 7, *c.Peek(100_000))
	require.Nil(t, c.Peek(50_000))
}

func TestTableAndQueueAgreeWithBuiltins(t *testing.T) {
	for seed := range uint64(10) {
		r := rand.New(rand.NewPCG(seed, 0))
		var table Table[uint32]
		var queue Queue[uint32]
		tableTwin, queueTwin := map[uint32]uint32{}, []uint32{}
		for range 5000 {
			key, value := r.Uint32N(600), r.Uint32N(5)
			if r.IntN(5) < 3 {
				table.Put(key, value)
				*queue.Push() = key
				tableTwin[key], queueTwin = value, append(queueTwin, key)
			} else if len(queueTwin) > 0 {
				require.Equal(t, queueTwin[0], *queue.At(0), "seed %d", seed)
				table.Delete(key)
				queue.Pop(1)
				delete(tableTwin, key)
				queueTwin = queueTwin[1:]
			}
		}
		require.Equal(t, len(tableTwin), table.Len(), "seed %d", seed)
		require.Equal(t, len(queueTwin), queue.Len(), "seed %d", seed)
		for key := range uint32(600) {
			want, present := tableTwin[key]
			got, ok := table.Get(key)
			require.True(t, ok == present && (!ok || got == want), "seed %d, key %d", seed, key)
		}
	}
}

func TestPipeKeepsItsReserve(t *testing.T) {
	p := NewPipe[int](3)
	p.Send(p.Take(2))
	require.Nil(t, p.Take(2))
	p.Send(p.Take(0))
	p.Send(p.Take(0))
	require.Nil(t, p.Take(0))
	first := p.Receive()
	p.Release(first)
	require.Same(t, first, p.Take(0))
}

func TestPipeCarriesValuesInOrder(t *testing.T) {
	const count = 20_000
	p := NewPipe[int](8)
	await := func(try func() *int) *int {
		for {
			if v := try(); v != nil {
				return v
			}
			runtime.Gosched()
		}
	}
	go func() {
		for i := range count {
			v := await(func() *int { return p.Take(0) })
			*v = i
			p.Send(v)
		}
	}()
	for i := range count {
		v := await(p.Receive)
		require.Equal(t, i, *v)
		p.Release(v)
	}
}
