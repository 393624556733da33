package node_test

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/schema"
)

type Stock struct {
	Version int
	Counts  map[uint16]int32
}

func TestAMapAndItsOldValueAreRightAtEachChange(t *testing.T) {
	g := newGame(t)
	stocks := register[Stock](g, core.Settings{})
	value := stocks.Get(stocks.spawn(Stock{Counts: map[uint16]int32{}}))
	history, changes := []map[uint16]int32{nil}, 0
	_, err := client.Mirror(g.join("ada", lossy).Client.Client, client.Hooks[Stock]{
		Change: func(_ schema.Handle, now, old *Stock, _ client.Fields) {
			changes++
			require.True(t, maps.Equal(history[now.Version], now.Counts), "version %d", now.Version)
			require.True(t, maps.Equal(history[old.Version], old.Counts), "version %d, as the old value", old.Version)
		},
	})
	g.ok(err)

	random := rand.New(rand.NewPCG(*seed, 0))
	g.ticks(1000, func(int) {
		for range random.IntN(6) {
			switch key := uint16(random.IntN(150)); random.IntN(100) {
			case 0: // so that the rest move to other places, or none is left
				maps.DeleteFunc(value.Counts, func(k uint16, _ int32) bool { return k > key/4 })
			default:
				delete(value.Counts, uint16(random.IntN(150)))
				value.Counts[key] = random.Int32N(3)
			}
		}
		value.Version++
		history = append(history, maps.Clone(value.Counts))
	})
	require.Greater(t, changes, 500)
}

func TestAChangeOfAMapDoesNotMakeItAnew(t *testing.T) {
	g := newGame(t)
	stocks := register[Stock](g, core.Settings{})
	value := stocks.Get(stocks.spawn(Stock{Counts: map[uint16]int32{}}))
	for key := range uint16(100) {
		value.Counts[key] = 0
	}
	var last, beforeLast map[uint16]int32
	reused := 0
	_, err := client.Mirror(g.join("ada", perfect).Client.Client, client.Hooks[Stock]{
		Change: func(_ schema.Handle, now, _ *Stock, _ client.Fields) {
			if beforeLast[7] == now.Counts[7] {
				reused++
			}
			beforeLast, last = last, now.Counts
		},
	})
	g.ok(err)
	g.settle()
	g.ticks(10, func(int) { value.Counts[7]++ })
	require.Equal(t, 8, reused)
}
