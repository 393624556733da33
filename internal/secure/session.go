package secure

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/subtle"
	"encoding/binary"
	"time"

	"github.com/flynn/noise"

	"github.com/repnode/repnode/internal/wire"
)

const challengeInterval = 100 * time.Millisecond

// Session is one end of an established connection. One goroutine owns it at a
// time: the gate's until admission, then whichever runs the connection.
type Session struct {
	id         uint32
	client     bool
	send, recv cipher.AEAD
	sent       uint64 // the next counter; 64 bits outlast any connection
	received   window

	path  Path
	probe probe

	// Scratch. A local would escape through the AEAD interface.
	nonce [12]byte
	reply [Overhead + counterSize]byte
}

// probe is the node's question to an address that the client may have moved to.
type probe struct {
	peer   peer // zero when no question is open
	number [counterSize]byte
	due    time.Duration // the earliest time for another challenge
}

// newSession takes the keys out of Noise's cipher states, which allocate for
// each packet and assume that packets arrive in order.
func newSession(id uint32, send, recv *noise.CipherState) *Session {
	return &Session{id: id, send: newAEAD(send.UnsafeKey()), recv: newAEAD(recv.UnsafeKey())}
}

func newAEAD(key [keySize]byte) cipher.AEAD {
	return must(cipher.NewGCM(must(aes.NewCipher(key[:]))))
}

// ID returns the connection id, which is never zero.
func (s *Session) ID() uint32 { return s.id }

// Path returns the client's proven address, where the node sends what it
// seals. It is zero at the client's end.
func (s *Session) Path() Path { return s.path }

// Seal appends one datagram to dst, without allocating if dst has room. plain
// may be empty; it must not exceed MaxPlain, nor overlap what is appended.
func (s *Session) Seal(dst, plain []byte) []byte {
	if len(plain) > MaxPlain {
		panic("secure: Seal was handed more than MaxPlain bytes")
	}
	return s.sealNext(dst, kindData, plain)
}

// Open authenticates a datagram and decrypts it in place. plain is non-nil,
// though maybe empty, for data, and nil for a path check, which is no sign of
// life: a challenge can be replayed. A non-empty reply must be sent to d.Path,
// and is valid until the next call.
//
// Open does not allocate, with one exception: a client whose token was spent
// by a rival handshake gets a *Refusal, which is final.
func (s *Session) Open(now time.Duration, d Datagram) (plain, reply []byte, err error) {
	id, ok := ConnID(d.Data)
	if !ok || len(d.Data) > MaxDatagram || !s.expects(d.Data[0]) {
		return nil, nil, ErrMalformed
	}
	if id != s.id {
		return nil, nil, ErrUnknownConn
	}
	header, body := d.Data[:headerSize], d.Data[headerSize:]
	kind, number := header[0], header[1+idSize:]
	counter := binary.BigEndian.Uint64(number)
	if kind != kindChallenge && !s.received.fresh(counter) {
		return nil, nil, ErrReplayed
	}
	plain, err = s.recv.Open(body[:0], s.nonceOf(header), body, header)
	if err != nil {
		return nil, nil, ErrForged
	}
	if kind == kindChallenge {
		return nil, s.sealNext(s.reply[:0], kindResponse, number), nil
	}

	newest := s.received.add(counter)
	switch {
	case kind == kindRefusal:
		return nil, nil, &Refusal{Reason: wire.Printable(string(plain))}
	case kind == kindResponse:
		s.move(d.Path, plain)
		return nil, nil, nil
	case newest && !s.client:
		reply = s.follow(now, d.Path)
	}
	return body[:len(plain)], reply, nil
}

func (s *Session) expects(kind byte) bool {
	if s.client {
		return kind != kindResponse
	}
	return kind == kindData || kind == kindResponse
}

// follow notes where the newest data came from, and returns a challenge if
// that is a new address and one is due.
func (s *Session) follow(now time.Duration, from Path) []byte {
	p := &s.probe
	if from.peer() == s.path.peer() {
		s.path.Local = from.Local
		p.peer = peer{}
		return nil
	}
	if now < p.due {
		return nil
	}
	p.due = now + challengeInterval
	// Repeats keep their number, or a round trip longer than the interval
	// would always bring back a stale one.
	if p.peer != from.peer() {
		p.peer = from.peer()
		_, _ = rand.Read(p.number[:]) // never fails
	}
	// The number takes the counter's place, which makes a challenge as small as
	// the smallest data packet. It is random because the client holds the keys,
	// and could otherwise answer for an address that is not its own.
	return s.seal(s.reply[:0], kindChallenge, binary.BigEndian.Uint64(p.number[:]), nil)
}

// move adopts the probed address if number is the one that was sent there.
func (s *Session) move(from Path, number []byte) {
	p := &s.probe
	if p.peer.remote.IsValid() && p.peer == from.peer() && subtle.ConstantTimeCompare(number, p.number[:]) == 1 {
		s.path = from
		p.peer = peer{}
	}
}

func (s *Session) sealNext(dst []byte, kind byte, plain []byte) []byte {
	s.sent++
	return s.seal(dst, kind, s.sent-1, plain)
}

func (s *Session) seal(dst []byte, kind byte, counter uint64, plain []byte) []byte {
	dst = append(dst, kind)
	dst = binary.BigEndian.AppendUint32(dst, s.id)
	dst = binary.BigEndian.AppendUint64(dst, counter)
	header := dst[len(dst)-headerSize:]
	return s.send.Seal(dst, s.nonceOf(header), plain, header)
}

// nonceOf returns Noise's nonce for the header's counter. Challenges have a
// nonce space of their own, where a repeated nonce is the very same packet.
func (s *Session) nonceOf(header []byte) []byte {
	s.nonce[0] = 0
	if header[0] == kindChallenge {
		s.nonce[0] = 1
	}
	copy(s.nonce[4:], header[1+idSize:])
	return s.nonce[:]
}
