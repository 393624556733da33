package wire_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/internal/wire"
)

func TestPacketFitsADatagram(t *testing.T) {
	require.LessOrEqual(t, wire.MaxPacket, secure.MaxPlain)
	const udpAndIPv4 = 28
	require.Equal(t, secure.Overhead+udpAndIPv4, wire.PacketOverhead)
}

func TestExpandFindsTheNearestNumber(t *testing.T) {
	for _, near := range []uint64{1 << 15, 1<<16 - 1, 1 << 16, 1<<32 - 1, 1 << 40} {
		for _, offset := range []int64{math.MinInt16, -1, 0, 1, math.MaxInt16} {
			want := near + uint64(offset)
			require.Equal(t, want, wire.Expand(uint16(want), near))
		}
	}
}

func TestAckAgreesWithASetAcrossTheWrap(t *testing.T) {
	eachSeed(t, 20, func(r *rand.Rand) {
		var ack wire.Ack
		added, newest := map[int]bool{}, 1<<16-200
		for range 100 {
			seq := newest + r.IntN(80) - 40
			if len(added) == 0 || seq > newest {
				newest = seq
			}
			ack.Add(uint16(seq))
			added[seq] = true

			var w wire.Writer
			ack.Write(&w)
			in := wire.NewReader(w.Bytes())
			read := wire.ReadAck(&in)
			for s := newest - 50; s < newest+50; s++ {
				if want := added[s] && newest-s < wire.AckWindow; read.Has(uint16(s)) != want {
					t.Fatalf("%+v lists %d: %v", read, s, !want)
				}
			}
		}
	})
}

func TestRecordHeadsRoundTrip(t *testing.T) {
	const classes = 300
	heads := []wire.Head{
		{}, {Slot: wire.MaxSlots - 1, Verb: wire.TornOff}, {Verb: wire.Spawn, ID: 1},
		{Slot: 77, Verb: wire.Spawn, ID: 1 << 54, Class: classes - 1, Static: math.MaxUint64, Owned: true},
	}
	children := []wire.Child{{ID: 1}, {ID: 1 << 40, Whole: true, Class: classes - 1}, {}}
	var w wire.Writer
	for _, h := range heads {
		h.Write(&w)
	}
	for _, c := range children {
		c.Write(&w)
	}
	in := wire.NewReader(w.Bytes())
	for _, h := range heads {
		require.Equal(t, h, wire.ReadHead(&in, classes))
	}
	for _, c := range children {
		require.Equal(t, c, wire.ReadChild(&in, classes))
	}
	require.NoError(t, in.Err())
}

func TestReasonArrivesFitToPrint(t *testing.T) {
	for text, want := range map[string]string{
		"":                              "",
		"two\nlines\x1b[2J\u202e":       "two lines[2J",
		"a" + strings.Repeat("é", 1000): "a" + strings.Repeat("é", 127),
	} {
		var e end
		e.packer.Begin(&e)
		e.packer.Close(&wire.Reason{Cause: wire.Kicked, Text: text})
		d := wire.Decoder{Reader: wire.NewReader(e.packer.Bytes())}
		require.Equal(t, wire.Close, d.Section())
		require.Equal(t, &wire.Reason{Cause: wire.Kicked, Text: want}, d.Close())
	}
}
