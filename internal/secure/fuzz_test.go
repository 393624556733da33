package secure

import (
	"bytes"
	"crypto/ecdh"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flynn/noise"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/fuzztest"
	"github.com/repnode/repnode/internal/wire"
)

// The doors by which FuzzHandshake's input comes in.
const (
	asJoin    = iota
	asKeyFile // a byte that picks its name, then its content
	asHello   // a mask on a real hello
	asRequest // what a hello encrypts
	asToken   // a header, a newline and claims, which the backend signs
	asAnswer  // a mask on a real answer
	asVerdict // what an answer encrypts
	asSession // a script of packets from someone who holds the keys
	asSpent   // the records of a file of spent tokens

	doors
)

var keyFiles = []string{nodeKeyFile, nodePubFile, tokenKeyFile, tokenPubFile}

// fuzzRig has fixed keys, so that the corpus's tokens and join strings stay good.
type fuzzRig struct {
	rig
	dir          string
	good         string // a token
	client, node *Session
}

func (r *fuzzRig) reset(t testing.TB) {
	r.TB, r.gate = t, must(NewGate(GateConfig{Key: r.keys.Node, TokenKeys: r.keys.TokenKeys, Match: "m1",
		Resume: func(token string) (Claims, bool) { return Claims{Player: "ada", ID: token}, token == "resume.a.b" }}))
}

func FuzzHandshake(f *testing.F) {
	secret := bytes.Repeat([]byte{7}, keySize)
	node, signer := must(ecdh.X25519().NewPrivateKey(secret)), ed25519.NewKeyFromSeed(secret)
	public := signer.Public().(ed25519.PublicKey)
	r := &fuzzRig{dir: f.TempDir(), rig: rig{now: epoch, keys: Keys{node, node.PublicKey(), signer, map[string]ed25519.PublicKey{KeyID(public): public}}}}
	r.good = must(Sign(signer, Claims{Player: "ada", Match: "m1", ID: "1", Expires: epoch.Add(time.Minute)}))
	r.reset(f)
	r.client, r.node = r.connect(r.good)
	r.seed(f)
	f.Fuzz(func(t *testing.T, door byte, data []byte) {
		r.reset(t)
		fuzztest.Bound(t, 256<<10+256*len(data), func() {
			[doors]func([]byte){
				r.fuzzJoin, r.fuzzKeyFile, r.fuzzHello, r.fuzzRequest, r.fuzzToken, r.fuzzAnswer, r.fuzzVerdict, r.fuzzSession, r.fuzzSpent,
			}[door%doors](data)
		})
	})
}

func (r *fuzzRig) seed(f *testing.F) {
	add := func(door byte, data string) { f.Add(door, []byte(data)) }
	add(asJoin, Join{"node:7777", r.keys.NodePublic, r.good}.String())
	add(asJoin, " "+Join{"[fe80::1%eth0]:1", r.keys.NodePublic, "resume.a.b"}.String()+"?ws=1\n")
	add(asJoin, joinScheme+someToken)
	saved := f.TempDir()
	require.NoError(f, r.keys.Save(saved))
	for i, name := range keyFiles {
		f.Add(byte(asKeyFile), append([]byte{byte(i)}, must(os.ReadFile(filepath.Join(saved, name)))...))
	}
	for _, size := range []int{minHello - 1, minHello, minHello + len(r.good), MaxDatagram + 1} {
		f.Add(byte(asHello), make([]byte, size))
	}
	f.Add(byte(asHello), append([]byte{kindHello ^ kindData}, make([]byte, Overhead)...))
	add(asRequest, "\x00\x01"+r.good)
	add(asRequest, "\x00\x01resume.a.b")
	add(asRequest, "\x00\x02")
	for _, claims := range []string{`"aud":"m1"`, `"aud":["m0","m1"],"nbf":1.7e9,"team":{"ids":[9007199254740993,1e999,null]}`} {
		add(asToken, fmt.Sprintf(`{"alg":"EdDSA","kid":%q}`+"\n"+`{"sub":"ada","jti":"1","exp":1800000060,%s}`, KeyID(r.keys.Signer.Public().(ed25519.PublicKey)), claims))
	}
	add(asToken, `{"alg":"none","crit":[]}`+"\nnull")
	f.Add(byte(asAnswer), make([]byte, 1+echoSize+keySize+1+idSize+tagSize))
	f.Add(byte(asAnswer), append([]byte{kindAnswer ^ kindCookie}, make([]byte, echoSize+cookieSize)...))
	add(asVerdict, "\x00abcd")
	add(asVerdict, "\x01the match is full")
	f.Add(byte(asSpent), AppendSpent(nil, r.gate.Spent()))
	var script []byte
	for kind := range byte(16) {
		script = fuzztest.Step(script, kind, append(binary.BigEndian.AppendUint64(nil, 1<<kind), "8 bytes."...))
	}
	f.Add(byte(asSession), script)
}

