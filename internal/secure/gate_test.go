package secure

import (
	"crypto/ed25519"
	"errors"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/wire"
)

func TestAdmission(t *testing.T) {
	r := newRig(t)
	want := Claims{Player: "ada", Match: "m1", ID: "t1", Expires: epoch.Add(time.Minute), Game: map[string]any{"team": "red", "rank": 3.0}}
	client, err := r.shake(home, r.handshake(must(Sign(r.keys.Signer, want))))
	require.NoError(t, err)

	first := client.Seal(nil, []byte("hi"))
	_, admitted, err := r.handle(home, flip(first, headerSize))
	assert.Equal(t, ErrForged, err)
	assert.Nil(t, admitted)

	_, admitted, err = r.handle(home, first)
	require.NoError(t, err)
	assert.Equal(t, want, admitted.Claims)
	assert.Equal(t, home, admitted.Session.Path())

	_, again, err := r.handle(home, client.Seal(nil, nil))
	assert.Equal(t, ErrUnknownConn, err)
	assert.Nil(t, again)
}

func TestCookieIsBoundToAddressAndTime(t *testing.T) {
	r := newRig(t)
	hello := r.hello(home, r.handshake(r.token()))
	kind := func(from Path, after time.Duration) byte {
		r.now = epoch.Add(after)
		reply, _, _ := r.handle(from, hello)
		require.Less(t, len(reply), minHello+echoSize)
		return reply[0]
	}
	nextPort := Path{Remote: netip.AddrPortFrom(home.Remote.Addr(), home.Remote.Port()+1)}
	assert.EqualValues(t, kindCookie, kind(away, 0))
	assert.EqualValues(t, kindCookie, kind(nextPort, 0))
	assert.EqualValues(t, kindCookie, kind(home, 2*cookiePeriod))
	assert.Zero(t, len(r.gate.answers)+len(r.gate.pending)+len(r.gate.tokens)+len(r.gate.throttle.sources))
	assert.EqualValues(t, kindAnswer, kind(home, cookiePeriod))
}

func TestRetriesAreIdempotent(t *testing.T) {
	for _, verdict := range []error{nil, errors.New("full")} {
		asked := 0
		r := newRig(t, func(c *GateConfig) { c.Admit = func(Claims) error { asked++; return verdict } })
		hello := r.hello(home, r.handshake(r.token()))
		first, _, firstErr := r.handle(home, hello)
		second, _, secondErr := r.handle(home, hello)
		assert.Equal(t, first, second)
		assert.Equal(t, firstErr, secondErr)
		assert.Equal(t, verdict != nil, errors.Is(firstErr, ErrRefused))
		assert.Equal(t, 1, asked)
	}
}

func TestRivalsForOneToken(t *testing.T) {
	r := newRig(t)
	token := r.token()
	var rivals []*Session
	for range maxRivals {
		rivals = append(rivals, must(r.shake(home, r.handshake(token))))
	}
	_, err := r.shake(home, r.handshake(token))
	assert.ErrorContains(t, err, "too many clients")

	_, admitted, _ := r.handle(home, rivals[0].Seal(nil, nil))
	require.NotNil(t, admitted)
	for _, loser := range rivals[1:] {
		reply, admitted, err := r.handle(away, loser.Seal(nil, nil))
		assert.Equal(t, ErrRefused, err)
		assert.Nil(t, admitted)
		assert.Empty(t, reply, "to an unproven address")

		reply, _, _ = r.handle(home, loser.Seal(nil, nil))
		_, _, err = open(loser, 0, Path{}, reply)
		var refusal *Refusal
		require.ErrorAs(t, err, &refusal)
		assert.Contains(t, refusal.Reason, "already been used")
	}
}

func TestSpentTokenNeverWorksAgain(t *testing.T) {
	r := newRig(t)
	token := r.token()
	r.connect(token)
	for after := time.Second; after < 2*time.Minute; after += 4 * time.Second {
		r.now = epoch.Add(after)
		want := "already been used"
		if after > time.Minute+clockLeeway {
			want = "expired"
		}
		_, err := r.shake(home, r.handshake(token))
		require.ErrorContains(t, err, want)
	}
}

func TestPendingIsBoundedAndEverythingExpires(t *testing.T) {
	r := newRig(t, func(c *GateConfig) { c.MaxPending = 2 })
	r.connect(r.token())
	for range 5 {
		_, err := r.shake(home, r.handshake("junk"))
		require.ErrorIs(t, err, ErrRefused)
	}
	assert.Len(t, r.gate.answers, 2)

	token := r.token()
	slow := must(r.shake(home, r.handshake(token)))
	must(r.shake(home, r.handshake(token)))
	_, _, err := r.handle(home, r.hello(home, r.handshake(r.token())))
	assert.Equal(t, ErrBusy, err)

	r.now = r.now.Add(pendingLife + time.Second)
	_, _, err = r.handle(home, slow.Seal(nil, nil))
	assert.Equal(t, ErrUnknownConn, err)
	r.connect(token) // an unfinished handshake did not spend it

	r.now = r.now.Add(2 * time.Minute)
	_, _, _ = r.handle(home, nil)
	assert.Zero(t, len(r.gate.answers)+len(r.gate.pending)+len(r.gate.tokens)+len(r.gate.throttle.sources))
}

func TestIDsAvoidLiveSessions(t *testing.T) {
	r := newRig(t, func(c *GateConfig) { c.InUse = func(id uint32) bool { return id%256 != 0 } })
	client, _ := r.connect(r.token())
	assert.Zero(t, client.ID()%256)
}

