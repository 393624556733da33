package secure

import (
	"bytes"
	"crypto/ecdh"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/flynn/noise"

	"github.com/repnode/repnode/internal/wire"
)

const retryInterval = 200 * time.Millisecond

// Handshake is the client's end of joining: send what Poll returns, and hand
// Receive what arrives, until it gives a Session or a Refusal. It never gives
// up; the caller owns the time-out. One goroutine owns it.
type Handshake struct {
	join      Join
	version   uint16
	ephemeral [keySize]byte
	state     *noise.HandshakeState // nil once the node has answered
	message   []byte                // the first Noise message, the same in every try
	cookie    [cookieSize]byte      // zero until the node sends one

	waiting bool // for due, after a try
	due     time.Duration
	refusal error
}

// NewHandshake prepares to join; nothing is sent until Poll.
func NewHandshake(j Join) (*Handshake, error) {
	switch {
	case j.NodeKey == nil || j.NodeKey.Curve() != ecdh.X25519():
		return nil, errors.New("joining needs the node's X25519 public key")
	case len(j.Token) > MaxToken:
		return nil, tokenTooLong(len(j.Token))
	}
	h := &Handshake{join: j, version: Version}
	_, _ = rand.Read(h.ephemeral[:]) // never fails
	if err := h.start(); err != nil {
		return nil, fmt.Errorf("the node's public key is unusable: %w", err)
	}
	return h, nil
}

// start writes the first Noise message, and gives the same one each time.
func (h *Handshake) start() (err error) {
	h.state = newNoise(noise.Config{
		Initiator:  true,
		PeerStatic: h.join.NodeKey.Bytes(),
		Random:     bytes.NewReader(h.ephemeral[:]),
	})
	request := append(binary.BigEndian.AppendUint16(nil, h.version), h.join.Token...)
	h.message, _, _, err = h.state.WriteMessage(nil, request)
	return err
}

// Poll returns the datagram to send now, or nil. It is the caller's to keep.
func (h *Handshake) Poll(now time.Duration) []byte {
	if h.state == nil || h.waiting && now < h.due {
		return nil
	}
	h.waiting, h.due = true, now+retryInterval
	return slices.Concat([]byte{kindHello}, h.cookie[:], h.message)
}

// Receive takes a datagram from the node. It returns the Session once, or a
// *Refusal, which is final; nil, nil means keep going. The node counts the
// player as joined when the Session's first packet reaches it.
func (h *Handshake) Receive(data []byte) (*Session, error) {
	if h.state == nil {
		return nil, h.refusal
	}
	if len(data) <= 1+echoSize || len(data) > MaxDatagram || !bytes.Equal(data[1:1+echoSize], h.message[:echoSize]) {
		return nil, nil
	}
	switch kind, body := data[0], data[1+echoSize:]; {
	case kind == kindCookie && len(body) == cookieSize && !bytes.Equal(body, h.cookie[:]):
		copy(h.cookie[:], body)
		h.waiting = false
	case kind == kindAnswer && len(body) > keySize+tagSize:
		return h.conclude(body)
	}
	return nil, nil
}

func (h *Handshake) conclude(message []byte) (*Session, error) {
	verdict, send, recv, err := h.state.ReadMessage(nil, message)
	if err != nil {
		// flynn/noise does not roll its state back after a low-order key, so
		// one forgery would spoil the real answer.
		return nil, h.start()
	}
	h.state = nil
	clear(h.ephemeral[:])

	switch kind, body := verdict[0], verdict[1:]; {
	case kind == verdictAccepted && len(body) == idSize:
		session := newSession(binary.BigEndian.Uint32(body), send, recv)
		session.client = true
		return session, nil
	case kind == verdictRefused:
		h.refusal = &Refusal{Reason: wire.Printable(string(body))}
	default:
		h.refusal = &Refusal{Reason: "its answer is not one that this client knows"}
	}
	return nil, h.refusal
}

// Stalled says how far the handshake got and the likely cause, for a time-out
// message.
func (h *Handshake) Stalled() string {
	switch {
	case h.refusal != nil:
		return h.refusal.Error()
	case h.state == nil:
		return fmt.Sprintf("%s finished the handshake and then went silent", h.join.Addr)
	case h.cookie != [cookieSize]byte{}:
		return fmt.Sprintf("%s answered but did not finish the handshake: the key in the join string is probably not this node's, or the node is overloaded", h.join.Addr)
	}
	return fmt.Sprintf("no answer from %s: check the address, that the node is running, and that no firewall blocks its UDP port", h.join.Addr)
}
