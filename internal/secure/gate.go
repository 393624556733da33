package secure

import (
	"crypto/ecdh"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"time"

	"github.com/flynn/noise"

	"github.com/repnode/repnode/internal/wire"
)

const (
	defaultMaxPending = 8192
	// pendingLife is how long an answer waits for the client's first data packet.
	pendingLife = 20 * time.Second
	// maxRivals stops the holder of one token from filling the pending table.
	maxRivals      = 8
	maxTokens      = 1 << 18
	expireInterval = time.Second
)

var errSpent = errors.New("the token has already been used; ask for a new one")

// GateConfig says whom a Gate lets in. Its functions run inside Handle.
type GateConfig struct {
	Key       *ecdh.PrivateKey             // the node's X25519 key
	TokenKeys map[string]ed25519.PublicKey // by kid
	Match     string                       // a token's aud must equal it

	// Admit, if set, sees each handshake that has a good token, and may refuse
	// it; the client prints the error. A client that it accepts may never finish.
	Admit func(Claims) error
	// Resume, if set, turns a token from NewResumeToken into its player's claims.
	Resume func(token string) (Claims, bool)
	// InUse, if set, reports whether a live session has this connection id.
	InUse func(id uint32) bool
	// OnSpend, if set, is given each token as it is spent, before its player is admitted.
	OnSpend func(Spent)
	// MaxPending bounds the handshakes that await their first data packet.
	// Zero means 8,192.
	MaxPending int
}

// Admission is a player who has joined.
type Admission struct {
	Session *Session
	Claims  Claims
}

// Gate is the node's end of the handshake. One goroutine owns it, off the tick
// path: a handshake costs a few hundred microseconds of public-key work.
type Gate struct {
	config   GateConfig
	static   noise.DHKey
	cookies  cookies
	throttle Throttle

	answers map[digest]answer // by Noise message, so that a retry gets the same bytes
	pending map[uint32]pending
	tokens  map[digest]tokenUse // by jti
	expired time.Time           // when the tables were last swept

	reply [MaxDatagram]byte
}

type digest = [sha256.Size]byte

type answer struct {
	datagram []byte
	err      error // ErrRefused or nil
	until    time.Time
}

type pending struct {
	Admission
	token digest
	until time.Time
}

type tokenUse struct {
	rivals int // handshakes accepted with it
	spent  bool
	until  time.Time
}

// NewGate returns a gate that has seen no token.
func NewGate(c GateConfig) (*Gate, error) {
	switch {
	case c.Key == nil || c.Key.Curve() != ecdh.X25519():
		return nil, errors.New("the node needs an X25519 private key (node.key)")
	case len(c.TokenKeys) == 0:
		return nil, errors.New("the node needs a public key to check tokens with (token.pub)")
	case c.MaxPending < 0:
		return nil, fmt.Errorf("MaxPending is %d; use 0 for the default", c.MaxPending)
	case c.MaxPending == 0:
		c.MaxPending = defaultMaxPending
	}
	for kid, key := range c.TokenKeys {
		if len(key) != ed25519.PublicKeySize {
			return nil, fmt.Errorf("token key %q is not an Ed25519 public key", kid)
		}
	}
	c.TokenKeys = maps.Clone(c.TokenKeys)
	return &Gate{
		config:   c,
		static:   noise.DHKey{Private: c.Key.Bytes(), Public: c.Key.PublicKey().Bytes()},
		cookies:  newCookies(),
		throttle: NewThrottle(),
		answers:  map[digest]answer{},
		pending:  map[uint32]pending{},
		tokens:   map[digest]tokenUse{},
	}, nil
}

// Handle takes every datagram that belongs to no live session. A non-empty
// reply must be sent to d.Path, even beside an error, and is valid until the
// next call. The first authentic data packet of a finished handshake spends the
// token and yields the Admission; its payload is discarded. err says why a
// datagram was dropped or refused.
func (g *Gate) Handle(now time.Time, d Datagram) (reply []byte, admitted *Admission, err error) {
	g.expire(now)
	if id, ok := ConnID(d.Data); ok {
		return g.finish(id, d)
	}
	if len(d.Data) < minHello || len(d.Data) > MaxDatagram || d.Data[0] != kindHello {
		return nil, nil, ErrMalformed
	}
	reply, err = g.hello(now, d)
	return reply, nil, err
}

// SetBehind says whether many datagrams are waiting for Handle. While they are,
// only sources that have been quiet get a handshake. The allowances are rates, which a
// busy machine or a slow Admit may not reach, and then one source could keep the queue full.
func (g *Gate) SetBehind(behind bool) { g.throttle.behind = behind }

