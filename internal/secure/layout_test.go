package secure

import (
	"crypto/aes"
	"crypto/cipher"
	"slices"
	"testing"

	"github.com/flynn/noise"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A client that uses only the numbers in docs/connections.md. If this test has
// to change, so do that page and every other client.
func TestDocumentedLayout(t *testing.T) {
	r := newRig(t)
	state := must(noise.NewHandshakeState(noise.Config{
		CipherSuite: noise.NewCipherSuite(noise.DH25519, noise.CipherAESGCM, noise.HashSHA256),
		Pattern:     noise.HandshakeNK,
		Initiator:   true,
		Prologue:    []byte("repnode"),
		PeerStatic:  r.keys.NodePublic.Bytes(),
	}))
	message, _, _, err := state.WriteMessage(nil, append([]byte{0, 1}, r.token()...))
	require.NoError(t, err)

	cookie, _, _ := r.handle(home, slices.Concat([]byte{1}, make([]byte, 16), message))
	require.Len(t, cookie, 33)
	require.Equal(t, append([]byte{2}, message[:16]...), cookie[:17])
	answer, _, _ := r.handle(home, slices.Concat([]byte{1}, cookie[17:], message))
	require.Equal(t, append([]byte{3}, message[:16]...), answer[:17])
	verdict, send, recv, err := state.ReadMessage(nil, answer[17:])
	require.NoError(t, err)
	require.Zero(t, verdict[0])

	seal := func(kind byte, plain []byte) []byte {
		header := slices.Concat([]byte{kind}, verdict[1:], []byte{0, 0, 0, 0, 0, 0, 0, byte(send.Nonce())})
		return must(send.Encrypt(slices.Clone(header), header, plain))
	}
	_, admitted, err := r.handle(home, seal(4, nil))
	require.NoError(t, err)
	node := admitted.Session
	data := node.Seal(nil, []byte("hi"))
	assert.Equal(t, "hi", string(must(recv.Decrypt(nil, data[:13], data[13:]))))

	_, challenge, err := open(node, 0, away, seal(4, nil))
	require.NoError(t, err)
	require.EqualValues(t, 5, challenge[0])
	key, number := recv.UnsafeKey(), challenge[5:13]
	gcm := must(cipher.NewGCM(must(aes.NewCipher(key[:]))))
	assert.Empty(t, must(gcm.Open(nil, append([]byte{1, 0, 0, 0}, number...), challenge[13:], challenge[:13])))
	_, _, err = open(node, 0, away, seal(6, number))
	require.NoError(t, err)
	assert.Equal(t, away, node.Path())
}
