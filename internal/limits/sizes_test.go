//go:build e2e && linux

package limits

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/schema"
)

// Blob is an object, and a message each way.
type Blob struct{ Data []byte }

// blob returns one that counts for so many bytes, of noise.
func blob(size int) Blob {
	const field = 8
	data := make([]byte, size-field)
	_, _ = rand.NewChaCha8([32]byte{byte(size >> 16)}).Read(data)
	return Blob{data}
}

func TestBytes(t *testing.T) {
	for name, c := range map[string]struct{ setting, memory int }{"default": {0, 128 * mib}, "most": {16 * mib, 768 * mib}} {
		t.Run(name, func(t *testing.T) {
			down, up := cmp.Or(c.setting, mib), cmp.Or(c.setting, 64<<10)
			child := start(t, c.memory, func(s *server) {
				s.listen(node.Config{MaxObjectBytes: c.setting, MaxMessageBytes: c.setting, ByteRate: 32 * mib, TickRate: 120})
				blobs, err := core.Register[Blob](s.World(), core.Settings{Push: true})
				require.NoError(t, err)
				replies, err := node.Declare[Blob](s.Node, node.Bulk)
				require.NoError(t, err)
				tooLarge, limit := blob(down+1), fmt.Sprintf("MaxObjectBytes (%d)", down)
				s.refuses(limit, func() error { return second(blobs.Spawn(&tooLarge)) })
				s.refuses(limit, func() error { return replies.Broadcast(tooLarge) })
				require.NoError(t, second(blobs.Spawn(new(blob(down)))))
				require.NoError(t, node.Handle(s.Node, node.Reliable, func(from *node.Player, _ core.Handle, m Blob) {
					require.True(t, bytes.Equal(blob(up).Data, m.Data))
					require.NoError(t, replies.Send(from, blob(down)))
				}))
				s.tick()
			})
			party := child.join(0)
			p, want, replied := party.players[0], blob(down), false
			mirror, err := client.Mirror(p.Client, client.Hooks[Blob]{})
			require.NoError(t, err)
			require.NoError(t, client.Handle(p.Client, func(_ schema.Handle, m Blob) { replied = bytes.Equal(want.Data, m.Data) }))
			require.ErrorContains(t, client.Send(p.Client, blob(up+1)), fmt.Sprintf("MaxMessageBytes (%d)", up))
			require.NoError(t, client.Send(p.Client, blob(up)))
			party.until(func(*player) string {
				for _, got := range mirror.All() {
					if replied && bytes.Equal(want.Data, got.Data) {
						return ""
					}
				}
				return fmt.Sprintf("it has %d objects, and a reply: %v", mirror.Len(), replied)
			})
			t.Logf("the largest datagrams: %d bytes down, %d up", p.socket.in.Load(), p.socket.out.Load())
			assert.EqualValues(t, 1200, p.socket.in.Load(), "the client's buffer has room for one more")
			assert.LessOrEqual(t, p.socket.out.Load(), int64(1200))
		})
	}
}

// Hoard has each kind of field that can be of any size.
type Hoard struct {
	Bytes   []byte
	Text    string
	Token   string `rep:"token"`
	Numbers []int32
	Texts   []string
	Nested  [][]byte
	Empties []struct{}
	ByName  map[string]int32
	ByID    map[int32]string
}

// zeros returns a gibibyte of T.
func zeros[T any](s *server) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(&s.zeros[0])), gib/unsafe.Sizeof(*new(T)))
}

func hoards(s *server) []Hoard {
	return []Hoard{
		{Bytes: s.zeros}, {Text: s.text()}, {Token: s.text()}, {Numbers: zeros[int32](s)}, {Texts: zeros[string](s)},
		{Nested: [][]byte{s.zeros}}, {Empties: make([]struct{}, math.MaxInt)},
		{ByName: map[string]int32{s.text(): 1}}, {ByID: map[int32]string{1: s.text()}},
	}
}

func TestAGibibyteIsRefusedUncopied(t *testing.T) {
	c := start(t, 128*mib, func(s *server) {
		var faults []error
		s.listen(node.Config{OnFault: func(fault error) { faults = append(faults, fault) }})
		class, err := core.Register[Hoard](s.World(), core.Settings{})
		require.NoError(t, err)
		message, err := node.Declare[Hoard](s.Node, node.Reliable)
		require.NoError(t, err)
		require.NoError(t, node.Handle(s.Node, node.Reliable, func(*node.Player, core.Handle, Hoard) { t.Error("one got through") }))
		value := &Hoard{Text: "good"}
		h, err := class.Spawn(value)
		require.NoError(t, err)
		join, err := s.Invite("own", nil)
		require.NoError(t, err)
		dialled := make(chan *client.Client, 1)
		go func() {
			own, err := client.Dial(t.Context(), join)
			assert.NoError(t, err)
			dialled <- own
		}()
		for len(dialled) == 0 {
			require.NoError(t, cmp.Or(second(s.Wait()), s.Step()))
		}
		own := <-dialled

		for _, hoard := range hoards(s) {
			s.refuses("MaxObjectBytes", func() error { return second(class.Spawn(&hoard)) })
			s.refuses("MaxObjectBytes", func() error { return class.Attach(h, &hoard) })
			s.refuses("MaxObjectBytes", func() error { return message.Broadcast(hoard) })
			s.refuses("MaxMessageBytes", func() error { return client.Send(own, hoard) })
			*value = hoard // and it grows in place
			require.NoError(t, s.Step())
		}
		require.Len(t, faults, 1)
		require.ErrorContains(t, faults[0], "MaxObjectBytes")
		s.refuses("name", func() error { return second(s.World().NewLevel(s.text(), nil)) })
		s.refuses("name", func() error { return own.SetLevelLoaded(s.text(), true) })
		for p := range s.World().Players() {
			s.refuses("MaxViews", func() error { return p.SetViews(zeros[core.View](s)...) })
			require.NoError(t, s.Kick(p, s.text()))
		}
		s.tick()
	})
	party := c.join(0)
	mirror, err := client.Mirror(party.players[0].Client, client.Hooks[Hoard]{})
	require.NoError(t, err)
	party.until(func(*player) string {
		for _, got := range mirror.All() {
			assert.Equal(t, Hoard{Text: "good"}, *got)
			return ""
		}
		return "it has no object"
	})
}
