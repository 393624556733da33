package secure

import (
	"bytes"
	"crypto/ecdh"
	"flag"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var firstSeed = flag.Uint64("seed", 1, "the first seed of TestJoinAndMoveOnABadLink")

func TestPollPacesRetries(t *testing.T) {
	r := newRig(t)
	h := r.handshake(r.token())
	first := h.Poll(0)
	assert.Nil(t, h.Poll(retryInterval-1))
	assert.Equal(t, first, h.Poll(retryInterval))

	cookie, _, _ := r.handle(home, first)
	must(h.Receive(cookie))
	assert.NotNil(t, h.Poll(retryInterval), "progress")
	must(h.Receive(cookie))
	assert.Nil(t, h.Poll(retryInterval), "a duplicate is no progress")
}

func TestForgedAnswersDoNotSpoilTheRealOne(t *testing.T) {
	r := newRig(t)
	h := r.handshake(r.token())
	answer, _, _ := r.handle(home, r.hello(home, h))
	lowOrder := bytes.Clone(answer)
	clear(lowOrder[1+echoSize:][:keySize])
	for _, forged := range [][]byte{nil, flip(answer, 1), flip(answer, 20), flip(answer, len(answer)-1), answer[:40], lowOrder} {
		require.Nil(t, must(h.Receive(forged)))
	}
	assert.NotNil(t, must(h.Receive(answer)))
	assert.Nil(t, must(h.Receive(answer)), "a second Session would reuse nonces")
}

func TestStalledNamesTheLikelyCause(t *testing.T) {
	r := newRig(t)
	h := newRig(t).handshake(r.token())
	assert.Contains(t, h.Stalled(), "no answer from node:7777")
	reply, _, err := r.handle(home, r.hello(home, h))
	assert.Empty(t, reply)
	assert.Equal(t, ErrForged, err)
	assert.Contains(t, h.Stalled(), "not this node's")
}

func TestNewHandshakeChecksTheJoin(t *testing.T) {
	r := newRig(t)
	for want, j := range map[string]Join{
		"public key":    {},
		"unusable":      {NodeKey: must(ecdh.X25519().NewPublicKey(make([]byte, keySize)))},
		"limit is 1024": {NodeKey: r.keys.NodePublic, Token: strings.Repeat("x", MaxToken+1)},
	} {
		_, err := NewHandshake(j)
		assert.ErrorContains(t, err, want)
	}
	assert.LessOrEqual(t, len(r.handshake(strings.Repeat("x", MaxToken)).Poll(0)), MaxDatagram)
}

// badLink loses half of what it is given, duplicates a third of the rest, and
// delays each copy by 1 to 1.5 seconds, which reorders them.
type badLink struct {
	rng    *rand.Rand
	flying map[time.Duration][]Datagram
}

const step = 50 * time.Millisecond

func (l badLink) send(now time.Duration, path Path, data []byte) {
	if len(data) == 0 {
		return
	}
	for range []int{0, 0, 0, 1, 1, 2}[l.rng.IntN(6)] {
		at := now + time.Second + time.Duration(l.rng.IntN(11))*step
		l.flying[at] = append(l.flying[at], Datagram{path, bytes.Clone(data)})
	}
}

func TestJoinAndMoveOnABadLink(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+60; seed++ {
		rng := rand.New(rand.NewPCG(seed, 0))
		up, down := badLink{rng, map[time.Duration][]Datagram{}}, badLink{rng, map[time.Duration][]Datagram{}}
		r := newRig(t)
		h := r.handshake(r.token())
		var client, node *Session
		moveAt := time.Duration(rng.IntN(200)) * step // at any stage of joining, or after it
		delivered, heard := map[string]bool{}, false

		for now, path := time.Duration(0), home; !heard; now += step {
			require.Less(t, now, 30*time.Second, "stalled; replay with -seed %d", seed)
			r.now = epoch.Add(now)
			if now == moveAt {
				path = away
			}
			up.send(now, path, h.Poll(now))
			if client != nil {
				up.send(now, path, client.Seal(nil, []byte(now.String())))
			}
			if node != nil {
				down.send(now, node.Path(), node.Seal(nil, nil))
			}

			for _, d := range up.flying[now] {
				if _, ok := ConnID(d.Data); ok && node != nil {
					plain, reply, _ := node.Open(now, d)
					require.False(t, delivered[string(plain)], "delivered twice; replay with -seed %d", seed)
					delivered[string(plain)] = plain != nil
					down.send(now, d.Path, reply)
					continue
				}
				reply, admitted, err := r.gate.Handle(r.now, d)
				require.NoError(t, err, "replay with -seed %d", seed)
				down.send(now, d.Path, reply)
				if admitted != nil {
					node = admitted.Session
				}
			}
			for _, d := range down.flying[now] {
				switch {
				case d.Path != path:
				case client == nil:
					client = must(h.Receive(d.Data))
				default:
					plain, reply, _ := client.Open(now, Datagram{Data: d.Data})
					up.send(now, path, reply)
					heard = heard || plain != nil && path == away
				}
			}
		}
	}
}
