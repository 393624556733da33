package secure

import (
	"bytes"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	epoch = time.Unix(1_800_000_000, 0)
	home  = Path{Remote: netip.MustParseAddrPort("192.0.2.1:4000"), Local: netip.MustParseAddr("203.0.113.1")}
	away  = Path{Remote: netip.MustParseAddrPort("198.51.100.1:5000"), Local: home.Local}
)

// rig is a gate, its keys and its clock.
type rig struct {
	testing.TB
	keys Keys
	gate *Gate
	now  time.Time
}

func newRig(t testing.TB, options ...func(*GateConfig)) *rig {
	keys := must(GenerateKeys())
	config := GateConfig{Key: keys.Node, TokenKeys: keys.TokenKeys, Match: "m1"}
	for _, option := range options {
		option(&config)
	}
	return &rig{t, keys, must(NewGate(config)), epoch}
}

func (r *rig) token() string {
	return must(Sign(r.keys.Signer, Claims{Player: "ada", Match: "m1", Expires: r.now.Add(time.Minute)}))
}

func (r *rig) handshake(token string) *Handshake {
	return must(NewHandshake(Join{"node:7777", r.keys.NodePublic, token}))
}

func (r *rig) handle(from Path, data []byte) ([]byte, *Admission, error) {
	reply, admitted, err := r.gate.Handle(r.now, Datagram{from, bytes.Clone(data)})
	return bytes.Clone(reply), admitted, err
}

// hello fetches a cookie for h and returns the hello that carries it.
func (r *rig) hello(from Path, h *Handshake) []byte {
	cookie, _, err := r.handle(from, h.Poll(0))
	require.NoError(r, err)
	_, err = h.Receive(cookie)
	require.NoError(r, err)
	return h.Poll(0)
}

// shake runs h to its end on a perfect link.
func (r *rig) shake(from Path, h *Handshake) (*Session, error) {
	answer, _, _ := r.handle(from, r.hello(from, h))
	return h.Receive(answer)
}

func (r *rig) connect(token string) (client, node *Session) {
	client, err := r.shake(home, r.handshake(token))
	require.NoError(r, err)
	_, admitted, err := r.handle(home, client.Seal(nil, nil))
	require.NoError(r, err)
	return client, admitted.Session
}

func pair(t testing.TB) (client, node *Session) {
	r := newRig(t)
	return r.connect(r.token())
}

// open leaves data as it was.
func open(s *Session, now time.Duration, from Path, data []byte) (plain, reply []byte, err error) {
	plain, reply, err = s.Open(now, Datagram{from, bytes.Clone(data)})
	return plain, bytes.Clone(reply), err
}

func flip(data []byte, i int) []byte {
	data = bytes.Clone(data)
	data[i] ^= 1
	return data
}

// xor lets a fuzzer damage a real datagram, which it could never guess. The
// result is as long as mask.
func xor(genuine, mask []byte) []byte {
	data := bytes.Clone(mask)
	for i := range min(len(genuine), len(mask)) {
		data[i] ^= genuine[i]
	}
	return data
}
