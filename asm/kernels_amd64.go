//go:build !purego

package asm

import "unsafe"

//go:noescape
func orAVX512(dst, src []uint64)

//go:noescape
func orAVX2(dst, src []uint64)

//go:noescape
func andNotAVX512(dst, src []uint64)

//go:noescape
func andNotAVX2(dst, src []uint64)

//go:noescape
func firstNonZeroAVX512(words []uint64) int

//go:noescape
func firstNonZeroAVX2(words []uint64) int

//go:noescape
func scanAVX512(pages []Page, watches []Watch, eye *Eye) uint32

//go:noescape
func scanAVX2(pages []Page, watches []Watch, eye *Eye) uint32

//go:noescape
func slackAVX512(page *Page, eye *Eye, inner, outer uint32) float32

//go:noescape
func slackAVX2(page *Page, eye *Eye, inner, outer uint32) float32

//go:noescape
func encodeMotionAVX512(codes *[64]Code, m *Motion, rows uint64)

//go:noescape
func encodeMotionAVX2(codes *[64]Code, m *Motion, rows uint64)

//go:noescape
func probeAVX512(set []uint64, indices *[64]uint32, rows uint64) uint64

//go:noescape
func probeAVX2(set []uint64, indices *[64]uint32, rows uint64) uint64

//go:noescape
func prefetch(address unsafe.Pointer)

//go:noescape
func prefetchEach(addresses []unsafe.Pointer)

//go:noescape
func atMostAVX512(values *[64]float32, limit float32) uint64

//go:noescape
func atMostAVX2(values *[64]float32, limit float32) uint64

//go:noescape
func prefetchRun(start unsafe.Pointer, bytes uintptr)

//go:noescape
func accumulateAVX512(sums, terms *Weights, rows uint64)

//go:noescape
func heaviestAVX512(weights *Weights, rows uint64) uint32

//go:noescape
func accumulateAVX2(sums, terms *Weights, rows uint64)

//go:noescape
func heaviestAVX2(weights *Weights, rows uint64) uint32

//go:noescape
func packBMI2(buf []byte, s *Stream, codes []Code, indices *[64]uint32, rows uint64) uint8

//go:noescape
func prefetchCodes(codes []Code, indices *[64]uint32, rows uint64)

//go:noescape
func moveAVX2(f *Field, places *[64]uint32, to *Positions, rows uint64) uint64

//go:noescape
func pollWindowAVX2(w *Window, p *Polling, rows uint64) uint64