func (r *fuzzRig) fuzzJoin(text []byte) {
	j, err := ParseJoin(string(text))
	if err != nil {
		require.NotContains(r, err.Error(), "SECRET")
		return
	}
	require.Equal(r, j, must(ParseJoin(j.String())))
	if h, err := NewHandshake(j); err == nil {
		session, err := r.shake(home, h)
		r.judged(j.Token, session != nil, err)
	}
}

// judged checks what a client heard about a token that the fuzzer cannot have signed.
func (r *fuzzRig) judged(token string, accepted bool, err error) {
	// Base64 leaves a signature several spellings, so it is the signed part that is compared.
	signed := r.good[:strings.LastIndex(r.good, ".")+1]
	require.True(r, !accepted || strings.HasPrefix(token, signed) || token == "resume.a.b", "a forged token was accepted")
	r.printable(err)
}

func (r *fuzzRig) printable(err error) {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		require.Equal(r, wire.Printable(refusal.Reason), refusal.Reason)
	}
}

func (r *fuzzRig) fuzzKeyFile(data []byte) {
	if len(data) == 0 {
		return
	}
	path := filepath.Join(r.dir, keyFiles[int(data[0])%len(keyFiles)])
	require.NoError(r, os.WriteFile(path, data[1:], 0o600))
	defer os.Remove(path)
	switch k, err := LoadKeys(r.dir); {
	case err != nil:
		require.ErrorContains(r, err, path)
	case k.Signer != nil:
		must(Sign(k.Signer, Claims{Player: "ada", Expires: epoch}))
	case k.TokenKeys != nil:
		_, err = verify(epoch, r.good, k.TokenKeys, "m1")
		require.Equal(r, k.TokenKeys[KeyID(r.keys.Signer.Public().(ed25519.PublicKey))] != nil, err == nil)
	default:
		_, _ = NewHandshake(Join{"node:7777", k.NodePublic, r.good}) // it refuses a key of low order
	}
}

func (r *fuzzRig) fuzzHello(mask []byte) {
	hello := r.hello(home, r.handshake(r.good))
	data := xor(hello, mask)
	for _, from := range []Path{away, home} {
		reply, admitted, _ := r.handle(from, data)
		require.Nil(r, admitted)
		require.LessOrEqual(r, len(reply), len(data))
		require.Equal(r, from == home && bytes.Equal(data, hello), len(reply) > 0 && reply[0] == kindAnswer)
	}
}

// request plays a client that encrypts what it likes, and returns what the node makes of its first packet.
func (r *fuzzRig) request(plain []byte) (*Admission, error) {
	h := &Handshake{state: newNoise(noise.Config{Initiator: true, PeerStatic: r.keys.NodePublic.Bytes()})}
	h.message, _, _, _ = h.state.WriteMessage(nil, plain[:min(len(plain), MaxDatagram)])
	hello := slices.Concat([]byte{kindHello}, r.gate.cookies.issue(r.now, home.peer()), h.message)
	answer, _, err := r.handle(home, hello)
	if answer == nil {
		return nil, err
	}
	require.LessOrEqual(r, len(answer), MaxDatagram)
	session, err := h.Receive(answer)
	if session == nil {
		require.Error(r, err, "the client cannot read the node's refusal")
		return nil, err
	}
	_, admitted, err := r.handle(home, session.Seal(nil, nil))
	require.NoError(r, err)
	return admitted, nil
}

