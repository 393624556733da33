//go:build !purego

package asm

import "github.com/klauspost/cpuid/v2"

func widest() Kernel {
	switch {
	case !cpuid.CPU.Supports(cpuid.AVX2, cpuid.BMI1, cpuid.BMI2):
		return Go
	case cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512DQ, cpuid.AVX512BW, cpuid.AVX512VL):
		return AVX512
	default:
		return AVX2
	}
}

// Switches, because arguments escape to the heap through a function value.

func or(dst, src []uint64) {
	switch active {
	case AVX512:
		orAVX512(dst, src)
	case AVX2:
		orAVX2(dst, src)
	default:
		orGo(dst, src)
	}
}

func andNot(dst, src []uint64) {
	switch active {
	case AVX512:
		andNotAVX512(dst, src)
	case AVX2:
		andNotAVX2(dst, src)
	default:
		andNotGo(dst, src)
	}
}

func firstNonZero(words []uint64) int {
	switch active {
	case AVX512:
		return firstNonZeroAVX512(words)
	case AVX2:
		return firstNonZeroAVX2(words)
	default:
		return firstNonZeroGo(words)
	}
}

func scan(pages []Page, watches []Watch, eye *Eye) uint32 {
	switch active {
	case AVX512:
		return scanAVX512(pages, watches, eye)
	case AVX2:
		return scanAVX2(pages, watches, eye)
	default:
		return scanGo(pages, watches, eye)
	}
}

func slack(page *Page, eye *Eye, inner, outer uint32) float32 {
	switch active {
	case AVX512:
		return slackAVX512(page, eye, inner, outer)
	case AVX2:
		return slackAVX2(page, eye, inner, outer)
	default:
		return slackGo(page, eye, inner, outer)
	}
}

func encodeMotion(codes *[64]Code, m *Motion, rows uint64) {
	switch active {
	case AVX512:
		encodeMotionAVX512(codes, m, rows)
	case AVX2:
		encodeMotionAVX2(codes, m, rows)
	default:
		encodeMotionGo(codes, m, rows)
	}
}

func probe(set []uint64, indices *[64]uint32, rows uint64) uint64 {
	switch active {
	case AVX512:
		return probeAVX512(set, indices, rows)
	case AVX2:
		return probeAVX2(set, indices, rows)
	default:
		return probeGo(set, indices, rows)
	}
}

func atMost(values *[64]float32, limit float32) uint64 {
	switch active {
	case AVX512:
		return atMostAVX512(values, limit)
	case AVX2:
		return atMostAVX2(values, limit)
	default:
		return atMostGo(values, limit)
	}
}

func accumulate(sums, terms *Weights, rows uint64) {
	switch active {
	case AVX512:
		accumulateAVX512(sums, terms, rows)
	case AVX2:
		accumulateAVX2(sums, terms, rows)
	default:
		accumulateGo(sums, terms, rows)
	}
}

func heaviest(weights *Weights, rows uint64) uint32 {
	switch active {
	case AVX512:
		return heaviestAVX512(weights, rows)
	case AVX2:
		return heaviestAVX2(weights, rows)
	default:
		return heaviestGo(weights, rows)
	}
}

func pack(buf []byte, s *Stream, codes []Code, indices *[64]uint32, rows uint64) uint8 {
	if active == Go {
		return packGo(buf, s, codes, indices, rows)
	}
	return packBMI2(buf, s, codes, indices, rows)
}

func move(f *Field, places *[64]uint32, to *Positions, rows uint64) uint64 {
	if active == Go {
		return moveGo(f, places, to, rows)
	}
	return moveAVX2(f, places, to, rows)
}

func pollWindow(w *Window, p *Polling, rows uint64) uint64 {
	if active == Go {
		return rows
	}
	return pollWindowAVX2(w, p, rows)
}
