//go:build e2e && linux

package soak

import (
	crand "crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flynn/noise"
	"github.com/stretchr/testify/assert"

	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/netio"
	"github.com/repnode/repnode/perf"
)

// Floods from those who have no token. The layouts are those of docs/connections.md.
const (
	helloType, cookieType, dataType = 1, 2, 4
	cookieSize                      = 16
	leastHello                      = 67
)

var static = func() []byte {
	b := make([]byte, mebibyte)
	must(crand.Read(b))
	return b
}()

func junk(size int) []byte { return static[rand.IntN(len(static)-size):][:size:size] }

// from returns the path to the node from one of 65,536 addresses that no player has.
func (h *host) from(source int) netio.Path {
	return netio.Path{Remote: h.addr, Local: netip.AddrFrom4([4]byte{127, 1, byte(source >> 8), byte(source)})}
}

func ignore(netio.Datagram) {}

func TestFloodOfJunk(t *testing.T) {
	c := newBystanders(t)
	r := c.withstand(flood{socket: listen(t, ignore), next: func(i int) netio.Datagram {
		return netio.Datagram{Path: c.from(i / burst), Data: junk(i / burst % 1400)}
	}})
	assert.Positive(t, r.Counters[perf.Malformed])
	assert.Positive(t, r.Counters[perf.UnknownConnection])
}

func TestFloodOfHellosFromForgedAddresses(t *testing.T) {
	c := newBystanders(t)
	var replies, largest atomic.Int64
	socket := listen(t, func(d netio.Datagram) {
		replies.Add(1)
		largest.Store(max(largest.Load(), int64(len(d.Data))))
	})
	c.withstand(flood{socket: socket, next: func(i int) netio.Datagram {
		return netio.Datagram{Path: c.from(i / burst), Data: append([]byte{helloType}, junk(leastHello-1)...)}
	}})
	t.Logf("%d replies, of at most %d B", replies.Load(), largest.Load())
	assert.Positive(t, replies.Load())
	assert.LessOrEqual(t, largest.Load(), int64(leastHello))
}

// jar keeps the cookie of each address, so that a flood can prove them.
type jar struct{ cookies sync.Map }

func (j *jar) receive(d netio.Datagram) {
	if d.Data[0] == cookieType {
		j.cookies.Store(d.Path.Local, slices.Clone(d.Data[len(d.Data)-cookieSize:]))
	}
}

// prove returns a copy of a hello with the path's cookie, if that has come.
func (j *jar) prove(path netio.Path, hello []byte) netio.Datagram {
	hello = slices.Clone(hello)
	if cookie, ok := j.cookies.Load(path.Local); ok {
		copy(hello[1:], cookie.([]byte))
	}
	return netio.Datagram{Path: path, Data: hello}
}

// oneKey is X25519 for a flood, which makes every hello with the same key and so at no cost.
type oneKey struct {
	noise.DHFunc
	key    noise.DHKey
	secret []byte
}

func (k oneKey) GenerateKeypair(io.Reader) (noise.DHKey, error) { return k.key, nil }
func (k oneKey) DH(_, _ []byte) ([]byte, error)                 { return k.secret, nil }

// dearHellos returns hellos that cost the node all of Noise, and a signature that turns out to be wrong.
// There are more than it remembers refusals of.
func (h *host) dearHellos() [][]byte {
	join, key := must(secure.ParseJoin(h.invite("mallory", nil))), must(noise.DH25519.GenerateKeypair(nil))
	suite := noise.NewCipherSuite(oneKey{noise.DH25519, key, must(noise.DH25519.DH(key.Private, join.NodeKey.Bytes()))}, noise.CipherAESGCM, noise.HashSHA256)
	hellos, signature := make([][]byte, 1<<14), strings.LastIndexByte(join.Token, '.')+1
	for i := range hellos {
		state := must(noise.NewHandshakeState(noise.Config{
			CipherSuite: suite, Pattern: noise.HandshakeNK, Initiator: true, Prologue: []byte("repnode"), PeerStatic: join.NodeKey.Bytes(),
		}))
		request := fmt.Appendf(binary.BigEndian.AppendUint16(nil, secure.Version), "%s%08d%s", join.Token[:signature], i, join.Token[signature+8:])
		var err error
		hellos[i], _, _, err = state.WriteMessage(append([]byte{helloType}, make([]byte, cookieSize)...), request)
		check(err)
	}
	return hellos
}

func TestFloodOfHandshakes(t *testing.T) {
	for name, sources := range map[string]int{"one address": 1, "256 addresses": 256, "4096 addresses": 4096} {
		t.Run(name, func(t *testing.T) {
			c := newBystanders(t)
			hellos, j := c.dearHellos(), new(jar)
			socket := listen(t, j.receive)
			sender := socket.NewSender()
			c.until("each address has its cookie", func() bool {
				var asks []netio.Datagram
				for i := 0; i < sources && len(asks) < 512; i++ {
					if _, has := j.cookies.Load(c.from(i).Local); !has {
						asks = append(asks, netio.Datagram{Path: c.from(i), Data: hellos[0]})
					}
				}
				sender.Send(asks)
				return len(asks) == 0
			})
			r := c.withstand(flood{socket: socket, crowdsOutJoins: sources > 256, next: func(i int) netio.Datagram {
				return j.prove(c.from(i/burst%sources), hellos[i%len(hellos)])
			}})
			assert.Positive(t, r.Counters[perf.Refused])
		})
	}
}

// An eavesdropper sends the players' own hellos and packets again, and forgeries with their connection ids.
func TestFloodOfReplaysAndForgeries(t *testing.T) {
	c := newBystanders(t)
	var recorded [][]byte
	for _, p := range c.players {
		recorded = append(recorded, p.line.Load().recording()...)
	}
	var j jar
	var toEavesdropper atomic.Int64
	socket := listen(t, func(d netio.Datagram) {
		if j.receive(d); d.Data[0] >= dataType {
			toEavesdropper.Add(1)
		}
	})
	r := c.withstand(flood{socket: socket, next: func(i int) netio.Datagram {
		datagram := recorded[i/(2*burst)%len(recorded)]
		switch {
		case datagram[0] == helloType:
			return j.prove(c.from(0), datagram)
		case i/burst%2 == 1: // as long as can be, with a counter that the window lets through
			datagram = append(binary.BigEndian.AppendUint64(slices.Clone(datagram[:5]), 1<<40), junk(secure.MaxDatagram-13)...)
		}
		return netio.Datagram{Path: c.from(0), Data: datagram}
	}})
	assert.Positive(t, r.Counters[perf.Replayed])
	assert.Positive(t, r.Counters[perf.Forged])
	assert.Zero(t, toEavesdropper.Load(), "packets of a session that were sent to the eavesdropper")
	c.refusesAgain(c.players)
}
