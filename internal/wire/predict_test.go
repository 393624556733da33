package wire_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/schema"
)

type flier struct {
	Pos      schema.Vec3 `rep:"position"`
	Yaw      float32     `rep:"angle,bits=16"`
	Counters [70]uint8   // so that the next is in the second word of a set
	Pitch    float32     `rep:"angle,bits=20"`
}

// The model keeps every tick's words whole. An object creeps, runs or jumps, by codes and by records.
func TestCodesAgreeWithAWholeHistory(t *testing.T) {
	b, err := rep.Describe(reflect.TypeFor[flier]())
	require.NoError(t, err)
	l := b.Layout
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		row, since := l.NewRows(1), uint64(1000)
		past, fastest := map[uint64][]uint32{since: slices.Clone(row.Words)}, []int32{3, 500, 1023, 1100}[seed%4]
		var track wire.Track
		for range 150 {
			tick := since + 1
			if random.IntN(10) == 0 {
				tick += random.Uint64N(40)
			}
			for gap := since; gap < tick; gap++ {
				past[gap] = past[since]
			}
			now, want := slices.Clone(past[since]), make(bitarray.Set, 2)
			for _, m := range l.Motion {
				step := fastest - random.Int32N(4)
				if random.IntN(400) == 0 || m.Wrap >= 16 {
					step = int32(random.Uint32())
				}
				if now[m.Word] = uint32(m.Lane(0).Value(0, int32(now[m.Word])+step)); now[m.Word] != past[since][m.Word] {
					want.Add(uint32(m.Field))
				}
			}
			head := wire.MotionHead{Age: random.IntN(len(wire.Ages)), Slots: 1}
			age := wire.Ages[head.Age]
			if base, before := past[tick-age], past[tick-age-1]; before == nil || random.IntN(10) == 0 {
				var was wire.Lanes
				was.Load(l, row.Words)
				track.Extend(l, row.Words, since, tick)
				copy(row.Words, now)
				track.Follow(l, &was, row.Words)
			} else {
				var w wire.Writer
				orders := wire.Orders(random.Uint64N(1 << (4 * len(l.Motion))))
				head.Write(&w, l, orders)
				w.Bool(false)
				for i, m := range l.Motion {
					prediction := asm.Predict(int32(base[m.Word]), int32(before[m.Word]), int32(age))
					w.Number(uint64(m.Lane(0).Residual(int32(now[m.Word]), prediction)), uint(orders.At(i)))
				}
				w.Bits(0x55, 8)

				d, changed := wire.Decoder{Reader: wire.NewReader(w.Bytes())}, make(bitarray.Set, 2)
				var p wire.Prediction
				d.Section()
				p.Read(&d.Reader, l, wire.ReadMotionHead(&d.Reader), tick)
				require.Equal(t, !want.Empty(), d.Code(&p, &row, &track, since, changed), "seed %d", seed)
				require.Equal(t, now, row.Words, "seed %d", seed)
				require.Equal(t, want, changed, "seed %d", seed)
				require.Equal(t, uint64(0x55), d.Bits(8), "seed %d", seed)
			}
			past[tick], since = now, tick
		}
	}
}
