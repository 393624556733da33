package asm

import "unsafe"

// Prefetch asks for the cache line of each address, without waiting for any. What a tick touches in a
// large world is mostly in no cache, and misses that overlap cost a tenth of those taken in turn.
func Prefetch(addresses []unsafe.Pointer) { prefetch(addresses) }

// PrefetchAll asks for all the cache lines of a slice.
func PrefetchAll[T any](values []T) {
	prefetchRun(unsafe.Pointer(unsafe.SliceData(values)), len(values)*int(unsafe.Sizeof(values[0])))
}
