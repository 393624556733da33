package secure

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSealOpen(t *testing.T) {
	client, node := pair(t)
	for _, size := range []int{0, 1, MaxPlain} {
		want := bytes.Repeat([]byte{7}, size)
		for from, to := range map[*Session]*Session{client: node, node: client} {
			sealed := from.Seal([]byte("kept"), want)
			require.Equal(t, "kept", string(sealed[:4]))
			sealed = sealed[4:]
			require.Len(t, sealed, size+Overhead)
			id, ok := ConnID(sealed)
			assert.True(t, ok)
			assert.Equal(t, to.ID(), id)

			_, _, err := open(from, 0, from.Path(), sealed)
			assert.Error(t, err, "reflected")
			plain, reply, err := open(to, 0, to.Path(), sealed)
			require.NoError(t, err)
			assert.NotNil(t, plain)
			assert.Equal(t, want, plain)
			assert.Empty(t, reply)
			_, _, err = open(to, 0, to.Path(), sealed)
			assert.Equal(t, ErrReplayed, err)
		}
	}
	assert.Panics(t, func() { client.Seal(nil, make([]byte, MaxPlain+1)) })
}

func TestDamageIsDroppedAndLeavesNoTrace(t *testing.T) {
	client, node := pair(t)
	sealed := client.Seal(nil, []byte("input"))
	for i := range sealed {
		for _, damaged := range [][]byte{flip(sealed, i), sealed[:i]} {
			plain, reply, err := open(node, 0, away, damaged)
			require.Error(t, err)
			require.Nil(t, plain)
			require.Empty(t, reply)
		}
	}
	plain, _, err := open(node, 0, home, sealed)
	require.NoError(t, err)
	assert.Equal(t, "input", string(plain))
}

func TestWindowMatchesANaiveTwin(t *testing.T) {
	seed := rand.Uint64()
	rng := rand.New(rand.NewPCG(seed, 0))
	var w window
	var top int64 = -1
	seen := map[int64]bool{}
	for range 200_000 {
		n := max(0, top+20-rng.Int64N(2200))
		if rng.IntN(500) == 0 {
			n = top + 1 + rng.Int64N(5000)
		}
		want := !seen[n] && top-n < windowSize
		if w.fresh(uint64(n)) != want || want && w.add(uint64(n)) != (n > top) {
			t.Fatalf("seed %d: wrong about %d when the newest is %d", seed, n, top)
		}
		seen[n], top = true, max(top, n)
	}
	assert.False(t, w.fresh(math.MaxUint64))
	assert.True(t, w.add(math.MaxUint64-1))
	assert.False(t, w.fresh(0))
}

func TestAddressChange(t *testing.T) {
	// challenged returns a pair whose node has just heard from away.
	challenged := func(t *testing.T) (client, node *Session, response []byte) {
		client, node = pair(t)
		empty := client.Seal(nil, nil)
		plain, challenge, err := open(node, 0, away, empty)
		require.NoError(t, err)
		require.NotNil(t, plain)
		require.Len(t, challenge, len(empty))
		require.Equal(t, home, node.Path())

		plain, response, err = open(client, 0, Path{}, challenge)
		require.NoError(t, err)
		require.Nil(t, plain)
		return client, node, response
	}
	deliver := func(t *testing.T, node *Session, now time.Duration, from Path, data []byte) []byte {
		_, reply, err := open(node, now, from, data)
		require.NoError(t, err)
		return reply
	}

	t.Run("moves on the response, however late", func(t *testing.T) {
		client, node, response := challenged(t)
		assert.Empty(t, deliver(t, node, challengeInterval-1, away, client.Seal(nil, nil)))
		assert.NotEmpty(t, deliver(t, node, challengeInterval, away, client.Seal(nil, nil)))
		assert.Empty(t, deliver(t, node, time.Second, away, response))
		assert.Equal(t, away, node.Path())
	})
	t.Run("not on a response from elsewhere", func(t *testing.T) {
		_, node, response := challenged(t)
		deliver(t, node, 0, Path{Remote: netip.MustParseAddrPort("192.0.2.9:9")}, response)
		assert.Equal(t, home, node.Path())
	})
	t.Run("not on a guess", func(t *testing.T) {
		client, node, _ := challenged(t)
		deliver(t, node, 0, away, client.sealNext(nil, kindResponse, make([]byte, counterSize)))
		assert.Equal(t, home, node.Path())
	})
	t.Run("not once the client is back", func(t *testing.T) {
		client, node, response := challenged(t)
		deliver(t, node, 0, home, client.Seal(nil, nil))
		deliver(t, node, 0, away, response)
		assert.Equal(t, home, node.Path())
	})
	t.Run("a straggler draws no challenge", func(t *testing.T) {
		client, node := pair(t)
		old := client.Seal(nil, nil)
		deliver(t, node, 0, home, client.Seal(nil, nil))
		assert.Empty(t, deliver(t, node, 0, away, old))
	})
	t.Run("a tunnel is another path, even with the same address", func(t *testing.T) {
		client, node := pair(t)
		assert.NotEmpty(t, deliver(t, node, 0, Path{Remote: home.Remote, Tunnel: 1}, client.Seal(nil, nil)))
		assert.Equal(t, home, node.Path())
	})
	t.Run("the node's own address follows at once", func(t *testing.T) {
		client, node := pair(t)
		other := Path{Remote: home.Remote, Local: home.Local.Next()}
		assert.Empty(t, deliver(t, node, 0, other, client.Seal(nil, nil)))
		assert.Equal(t, other, node.Path())
	})
}

func TestSessionDoesNotAllocate(t *testing.T) {
	client, node := pair(t)
	buf, payload := make([]byte, 0, MaxDatagram), make([]byte, 200)
	var now time.Duration
	here, there := home, away
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		now += time.Second
		sealed := client.Seal(buf, payload)
		_, challenge, _ := node.Open(now, Datagram{there, sealed})
		_, response, _ := client.Open(now, Datagram{Data: challenge})
		_, _, _ = node.Open(now, Datagram{there, response})
		_, _, replayed := node.Open(now, Datagram{there, sealed})
		sealed[5] ^= 1
		_, _, forged := node.Open(now, Datagram{there, sealed})
		if node.Path() != there || !errors.Is(replayed, ErrReplayed) || !errors.Is(forged, ErrForged) {
			t.Fatal(node.Path(), replayed, forged)
		}
		here, there = there, here
	}))
}

func BenchmarkSeal(b *testing.B) {
	_, node := pair(b)
	buf, payload := make([]byte, 0, MaxDatagram), make([]byte, 200)
	b.ReportAllocs()
	for b.Loop() {
		node.Seal(buf, payload)
	}
}

func BenchmarkSealOpen(b *testing.B) {
	client, node := pair(b)
	buf, payload := make([]byte, 0, MaxDatagram), make([]byte, 200)
	b.ReportAllocs()
	for b.Loop() {
		if _, _, err := node.Open(0, Datagram{home, client.Seal(buf, payload)}); err != nil {
			b.Fatal(err)
		}
	}
}
