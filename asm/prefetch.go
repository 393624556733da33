package asm

import "unsafe"

// Prefetch asks for the cache line at an address, which may be nil, without waiting for it. A tick starts
// with cold caches, and misses that overlap cost a tenth of those taken in turn.
func Prefetch[T any](p *T) {
	if p != nil { // which would cost a walk of the page tables
		prefetch(unsafe.Pointer(p))
	}
}

// PrefetchAt asks for the line at an offset in a value.
func PrefetchAt[T any](p *T, offset uintptr) { prefetch(unsafe.Add(unsafe.Pointer(p), offset)) }

// PrefetchBytes asks for the lines of the first bytes of a value.
func PrefetchBytes[T any](p *T, bytes uintptr) { prefetchRun(unsafe.Pointer(p), bytes) }

// PrefetchAll asks for all the lines of a slice.
func PrefetchAll[T any](values []T) {
	if len(values) > 0 {
		prefetchRun(unsafe.Pointer(&values[0]), uintptr(len(values))*unsafe.Sizeof(values[0]))
	}
}

// PrefetchEach asks for the line at each address.
func PrefetchEach(addresses []unsafe.Pointer) { prefetchEach(addresses) }

// PrefetchCodes asks for the codes that Pack would read.
func PrefetchCodes(codes []Code, indices *[64]uint32, rows uint64) {
	prefetchCodes(codes, indices, rows)
}

// Asks is addresses to prefetch together. A prefetch holds up what follows it until its page is found, and
// only those that are issued close together look for theirs at the same time.
type Asks struct {
	addresses [96]uintptr
	n         uint
}

// Ask adds an address, unless it is nil or there are more already than the CPU would take.
func Ask[T any](a *Asks, p *T) {
	if p != nil && a.n < uint(len(a.addresses)) {
		a.addresses[a.n] = uintptr(unsafe.Pointer(p))
		a.n++
	}
}

// Flush asks for all that were added.
func (a *Asks) Flush() {
	if a.n > 0 {
		prefetchEach(unsafe.Slice((*unsafe.Pointer)(unsafe.Pointer(&a.addresses)), a.n))
		a.n = 0
	}
}
