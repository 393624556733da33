package asm

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// eachKernel runs the test once for each implementation, on the same seed.
func eachKernel(t *testing.T, test func(t *testing.T, r *rand.Rand)) {
	const seed = 1
	for _, k := range Available() {
		t.Run(k.String(), func(t *testing.T) {
			t.Logf("seed %d", seed)
			use(t, k)
			test(t, rand.New(rand.NewPCG(seed, 0)))
		})
	}
}

func use(t testing.TB, k Kernel) {
	require.NoError(t, Use(k.String()))
	t.Cleanup(func() { require.NoError(t, Use("auto")) })
}

func TestUseNamesAWrongKernel(t *testing.T) {
	require.ErrorContains(t, Use("sse"), `"sse"`)
}

func TestWordKernelsStayInsideTheirSlices(t *testing.T) {
	eachKernel(t, func(t *testing.T, r *rand.Rand) {
		for n := range 40 {
			a, b := guarded[uint64](t, n), guarded[uint64](t, n)
			require.Equal(t, n, FirstNonZero(a))
			for i := n - 1; i >= 0; i-- {
				a[i], b[i] = r.Uint64()|1, r.Uint64()
				require.Equal(t, i, FirstNonZero(a))
			}
			was := slices.Clone(a)
			Or(a, b)
			for i := range a {
				require.Equal(t, was[i]|b[i], a[i])
			}
			AndNot(a, b)
			for i := range a {
				require.Equal(t, was[i]&^b[i], a[i])
			}
		}
	})
}

func TestProbeReadsOnlyTheRowsAskedFor(t *testing.T) {
	eachKernel(t, func(t *testing.T, r *rand.Rand) {
		set := guarded[uint64](t, 3)
		for range 500 {
			set[r.IntN(3)] = r.Uint64()
			rows, want := r.Uint64()>>r.IntN(65), uint64(0)
			var indices [64]uint32
			for row := range indices {
				indices[row] = 3 * 64 // on the guard page
				if rows>>row&1 != 0 {
					i := r.Uint32N(3 * 64)
					indices[row] = i
					want |= set[i/64] >> (i % 64) & 1 << row
				}
			}
			require.Equal(t, want, Probe(set, &indices, rows))
		}
	})
}

// fillAtTheEdge puts spheres where rounding decides whether they hold the eye.
func fillAtTheEdge(r *rand.Rand, p *Page, eye *Eye) {
	for i := range PageSize {
		p.X[i], p.Y[i], p.Z[i] = r.Float32()*500, r.Float32()*500, r.Float32()*50
		edge := float32(math.Sqrt(float64(eye.DistanceSquared(p.X[i], p.Y[i], p.Z[i]))))
		p.Radius[i] = []float32{edge / eye.Inner, edge / eye.Outer, r.Float32() * 400}[r.IntN(3)]
		if r.IntN(8) == 0 {
			p.Clear(i)
		}
	}
}

func TestDistanceKernelsAgreeAtTheEdge(t *testing.T) {
	eachKernel(t, func(t *testing.T, r *rand.Rand) {
		pages := guarded[Page](t, 5)
		for n := range 300 {
			eye := &Eye{r.Float32() * 500, r.Float32() * 500, 0, 1.5, 1.6}
			for i := range pages {
				fillAtTheEdge(r, &pages[i], eye)
				inner, outer := r.Uint32()>>r.IntN(33), r.Uint32()<<r.IntN(33)
				require.Equal(t, slackGo(&pages[i], eye, inner, outer), Slack(&pages[i], eye, inner, outer))
			}
			got := guarded[Watch](t, n%7)
			for i := range got {
				got[i] = Watch{Page: r.Uint32N(5), Inner: r.Uint32(), Outer: r.Uint32()}
			}
			want := slices.Clone(got)
			require.Equal(t, scanGo(pages, want, eye) != 0, Scan(pages, got, eye))
			require.Equal(t, want, got)
			require.False(t, Scan(pages, got, eye), "nothing moved")
		}
	})
}

func TestScanAndSlackOnAKnownPage(t *testing.T) {
	eachKernel(t, func(t *testing.T, _ *rand.Rand) {
		pages := make([]Page, 1)
		p := &pages[0]
		for i := range PageSize {
			p.X[i], p.Radius[i] = float32(10*i), 44
		}
		eye, watches := &Eye{Inner: 1, Outer: 1.5}, []Watch{{Outer: 1 << 31}}
		require.True(t, Scan(pages, watches, eye))
		require.Equal(t, Watch{Inner: 0x1f, Outer: 0x7f, Crossed: 0x1f | 1<<31}, watches[0])
		require.InDelta(t, 4, Slack(p, eye, 0xff, 0), 0)
		require.InDelta(t, 6, Slack(p, eye, 0xe0, 0x7f), 0)
	})
}

func TestAtMost(t *testing.T) {
	eachKernel(t, func(t *testing.T, r *rand.Rand) {
		values := guarded[float32](t, 64)
		for n := range 65 {
			var want uint64
			for i := range values {
				if values[i] = float32(r.IntN(5) - 1); i < n && values[i] <= 1 {
					want |= 1 << i
				}
			}
			require.Equal(t, want, AtMost(values[:n], 1))
		}
	})
}

