// Package pool is containers that keep their memory, so that the tick path stops allocating once
// each has reached its working size. Only Pipe may be shared between goroutines.
package pool

// keepBytes is the most that Reuse lets an idle buffer hold on to.
const keepBytes = 16 << 10

// Reuse empties a buffer for its next use, and lets go of one that a rare large use has grown.
func Reuse(buffer []byte) []byte {
	if cap(buffer) > keepBytes {
		return nil
	}
	return buffer[:0]
}

// Resize returns s with length n. Elements beyond its old length keep what they last held, so that
// their own buffers are used again.
func Resize[T any](s []T, n int) []T {
	if n > cap(s) {
		s = append(s[:cap(s)], make([]T, n-cap(s))...)
	}
	return s[:n]
}
