package bench

import (
	"crypto/aes"
	"crypto/cipher"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bench/scene"
	"github.com/repnode/repnode/schema"
)

// BenchmarkFloor times the least that each phase of a tick has to do, with nothing else and warm caches.
func BenchmarkFloor(b *testing.B) {
	for _, spec := range scene.Listed() {
		if !slices.Contains([]string{"match", "hotspot", "large"}, spec.Name) {
			continue
		}
		world := scene.New(spec, func(scene.Event, *scene.Object) {})
		objects, eyes := positions(world, nil, nil)
		seen := make([][]int32, len(eyes))
		for i, eye := range eyes {
			seen[i] = within(nil, objects, eye, spec.Radius)
		}
		b.Run(spec.Name+"/publish", func(b *testing.B) { publishFloor(b, world) })
		b.Run(spec.Name+"/gather", func(b *testing.B) { gatherFloor(b, objects, seen) })
		b.Run(spec.Name+"/write", func(b *testing.B) { writeFloor(b, len(objects), seen) })
		b.Run(spec.Name+"/seal", func(b *testing.B) { sealFloor(b, seen) })
		b.Run(spec.Name+"/bytes", func(b *testing.B) { bytesFloor(b, world) })
	}
}

func quantised(o *scene.Object) [5]int32 {
	a := o.State.(*scene.Actor)
	steps := func(x, per float32) int32 { return int32(math.Float64bits(float64(x*per) + 3<<51)) }
	return [5]int32{
		steps(a.Pos.X, scene.StepsPerMetre), steps(a.Pos.Y, scene.StepsPerMetre), steps(a.Pos.Z, scene.StepsPerMetre),
		steps(a.Yaw, scene.StepsPerTurn/(2*math.Pi)), int32(a.Health),
	}
}

// publishFloor quantises each object, and codes it at one age.
func publishFloor(b *testing.B, world *scene.World) {
	columns, codes := make([]asm.Column, 15), new([64]asm.Code)
	m := &asm.Motion{Now: columns, Base: columns[5:], Before: columns[10:], Lanes: make([]asm.Lane, 4), Age: 2}
	for b.Loop() {
		for block := range slices.Chunk(world.Objects, 64) {
			for row, o := range block {
				q := quantised(o)
				columns[0][row], columns[1][row], columns[2][row], columns[3][row], columns[4][row] = q[0], q[1], q[2], q[3], q[4]
			}
			asm.EncodeMotion(codes, m, math.MaxUint64)
		}
	}
}

// gatherFloor stores each position, and tests only as many pairs as are visible.
func gatherFloor(b *testing.B, objects []schema.Vec3, seen [][]int32) {
	pages, eye := make([]asm.Page, len(objects)/asm.PageSize+1), &asm.Eye{Inner: 1, Outer: 1}
	watches := make([]asm.Watch, len(pages))
	for b.Loop() {
		for i, at := range objects {
			p := &pages[i/asm.PageSize]
			p.X[i%asm.PageSize], p.Y[i%asm.PageSize], p.Z[i%asm.PageSize] = at.X, at.Y, at.Z
		}
		for _, hits := range seen {
			asm.Scan(pages, watches[:len(hits)/asm.PageSize+1], eye)
		}
	}
}

const typicalCodeBits = 20

// writeFloor appends a ready-made code for each visible pair.
func writeFloor(b *testing.B, objects int, seen [][]int32) {
	type word struct {
		indices [64]uint32
		rows    uint64
	}
	var words []word
	for _, hits := range seen {
		for some := range slices.Chunk(hits, 64) {
			words = append(words, word{rows: 1<<len(some) - 1})
			for i, index := range some {
				words[len(words)-1].indices[i] = uint32(index)
			}
		}
	}
	codes, buf := slices.Repeat([]asm.Code{typicalCodeBits}, objects), make([]byte, asm.PackRoom)
	for b.Loop() {
		for i := range words {
			asm.Pack(buf, new(asm.Stream), codes, &words[i].indices, words[i].rows)
		}
	}
}

// sealFloor encrypts those codes, all with one key.
func sealFloor(b *testing.B, seen [][]int32) {
	block, err := aes.NewCipher(make([]byte, 32))
	require.NoError(b, err)
	aead, err := cipher.NewGCM(block)
	require.NoError(b, err)
	buf, nonce := make([]byte, 4096), make([]byte, aead.NonceSize())
	for b.Loop() {
		for _, hits := range seen {
			aead.Seal(buf[:0], nonce, buf[:len(hits)*typicalCodeBits/8], nonce)
		}
	}
}

// bytesFloor reports the entropy of each value's distance from a straight line through the two ticks
// before it. That is what an update would take with no round trip, no loss and no headers.
func bytesFloor(b *testing.B, world *scene.World) {
	var counts [5]map[int32]float64
	for lane := range counts {
		counts[lane] = map[int32]float64{}
	}
	past, updates := make([][2][5]int32, len(world.Objects)), 0.0
	for tick := range 300 {
		world.Step()
		for i, o := range world.Objects {
			now, last := quantised(o), &past[i]
			for lane := 0; lane < len(now) && tick >= 2; lane++ {
				miss := now[lane] - asm.Predict(last[0][lane], last[1][lane], 1)
				switch lane {
				case 3:
					miss &= scene.StepsPerTurn - 1
				case 4:
					miss, updates = now[lane]-last[0][lane], updates+1
				}
				counts[lane][miss]++
			}
			*last = [2][5]int32{now, last[0]}
		}
	}
	bits := 0.0
	for _, lane := range counts {
		for _, n := range lane {
			bits -= n / updates * math.Log2(n/updates)
		}
	}
	b.ReportMetric(bits/8, "B/update")
	b.ReportMetric(0, "ns/op")
}
