package node_test

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/perf"
)

// Package soak has the floods on real sockets.

func TestOnlySoMuchOfAClientIsReadInATick(t *testing.T) {
	const mostInOneGo = 1024
	g := newGame(t)
	notes, scores := accept[Note](g, node.Unreliable), accept[Score](g, node.Reliable)
	ada, bob := g.join("ada", perfect), g.join("bob", perfect)
	burst := func() {
		for range mostInOneGo {
			g.ok(send(ada, Note{Data: noise(1, 1000)}))
		}
		g.ok(send(ada, Score{}))
		ada.Flush()
	}
	burst()
	g.ticks(4, func(int) {})
	require.Zero(t, g.count(perf.OverQuota))
	require.Len(t, scores.got, 1)

	for range 5 {
		burst()
	}
	g.ok(send(bob, Note{N: 7}))
	g.until("all that is reliable arrives", func() bool { return len(scores.got) == 6 })
	require.Greater(t, g.count(perf.OverQuota), 3*mostInOneGo)
	require.Contains(t, numbers(notes.got), int32(7))
	require.Empty(t, g.left)
}

func TestAClientsUnreliableMessagesDoNotStarveItsReliableOnes(t *testing.T) {
	g := newGame(t)
	_, scores := accept[Note](g, node.Unreliable), accept[Score](g, node.Reliable)
	ada := g.join("ada", perfect)
	g.ok(send(ada, Score{}))
	g.ticks(10, func(int) {
		for range 100 {
			g.ok(send(ada, Note{}))
		}
	})
	require.Len(t, scores.got, 1)
}

func TestAHandshakerThatIsBehindTurnsBusySourcesAway(t *testing.T) {
	t.Parallel()
	const flood = 1500
	entered, resume := make(chan struct{}), make(chan struct{})
	s := newServer(t, node.Config{Admit: func(node.Claims) error {
		entered <- struct{}{}
		<-resume
		return nil
	}})
	prove := func(name, from string) (*node.Tunnel, []byte) {
		join, err := secure.ParseJoin(s.invite(name))
		require.NoError(t, err)
		h, err := secure.NewHandshake(join)
		require.NoError(t, err)
		replies := make(chan []byte, 2)
		tunnel, err := s.OpenTunnel(netip.MustParseAddrPort(from), func(reply []byte) int {
			replies <- slices.Clone(reply)
			return 0
		})
		require.NoError(t, err)
		tunnel.Deliver(h.Poll(0))
		require.NoError(t, second(h.Receive(<-replies)))
		return tunnel, h.Poll(0)
	}
	busy, hello := prove("mallory", "192.0.2.1:1")
	quiet, adas := prove("ada", "192.0.2.2:1")
	pour := func() {
		for range flood {
			busy.Deliver(hello[:len(hello)-1])
		}
	}

	busy.Deliver(hello)
	<-entered
	pour()
	quiet.Deliver(adas)
	pour()
	resume <- struct{}{}
	<-entered
	defer close(resume)
	require.Less(t, s.Stats().Counters[perf.Forged], uint64(flood/3), "handshakes that ada had to wait for")
}