// hello puts the cheap checks before the costly ones.
func (g *Gate) hello(now time.Time, d Datagram) ([]byte, error) {
	cookie, message := d.Data[1:1+cookieSize], d.Data[1+cookieSize:]
	if !g.cookies.valid(now, d.Path.peer(), cookie) {
		reply := append(g.reply[:0], kindCookie)
		reply = append(reply, message[:echoSize]...)
		return append(reply, g.cookies.issue(now, d.Path.peer())...), nil
	}

	key := sha256.Sum256(message)
	a, retry := g.answers[key]
	if !retry {
		if len(g.pending) >= g.config.MaxPending {
			return nil, ErrBusy
		}
		if !g.throttle.Allow(now, d.Path.Remote.Addr()) {
			return nil, ErrRateLimited
		}
		var err error
		if a, err = g.shake(now, d.Path, message); err != nil {
			return nil, err
		}
		// The throttle bounds acceptances, which need a good token. Refusals need
		// none and are safe to work out again, so they only get spare room.
		if a.err == nil || len(g.answers) < g.config.MaxPending {
			g.answers[key] = a
		}
	}
	return append(g.reply[:0], a.datagram...), a.err
}

// shake runs the node's half of Noise, and leaves an accepted client pending.
func (g *Gate) shake(now time.Time, from Path, message []byte) (answer, error) {
	state := newNoise(noise.Config{StaticKeypair: g.static})
	request, _, _, err := state.ReadMessage(nil, message)
	if err != nil {
		return answer{}, ErrForged
	}

	a := answer{until: now.Add(pendingLife)}
	var id uint32
	var verdict []byte
	claims, refusal := g.judge(now, request)
	if refusal == nil {
		id = g.freeID()
		verdict = binary.BigEndian.AppendUint32([]byte{verdictAccepted}, id)
	} else {
		a.err = ErrRefused
		verdict = append([]byte{verdictRefused}, wire.Printable(refusal.Error())...)
	}
	datagram, recv, send, err := state.WriteMessage(append([]byte{kindAnswer}, message[:echoSize]...), verdict)
	if err != nil {
		return answer{}, ErrForged
	}
	a.datagram = datagram

	if refusal == nil {
		session := newSession(id, send, recv)
		session.path = from
		token := tokenKey(claims)
		g.pending[id] = pending{Admission{session, claims}, token, a.until}
		g.tokens[token] = tokenUse{rivals: g.tokens[token].rivals + 1, until: a.until}
	}
	return a, nil
}

// judge returns the claims of a request, or the reason to give its sender.
func (g *Gate) judge(now time.Time, request []byte) (Claims, error) {
	if v := binary.BigEndian.Uint16(request); v != Version {
		return Claims{}, fmt.Errorf("the client speaks protocol version %d and the node version %d; update the older one", v, Version)
	}
	claims, err := g.read(now, string(request[versionSize:]))
	if err != nil {
		return Claims{}, err
	}
	switch use, known := g.tokens[tokenKey(claims)]; {
	case use.spent:
		err = errSpent
	case use.rivals >= maxRivals:
		err = errors.New("too many clients are joining with this token; each needs its own")
	case !known && len(g.tokens) >= maxTokens:
		err = fmt.Errorf("the node already remembers %d unexpired tokens; try again later", maxTokens)
	case g.config.Admit != nil && claims.ResumedWith == "":
		err = g.config.Admit(claims)
	}
	return claims, err
}

// finish takes a pending client's data packet. Anyone can replay a hello, but
// only its author can seal this, which is why it is what spends the token.
func (g *Gate) finish(id uint32, d Datagram) ([]byte, *Admission, error) {
	p, ok := g.pending[id]
	if !ok || d.Data[0] != kindData {
		return nil, nil, ErrUnknownConn
	}
	// The session's clock is its next owner's, not ours. A challenge from here
	// could put off later ones, so a client that has moved waits one packet.
	_, _, err := p.Session.Open(0, d)
	p.Session.probe = probe{}
	if err != nil {
		return nil, nil, err
	}

	if g.tokens[p.token].spent {
		if d.Path.peer() != p.Session.path.peer() {
			return nil, nil, ErrRefused // an unproven address gets nothing this long
		}
		return p.Session.sealNext(g.reply[:0], kindRefusal, []byte(errSpent.Error())), nil, ErrRefused
	}
	// The record outlives the token, and any rival accepted in its last moment.
	g.tokens[p.token] = tokenUse{spent: true, until: p.Claims.Expires.Add(clockLeeway + pendingLife)}
	if g.config.OnSpend != nil {
		g.config.OnSpend(Spent{map[digest]tokenUse{p.token: g.tokens[p.token]}})
	}
	delete(g.pending, id)
	return nil, &Admission{p.Session, p.Claims}, nil
}

// freeID needs no secrecy: ids travel in the clear and authorise nothing.
func (g *Gate) freeID() uint32 {
	for {
		id := rand.Uint32()
		if _, taken := g.pending[id]; id != 0 && !taken && (g.config.InUse == nil || !g.config.InUse(id)) {
			return id
		}
	}
}

func (g *Gate) expire(now time.Time) {
	if now.Sub(g.expired).Abs() < expireInterval {
		return
	}
	g.expired = now
	maps.DeleteFunc(g.answers, func(_ digest, a answer) bool { return now.After(a.until) })
	maps.DeleteFunc(g.pending, func(_ uint32, p pending) bool { return now.After(p.until) })
	maps.DeleteFunc(g.tokens, func(_ digest, u tokenUse) bool { return now.After(u.until) })
	g.throttle.Expire(now)
}

// tokenKey has a fixed size, however long the backend's ids are.
func tokenKey(c Claims) digest { return sha256.Sum256([]byte(c.ID)) }
