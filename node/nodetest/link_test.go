package nodetest_test

import (
	"encoding/binary"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/node/nodetest"
)

const ms = time.Millisecond

// carry sends n numbered datagrams of 72 bytes, one each millisecond, and returns the numbers and the
// delays of those that arrive.
func carry(link nodetest.Link, seed uint64, n int) (numbers []int, delays []time.Duration) {
	w, datagram := nodetest.NewWire(seed, 0), make([]byte, 72)
	for i := range n + 2000 {
		now := time.Duration(i) * ms
		if binary.BigEndian.PutUint32(datagram, uint32(i)); i < n {
			w.Send(link, now, datagram)
		}
		w.Deliver(now, func(arrival time.Duration, datagram []byte) {
			number := int(binary.BigEndian.Uint32(datagram))
			numbers, delays = append(numbers, number), append(delays, arrival-time.Duration(number)*ms)
		})
	}
	return numbers, delays
}

func TestWireDelaysByHalfTheRoundTrip(t *testing.T) {
	numbers, delays := carry(nodetest.Link{RoundTrip: 100 * ms}, 1, 3)
	require.Equal(t, []int{0, 1, 2}, numbers)
	require.Equal(t, []time.Duration{50 * ms, 50 * ms, 50 * ms}, delays)

	numbers, delays = carry(nodetest.Link{RoundTrip: 100 * ms, Jitter: 20 * ms}, 1, 2000)
	require.Len(t, numbers, 2000)
	require.False(t, slices.IsSorted(numbers))
	require.InDelta(t, 40.1, slices.Min(delays).Seconds()*1000, 0.1)
	require.InDelta(t, 59.9, slices.Max(delays).Seconds()*1000, 0.1)
}

func TestWireHoldsADatagramUntilItArrives(t *testing.T) {
	w, arrived := nodetest.NewWire(1, 0), 0
	w.Send(nodetest.Link{RoundTrip: 100 * ms}, 0, nil)
	for i, now := range []time.Duration{50*ms - 1, 50 * ms} {
		w.Deliver(now, func(time.Duration, []byte) { arrived++ })
		require.Equal(t, i, arrived)
	}
}

func TestWireLosesInBursts(t *testing.T) {
	numbers, _ := carry(nodetest.Link{Loss: 0.3, Burst: 20 * ms}, 1, 20_000)
	require.InDelta(t, 14_000, len(numbers), 1000)
	for i, number := range numbers {
		require.Equal(t, i%20, number%20, "a spell was lost in part")
	}
}

func TestWireLosesAndDuplicatesByItsSeed(t *testing.T) {
	link := nodetest.Link{Loss: 0.2, Duplicate: 0.1}
	numbers, _ := carry(link, 1, 10_000)
	again, _ := carry(link, 1, 10_000)
	other, _ := carry(link, 2, 10_000)
	require.Equal(t, numbers, again)
	require.NotEqual(t, numbers, other)
	distinct := len(slices.Compact(again))
	require.InDelta(t, 8000, distinct, 150)
	require.InDelta(t, 800, len(numbers)-distinct, 100)
}

func TestWireQueuesForItsByteRate(t *testing.T) {
	numbers, delays := carry(nodetest.Link{ByteRate: 10_000}, 1, 3000)
	require.InDelta(t, 400, len(numbers), 2, "a hundred a second, with their headers, and a second's queue")
	require.Equal(t, 10*ms, delays[0])
	require.InDelta(t, 1, slices.Max(delays).Seconds(), 0.011)
}

func TestPresets(t *testing.T) {
	mobile, err := nodetest.Preset("Mobile")
	require.NoError(t, err)
	require.Equal(t, nodetest.Link{RoundTrip: 150 * ms, Jitter: 30 * ms, Loss: 0.05}, mobile)
	_, err = nodetest.Preset("pigeon")
	require.EqualError(t, err, `unknown link "pigeon": use one of awful, broadband, lan, mobile, perfect, wifi`)

	for name := range strings.SplitSeq(nodetest.PresetNames(), ", ") {
		link, err := nodetest.Preset(name)
		require.NoError(t, err)
		m, err := nodetest.New(nodetest.Config{Seed: 1})
		require.NoError(t, err)
		c, err := m.Connect("ada", link)
		require.NoError(t, err)
		require.True(t, m.Until(time.Minute, c.Joined), name)
		require.GreaterOrEqual(t, m.Now(), 2*(link.RoundTrip-link.Jitter), name)
	}
}

// dial returns both ends of a link on loopback. Their deadlines only keep a failing test from hanging.
func dial(t *testing.T, link nodetest.Link) (near net.Conn, far net.PacketConn) {
	far, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	near, err = link.Dial(t.Context(), "udp", far.LocalAddr().String())
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	require.NoError(t, far.SetReadDeadline(time.Now().Add(20*time.Second)))
	require.NoError(t, near.SetReadDeadline(time.Now().Add(20*time.Second)))
	return near, far
}

func TestDialPutsTheLinkInBothDirections(t *testing.T) {
	near, far := dial(t, nodetest.Link{RoundTrip: 20 * ms, Duplicate: 1})
	_, err := near.Write([]byte("ping"))
	require.NoError(t, err)
	buffer := make([]byte, 16)
	for range 2 {
		n, from, err := far.ReadFrom(buffer)
		require.NoError(t, err)
		_, err = far.WriteTo(buffer[:n], from)
		require.NoError(t, err)
	}
	for range 4 {
		n, err := near.Read(buffer)
		require.NoError(t, err)
		require.Equal(t, "ping", string(buffer[:n]))
	}

	require.NoError(t, near.SetReadDeadline(time.Now().Add(ms)))
	_, err = near.Read(buffer)
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	require.NoError(t, near.SetReadDeadline(time.Time{}))
	require.NoError(t, near.Close())
	_, err = near.Read(buffer)
	require.ErrorIs(t, err, net.ErrClosed)
}

func TestDialOfAPerfectLinkIsAPlainSocket(t *testing.T) {
	near, _ := dial(t, nodetest.Link{})
	require.IsType(t, new(net.UDPConn), near)
}