func (r *fuzzRig) fuzzRequest(plain []byte) {
	admitted, err := r.request(plain)
	r.judged(string(plain[min(versionSize, len(plain)):]), admitted != nil, err)
}

func (r *fuzzRig) fuzzToken(text []byte) {
	header, claims, _ := bytes.Cut(text, []byte("\n"))
	encode := base64.RawURLEncoding.EncodeToString
	token := encode(header) + "." + encode(claims)
	token += "." + encode(ed25519.Sign(r.keys.Signer, []byte(token)))
	admitted, err := r.request(append([]byte{0, Version}, token...))
	if r.printable(err); admitted != nil {
		require.NotEmpty(r, admitted.Claims.Player)
		require.WithinRange(r, admitted.Claims.Expires, epoch.Add(-clockLeeway), epoch.Add(MaxTokenLife+clockLeeway))
		again, _ := r.request(append([]byte{0, Version}, token...))
		require.Nil(r, again, "a token admitted two")
	}
}

func (r *fuzzRig) fuzzAnswer(mask []byte) {
	h := r.handshake(r.good)
	answer, _, _ := r.handle(home, r.hello(home, h))
	if data := xor(answer, mask); !bytes.Equal(data, answer) {
		require.Nil(r, must(h.Receive(data)))
	}
	require.NotNil(r, must(h.Receive(answer)), "a forgery spoiled the real answer")
}

func (r *fuzzRig) fuzzVerdict(plain []byte) {
	h, state := r.handshake(r.good), newNoise(noise.Config{StaticKeypair: r.gate.static})
	_, _, _, err := state.ReadMessage(nil, h.message)
	require.NoError(r, err)
	answer, _, _, err := state.WriteMessage(append([]byte{kindAnswer}, h.message[:echoSize]...), plain[:min(len(plain), MaxDatagram)])
	require.NoError(r, err)
	session, err := h.Receive(answer)
	require.Equal(r, len(plain) == 1+idSize && plain[0] == verdictAccepted, session != nil)
	r.printable(err)
	require.NotEmpty(r, h.Stalled())
}

func (r *fuzzRig) fuzzSpent(records []byte) {
	spent := ParseSpent(epoch, records)
	r.gate.Inherit(spent)
	require.Equal(r, spent, ParseSpent(epoch, AppendSpent(nil, r.gate.Spent())))
}

// fuzzSession reads a verb's bits as the kind (two), the direction, the path and damage, and data as counter and plaintext.
func (r *fuzzRig) fuzzSession(script []byte) {
	ends, now := [2]Session{*r.client, *r.node}, time.Duration(0)
	delivered := [2]map[uint64]bool{{}, {}}
	for verb, data := range fuzztest.Steps(script, 64) {
		var counter [counterSize]byte
		plain := data[copy(counter[:], data):]
		to, number, damaged := verb>>2&1, binary.BigEndian.Uint64(counter[:]), verb&16 != 0
		sealed := ends[1-to].seal(nil, kindData+verb&3, number, plain)
		if damaged {
			sealed = flip(sealed, int(number%uint64(len(sealed))))
		}
		now += challengeInterval / 2
		got, reply, err := open(&ends[to], now, []Path{home, away}[verb>>3&1], sealed)
		r.printable(err)
		require.False(r, damaged && err == nil, "a damaged packet was opened")
		require.Equal(r, home, ends[1].Path(), "the node moved to an address that did not answer")
		require.True(r, to == 0 || len(reply) <= len(sealed), "the node sent more than it got")
		if got != nil {
			require.Equal(r, plain, got)
			require.False(r, delivered[to][number], "a packet was delivered twice")
			delivered[to][number] = true
		}
	}
}
