package secure

import "math"

const (
	windowWords = 32
	// windowSize is how far behind the newest a counter may be and still be
	// accepted. One word of the ring is always partly ahead of the newest.
	windowSize = (windowWords - 1) * 64
)

// window remembers which recent counters have arrived, in a ring of words as
// in RFC 6479. The zero value has seen nothing.
type window struct {
	next uint64 // one past the newest counter
	seen [windowWords]uint64
}

// fresh reports whether n is certain not to have arrived before.
func (w *window) fresh(n uint64) bool {
	if n >= w.next {
		return n != math.MaxUint64 // Noise reserves it, and next would wrap
	}
	return w.next-n <= windowSize && w.seen[n/64%windowWords]&(1<<(n%64)) == 0
}

// add records a fresh counter and reports whether it is the newest so far.
func (w *window) add(n uint64) (newest bool) {
	if newest = n >= w.next; newest {
		top := (max(w.next, 1) - 1) / 64
		for i := range min(n/64-top, windowWords) {
			w.seen[(top+1+i)%windowWords] = 0
		}
		w.next = n + 1
	}
	w.seen[n/64%windowWords] |= 1 << (n % 64)
	return newest
}
