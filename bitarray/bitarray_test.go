package bitarray

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSetAgreesWithAMap(t *testing.T) {
	for seed := range uint64(50) {
		r := rand.New(rand.NewPCG(seed, 0))
		var sets [2]Set
		twins := [2]map[uint32]bool{{}, {}}
		for range 200 {
			a, i := r.IntN(2), r.Uint32N(1<<r.IntN(13))
			switch r.IntN(12) {
			case 0:
				sets[a].Or(sets[1-a])
				maps.Copy(twins[a], twins[1-a])
			case 1:
				sets[a].AndNot(sets[1-a])
				maps.DeleteFunc(twins[a], func(i uint32, _ bool) bool { return twins[1-a][i] })
			case 2, 3:
				sets[a].Put(i, false)
				delete(twins[a], i)
			default:
				sets[a].Put(i, true)
				twins[a][i] = true
			}
			var byWord []uint32
			for w, mask := range sets[a].Words() {
				for b := range Bits(mask) {
					byWord = append(byWord, uint32(w*64+b))
				}
			}
			want := slices.Sorted(maps.Keys(twins[a]))
			require.Equal(t, want, slices.Collect(sets[a].All()), "seed %d", seed)
			require.Equal(t, want, byWord, "seed %d", seed)
			require.Equal(t, twins[a][i], sets[a].Has(i), "seed %d", seed)
			require.Equal(t, len(want) == 0, sets[a].Empty(), "seed %d", seed)
		}
	}
}

func TestRuns(t *testing.T) {
	require.Equal(t, map[int]int{0: 2, 4: 5, 62: 64}, maps.Collect(Runs(0b10011|3<<62)))
	require.Equal(t, map[int]int{0: 64}, maps.Collect(Runs(1<<64-1)))
}
