package sim

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/netip"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/secure"
)

// handshake is the vector of docs/connections.md. Its keys are made for it, and guard nothing.
type handshake struct {
	Join      string `json:"join"`
	Ephemeral []byte `json:"ephemeral"` // the client's private key

	Hello       []byte `json:"hello"`
	Cookie      []byte `json:"cookie"`
	SecondHello []byte `json:"secondHello"`
	Answer      []byte `json:"answer"`

	ToNode    []sealed `json:"toNode"`
	ToClient  []sealed `json:"toClient"`
	Challenge []byte   `json:"challenge"`
	Response  []byte   `json:"response"`
}

type sealed struct {
	Packet   []byte `json:"packet"`
	Datagram []byte `json:"datagram"`
}

// start begins a handshake with the vector's ephemeral key in place of a random one.
func (v *handshake) start(t *testing.T) *secure.Handshake {
	join, err := secure.ParseJoin(v.Join)
	require.NoError(t, err)
	defer func(system io.Reader) { rand.Reader = system }(rand.Reader)
	rand.Reader = bytes.NewReader(v.Ephemeral)
	h, err := secure.NewHandshake(join)
	require.NoError(t, err)
	return h
}

func writeHandshake(t *testing.T, path string) {
	gate, join := newGate(t)
	v := &handshake{Join: join.String(), Ephemeral: make([]byte, 32)}
	_, _ = rand.Read(v.Ephemeral) // never fails
	h := v.start(t)
	ask := func(hello []byte) ([]byte, *secure.Session) {
		reply, _, err := gate.Handle(time.Now(), secure.Datagram{Path: somewhere, Data: slices.Clone(hello)})
		require.NoError(t, err)
		session, err := h.Receive(slices.Clone(reply))
		require.NoError(t, err)
		return slices.Clone(reply), session
	}
	var mine *secure.Session
	v.Hello = h.Poll(0)
	v.Cookie, _ = ask(v.Hello)
	v.SecondHello = h.Poll(0)
	v.Answer, mine = ask(v.SecondHello)

	for _, packet := range [][]byte{{}, []byte("from a new address")} {
		v.ToNode = append(v.ToNode, sealed{packet, mine.Seal(nil, packet)})
	}
	_, admitted, err := gate.Handle(time.Now(), secure.Datagram{Path: somewhere, Data: slices.Clone(v.ToNode[0].Datagram)})
	require.NoError(t, err)
	for _, packet := range [][]byte{[]byte("first"), []byte("second")} {
		v.ToClient = append(v.ToClient, sealed{packet, admitted.Session.Seal(nil, packet)})
	}
	elsewhere := secure.Path{Remote: netip.MustParseAddrPort("127.0.0.2:2")}
	_, challenge, err := admitted.Session.Open(time.Second, secure.Datagram{Path: elsewhere, Data: slices.Clone(v.ToNode[1].Datagram)})
	require.NoError(t, err)
	v.Challenge = slices.Clone(challenge)
	_, v.Response, err = mine.Open(0, secure.Datagram{Data: challenge})
	require.NoError(t, err)

	file, err := json.MarshalIndent(v, "", "  ")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, append(file, '\n'), 0o644))
}

func checkHandshake(t *testing.T, path string) {
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	var v handshake
	require.NoError(t, json.Unmarshal(file, &v))
	h := v.start(t)
	require.Equal(t, v.Hello, h.Poll(0))
	_, err = h.Receive(v.Cookie)
	require.NoError(t, err)
	require.Equal(t, v.SecondHello, h.Poll(0))
	session, err := h.Receive(v.Answer)
	require.NoError(t, err)
	for _, s := range v.ToNode {
		require.Equal(t, s.Datagram, session.Seal(nil, s.Packet))
	}
	for _, s := range v.ToClient {
		packet, _, err := session.Open(0, secure.Datagram{Data: s.Datagram})
		require.NoError(t, err)
		require.Equal(t, s.Packet, packet)
	}
	_, response, err := session.Open(0, secure.Datagram{Data: v.Challenge})
	require.NoError(t, err)
	require.NotEmpty(t, response)
	require.Equal(t, v.Response, response)
}
