//go:build !amd64 || purego

package asm

import "unsafe"

func widest() Kernel { return Go }

func or(dst, src []uint64) { orGo(dst, src) }

func andNot(dst, src []uint64) { andNotGo(dst, src) }

func firstNonZero(words []uint64) int { return firstNonZeroGo(words) }

func scan(pages []Page, watches []Watch, eye *Eye) uint32 { return scanGo(pages, watches, eye) }

func slack(page *Page, eye *Eye, inner, outer uint32) float32 {
	return slackGo(page, eye, inner, outer)
}

func encodeMotion(codes *[64]Code, m *Motion, rows uint64) { encodeMotionGo(codes, m, rows) }

func probe(set []uint64, indices *[64]uint32, rows uint64) uint64 { return probeGo(set, indices, rows) }

func prefetch(unsafe.Pointer) {}

func prefetchEach([]unsafe.Pointer) {}

func atMost(values *[64]float32, limit float32) uint64 { return atMostGo(values, limit) }

func prefetchRun(unsafe.Pointer, uintptr) {}

func accumulate(sums, terms *Weights, rows uint64) { accumulateGo(sums, terms, rows) }

func heaviest(weights *Weights, rows uint64) uint32 { return heaviestGo(weights, rows) }

func pack(buf []byte, s *Stream, codes []Code, indices *[64]uint32, rows uint64) uint8 {
	return packGo(buf, s, codes, indices, rows)
}

func prefetchCodes([]Code, *[64]uint32, uint64) {}

func move(f *Field, places *[64]uint32, to *Positions, rows uint64) uint64 {
	return moveGo(f, places, to, rows)
}

func pollWindow(_ *Window, _ *Polling, rows uint64) uint64 { return rows }
