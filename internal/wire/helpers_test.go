package wire_test

import (
	"math/rand/v2"
	"testing"
)

// eachSeed runs a property with n seeds, and names the one that fails.
func eachSeed(t *testing.T, n uint64, property func(r *rand.Rand)) {
	var seed uint64
	defer func() {
		if t.Failed() {
			t.Logf("seed %d", seed)
		}
	}()
	for seed = range n {
		property(rand.New(rand.NewPCG(seed, 0)))
	}
}

func randomBytes(r *rand.Rand, n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	return data
}