func TestRefusalsAreEncryptedAndPrintable(t *testing.T) {
	reason := "banned\x1b[2J\nfor\u202e now " + strings.Repeat("é", 1000)
	r := newRig(t, func(c *GateConfig) { c.Admit = func(Claims) error { return errors.New(reason) } })
	h := r.handshake(r.token())
	answer, _, _ := r.handle(home, r.hello(home, h))
	assert.NotContains(t, string(answer), "banned")

	_, err := h.Receive(answer)
	assert.Equal(t, &Refusal{"banned[2J for now " + strings.Repeat("é", 119)}, err)
	assert.Nil(t, h.Poll(time.Hour))
	assert.Len(t, wire.Printable("x"+strings.Repeat("é", 200)), 255, "no half character")
}

func TestVersionMismatchIsNamed(t *testing.T) {
	r := newRig(t)
	h := r.handshake(r.token())
	h.version = 999
	require.NoError(t, h.start())
	_, err := r.shake(home, h)
	assert.ErrorContains(t, err, "protocol version 999")
}

func TestNewGateChecksItsConfig(t *testing.T) {
	k := must(GenerateKeys())
	for want, config := range map[string]GateConfig{
		"node.key":   {TokenKeys: k.TokenKeys},
		"token.pub":  {Key: k.Node},
		`"short"`:    {Key: k.Node, TokenKeys: map[string]ed25519.PublicKey{"short": {1}}},
		"MaxPending": {Key: k.Node, TokenKeys: k.TokenKeys, MaxPending: -1},
	} {
		_, err := NewGate(config)
		assert.ErrorContains(t, err, want)
	}
}

func TestJunkDoesNotAllocate(t *testing.T) {
	r := newRig(t)
	client := must(r.shake(home, r.handshake(r.token())))
	hello := r.hello(home, r.handshake(r.token()))
	for r.gate.throttle.Allow(r.now, home.Remote.Addr()) {
		continue
	}
	for want, d := range map[error]Datagram{
		nil:            {away, hello},
		ErrMalformed:   {home, []byte("GET / HTTP/1.1")},
		ErrUnknownConn: {home, flip(client.Seal(nil, nil), 1)},
		ErrForged:      {home, flip(client.Seal(nil, nil), headerSize)},
		ErrRateLimited: {home, hello},
	} {
		var err error
		assert.Zero(t, testing.AllocsPerRun(50, func() { _, _, err = r.gate.Handle(r.now, d) }), want)
		assert.Equal(t, want, err)
	}
}

func TestThrottle(t *testing.T) {
	nat := home.Remote.Addr()
	t.Run("a full node joins from one address", func(t *testing.T) {
		th, now := NewThrottle(), epoch
		for waiting := 4096; waiting > 0; now = now.Add(retryInterval) {
			for range waiting {
				if th.Allow(now, nat) {
					waiting--
				}
			}
		}
		assert.Less(t, now.Sub(epoch), 4*time.Second)
	})
	t.Run("a flood from a whole /64 locks nobody out", func(t *testing.T) {
		th, flooder, player := NewThrottle(), netip.MustParseAddr("2001:db8::"), nat
		for ms := range 3000 {
			now := epoch.Add(time.Duration(ms) * time.Millisecond)
			for range 20 {
				flooder = flooder.Next()
				th.Allow(now, flooder)
			}
			if player = player.Next(); ms%2 == 0 {
				require.True(t, th.Allow(now, player))
			}
		}
	})
	t.Run("nor does a flood from 2,000 addresses", func(t *testing.T) {
		th, player := NewThrottle(), nat
		for ms := range 6000 {
			now := epoch.Add(time.Duration(ms) * time.Millisecond)
			for i := ms * 20; i < (ms+1)*20; i++ {
				th.Allow(now, netip.AddrFrom4([4]byte{10, 0, byte(i % 2000 >> 8), byte(i % 2000)}))
			}
			if player = player.Next(); ms > 1000 && ms%10 == 0 {
				require.True(t, th.Allow(now, player), "after %d ms", ms)
			}
		}
	})
	t.Run("many sources are bounded together", func(t *testing.T) {
		th, source, allowed := NewThrottle(), nat, 0
		for i := range 50_000 {
			source = source.Next()
			if th.Allow(epoch.Add(time.Duration(i)*100*time.Microsecond), source) {
				allowed++
			}
		}
		assert.LessOrEqual(t, allowed, overallBurst+5*overallRate)
		assert.Len(t, th.sources, maxSources)
	})
}

func BenchmarkGateHandshake(b *testing.B) {
	r := newRig(b)
	hello := r.hello(home, r.handshake(r.token()))
	for b.Loop() {
		if a, err := r.gate.shake(r.now, home, hello[1+cookieSize:]); err != nil || a.err != nil {
			b.Fatal(err, a.err)
		}
		clear(r.gate.tokens)
		clear(r.gate.pending)
	}
}

// A proxy's word for a tunnel's address must not prove that address for UDP.
func TestACookieIsForOneTunnel(t *testing.T) {
	r := newRig(t)
	hello := r.hello(Path{Remote: home.Remote, Tunnel: 1}, r.handshake(r.token()))
	reply, _, err := r.handle(home, hello)
	require.NoError(t, err)
	assert.EqualValues(t, kindCookie, reply[0])
}
