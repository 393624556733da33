package wire_test

import (
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/wire"
)

func TestReaderReadsWhatAWriterWrote(t *testing.T) {
	var w wire.Writer
	eachSeed(t, 100, func(r *rand.Rand) {
		w.Reset()
		var in wire.Reader
		var reads []func()
		for range 100 {
			width, order := r.UintN(65), r.UintN(16)
			v, blob := r.Uint64()>>(64-width), randomBytes(r, r.IntN(30))
			switch r.IntN(5) {
			case 0:
				w.Wide(v, width)
				reads = append(reads, func() { require.Equal(t, v, in.Wide(width)) })
			case 1:
				w.Number(v>>9, order)
				reads = append(reads, func() { require.Equal(t, v>>9, in.Number(order)) })
			case 2:
				w.Blob(blob)
				reads = append(reads, func() { require.Equal(t, string(blob), string(in.Blob(nil, len(blob)))) })
			case 3:
				w.Bool(v&1 != 0)
				reads = append(reads, func() { require.Equal(t, v&1 != 0, in.Bool()) })
			default:
				mark := w
				w.Blob(blob)
				w = mark
			}
		}
		in = wire.NewReader(w.Bytes())
		for _, read := range reads {
			read()
		}
		require.NoError(t, in.Err())
	})
}

func TestBitsGoLowestFirst(t *testing.T) {
	var w wire.Writer
	w.Bool(true)
	w.Bits(0x1a2, 9)
	require.Equal(t, []byte{0x45, 0x03}, w.Bytes())
}

func TestNumberTakesTheLengthOfItsExpGolombCode(t *testing.T) {
	for order := range uint(16) {
		for shift := range 56 {
			v := uint64(1)<<shift - 1
			var w wire.Writer
			w.Number(v, order)
			require.Equal(t, 2*bits.Len64(v+1<<order)-1-int(order), w.Len(), "%d at order %d", v, order)
			in := wire.NewReader(w.Bytes())
			require.Equal(t, v, in.Number(order))
		}
	}
}

func TestReaderFailsForGoodOnBadInput(t *testing.T) {
	var w wire.Writer
	w.Blob([]byte("hello"))
	hello := w.Bytes()
	for name, c := range map[string]struct {
		data []byte
		read func(*wire.Reader)
	}{
		"past the end":          {[]byte{0xff}, func(r *wire.Reader) { r.Bits(9) }},
		"number with no end":    {make([]byte, 20), func(r *wire.Reader) { r.Number(0) }},
		"number cut short":      {[]byte{0x80}, func(r *wire.Reader) { r.Number(0) }},
		"number past its limit": {hello, func(r *wire.Reader) { r.Below(5, 4) }},
		"blob past its limit":   {hello, func(r *wire.Reader) { r.Blob(nil, 4) }},
		"blob cut short":        {hello[:5], func(r *wire.Reader) { r.Blob(nil, 100) }},
	} {
		in := wire.NewReader(c.data)
		c.read(&in)
		require.ErrorIs(t, in.Err(), wire.ErrMalformed, name)
		require.Zero(t, in.Bits(1), name)
	}
}
