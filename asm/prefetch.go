package asm

import "unsafe"

// Prefetch asks for the cache line at an address, which may be nil, without waiting for it. A tick starts
// with cold caches, and misses that overlap cost a tenth of those taken in turn.
func Prefetch[T any](p *T) { prefetch(unsafe.Pointer(p)) }

// PrefetchBytes asks for the lines of the first bytes of a value.
func PrefetchBytes[T any](p *T, bytes uintptr) { prefetchRun(unsafe.Pointer(p), bytes) }

// PrefetchAll asks for all the lines of a slice.
func PrefetchAll[T any](values []T) {
	prefetchRun(unsafe.Pointer(unsafe.SliceData(values)), uintptr(len(values))*unsafe.Sizeof(values[0]))
}

// PrefetchEach asks for the line at each address.
func PrefetchEach(addresses []unsafe.Pointer) { prefetchEach(addresses) }
