// Package secure turns a join string into an encrypted connection, and is both
// ends of it: a Handshake on the client meets a Gate on the node, and each
// comes away with a Session. docs/connections.md gives the bytes.
//
// The package has no sockets, clock or goroutines; it is handed time and bytes.
// Its invariants:
//
//   - An address that has not proven it can receive is never sent more than it
//     sent, and a stranger's unproven address costs no memory.
//   - A token admits one connection at most.
//   - A data packet is delivered once at most, and only if it is authentic.
//   - Every table is bounded, and dropping junk does not allocate.
package secure

import (
	"encoding/binary"
	"errors"
	"net/netip"

	"github.com/flynn/noise"
)

const (
	// Version names everything two ends must agree on, including the grammar
	// inside data packets. The handshake that carries it never changes, so
	// that a node can tell any client about a mismatch.
	Version = 1

	// MaxDatagram is the largest UDP payload that either end sends or accepts.
	MaxDatagram = 1200
	// Overhead is the number of bytes that Seal adds.
	Overhead = headerSize + tagSize
	// MaxPlain is the most that one call to Seal takes.
	MaxPlain = MaxDatagram - Overhead
)

// Why Session.Open or Gate.Handle dropped a datagram. They are never wrapped.
var (
	ErrMalformed   = errors.New("malformed datagram")
	ErrForged      = errors.New("datagram failed authentication")
	ErrReplayed    = errors.New("datagram is a duplicate or too old")
	ErrUnknownConn = errors.New("unknown connection id")
	ErrRateLimited = errors.New("handshakes are arriving too fast")
	ErrBusy        = errors.New("too many unfinished handshakes")
	ErrRefused     = errors.New("connection refused")
)

// Path is the pair of addresses that a datagram travels between.
type Path struct {
	Remote netip.AddrPort
	// Local is the address that the datagram arrived at, and that an answer
	// must leave from. It may be zero.
	Local netip.Addr
	// Tunnel numbers the connection of another protocol that carries the
	// datagram. It is zero for UDP.
	Tunnel uint64
}

// peer is the far end of a path. A tunnel's port may be in use for UDP as well,
// so an address alone does not tell them apart.
type peer struct {
	remote netip.AddrPort
	tunnel uint64
}

func (p Path) peer() peer { return peer{p.Remote, p.Tunnel} }

// Datagram is one UDP payload and its path.
type Datagram struct {
	Path Path
	Data []byte
}

// The first byte of a datagram.
const (
	kindHello  = 1 + iota // client: cookie, first Noise message
	kindCookie            // node: echo, cookie
	kindAnswer            // node: echo, second Noise message

	// The rest belong to a session, and start with its header.
	kindData      // either end
	kindChallenge // node: prove this address
	kindResponse  // client: the challenge's number
	kindRefusal   // node: why a finished handshake was not admitted
)

// The first byte of an answer's payload.
const (
	verdictAccepted = iota // a connection id follows
	verdictRefused         // a reason follows
)

const (
	idSize      = 4
	counterSize = 8
	headerSize  = 1 + idSize + counterSize
	tagSize     = 16
	keySize     = 32
	cookieSize  = 16
	versionSize = 2
	// echoSize is how much of the client's ephemeral key a cookie or an answer
	// repeats, so that only someone who saw the hello can reply to it.
	echoSize = 16

	minHello = 1 + cookieSize + keySize + versionSize + tagSize
)

// ConnID returns the connection id of a datagram that belongs to a session.
// The id is not yet authenticated: it is good for routing only.
func ConnID(datagram []byte) (id uint32, ok bool) {
	if len(datagram) < Overhead || datagram[0] < kindData || datagram[0] > kindRefusal {
		return 0, false
	}
	return binary.BigEndian.Uint32(datagram[1:]), true
}

// IsData reports whether a datagram is a session's data packet. A node sends
// those only to a client that it has admitted, by a path that it has proven.
func IsData(datagram []byte) bool { return len(datagram) >= Overhead && datagram[0] == kindData }

// newNoise starts a Noise_NK_25519_AESGCM_SHA256 handshake; c gives the role and keys.
func newNoise(c noise.Config) *noise.HandshakeState {
	c.Pattern = noise.HandshakeNK
	c.CipherSuite = noise.NewCipherSuite(noise.DH25519, noise.CipherAESGCM, noise.HashSHA256)
	c.Prologue = []byte("repnode")
	return must(noise.NewHandshakeState(c))
}

// must is for calls that fail only on arguments that this package never passes.
func must[T any](v T, err error) T {
	if err != nil {
		panic("secure: " + err.Error())
	}
	return v
}