func TestWeights(t *testing.T) {
	eachKernel(t, func(t *testing.T, r *rand.Rand) {
		sums, terms := &guarded[Weights](t, 1)[0], &guarded[Weights](t, 1)[0]
		require.Zero(t, Heaviest(sums, 0))
		for range 500 {
			rows, want, best := r.Uint64()>>r.IntN(64)|1<<r.IntN(64), *sums, -1
			for row := range terms {
				if terms[row] = float32(r.IntN(3)); rows>>row&1 == 0 {
					continue
				}
				if want[row] += terms[row]; best < 0 || want[row] > want[best] {
					best = row
				}
			}
			Accumulate(sums, terms, rows)
			require.Equal(t, want, *sums)
			require.Equal(t, RankOf(sums, best), Heaviest(sums, rows))
			require.Equal(t, best, Heaviest(sums, rows).Row())
		}
	})
}

func TestPack(t *testing.T) {
	eachKernel(t, func(t *testing.T, r *rand.Rand) {
		codes, indices := guarded[Code](t, 100), &guarded[[64]uint32](t, 1)[0]
		got, want := guarded[byte](t, 3+PackRoom), make([]byte, 3+PackRoom)
		for range 500 {
			for i := range codes {
				length := 1 + r.Uint64N(MaxCodeBits)
				codes[i] = r.Uint64N(1<<length)<<8 | length
			}
			rows, start := r.Uint64()>>r.IntN(64)|1, Stream{At: 3, Pending: 5, N: 3 + r.UintN(5)}
			end, packed := start, start
			for row := range indices {
				if indices[row] = r.Uint32N(100); rows>>row&1 != 0 {
					end = end.Put(want, codes[indices[row]]>>8, uint(uint8(codes[indices[row]])))
				}
			}
			require.True(t, Pack(got, &packed, codes, indices, rows))
			require.Equal(t, end, packed)
			require.Equal(t, want[3:end.At+1], got[3:end.At+1])

			for i := range codes { // all missing, or all long, which goes furthest into the buffer
				codes[i] = 0xff * (rows >> 1 & 1)
			}
			require.False(t, Pack(got, &start, codes, indices, math.MaxUint64))
		}
	})
}

func randomMotion(r *rand.Rand, lanes int, noise func() int32) *Motion {
	m := &Motion{Age: 1 + r.Int32N(28), Lead: r.Uint32N(2)}
	for range lanes {
		var now, base, before Column
		for row := range now {
			base[row] = int32(r.Uint32())
			before[row] = base[row] - r.Int32N(100)
			now[row] = Predict(base[row], before[row], m.Age) + noise()
		}
		m.Now, m.Base, m.Before = append(m.Now, now), append(m.Base, base), append(m.Before, before)
		m.Lanes = append(m.Lanes, Lane{Order: r.Uint32N(MaxOrder + 1), Wrap: 22 * r.Uint32N(2)})
	}
	return m
}

func TestMotionKernelsAgree(t *testing.T) {
	eachKernel(t, func(t *testing.T, r *rand.Rand) {
		fitted, overflowed := 0, 0
		for range 1000 {
			m := randomMotion(r, r.IntN(7), func() int32 { return int32(r.Uint32()) >> (31 - r.IntN(1+r.IntN(32))) })
			rows := r.Uint64() >> r.IntN(64) << r.IntN(40)
			var want [64]Code
			got := &guarded[[64]Code](t, 1)[0]
			encodeMotionGo(&want, m, rows)
			EncodeMotion(got, m, rows)
			for row := range want {
				if rows>>row&1 == 0 {
					continue
				}
				require.Equal(t, want[row], got[row])
				if want[row] == 0 {
					overflowed++
				} else {
					fitted++
				}
			}
		}
		require.Greater(t, min(fitted, overflowed), 1000)
	})
}

func TestValueUndoesResidual(t *testing.T) {
	angle := Lane{Wrap: 22}
	require.Equal(t, uint32(6), angle.Residual(-510, 511), "three steps on, the short way round")
	require.Equal(t, int32(-510), angle.Value(6, 511))
	require.Equal(t, int32(math.MinInt32), Lane{}.Value(Lane{}.Residual(math.MinInt32, 7), 7))
}

func BenchmarkKernels(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 0))
	eye, pages, watches := &Eye{Inner: 1, Outer: 1.05}, make([]Page, 10), make([]Watch, 10)
	for i := range pages {
		fillAtTheEdge(r, &pages[i], eye)
		watches[i].Page = uint32(i)
	}
	m, words := randomMotion(r, 4, func() int32 { return r.Int32N(9) - 4 }), make([]uint64, 1024)
	var codes [64]Code
	var indices [64]uint32
	for _, k := range Available() {
		run := func(name string, op func()) {
			b.Run(name+"/"+k.String(), func(b *testing.B) {
				use(b, k)
				for b.Loop() {
					op()
				}
			})
		}
		run("Or", func() { Or(words, words) })
		run("Probe", func() { Probe(words, &indices, 1<<48-1) })
		run("Scan", func() { Scan(pages, watches, eye) })
		run("Slack", func() { Slack(&pages[0], eye, 1, 2) })
		run("EncodeMotion", func() { EncodeMotion(&codes, m, math.MaxUint64) })
	}
}
