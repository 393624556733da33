package frame

import (
	"math"
	"slices"
	"sync/atomic"
)

// Exchange is where the world's owner leaves frames for shards. Nobody waits at it.
type Exchange struct {
	newest  atomic.Pointer[Frame]
	readers []*Reader
}

// Reader is one shard's end of an Exchange. The shard writes it and the owner reads it.
type Reader struct {
	exchange *Exchange
	pinned   atomic.Pointer[Frame]
	seen     atomic.Uint64 // the tick of the last frame that it finished with
	ages     atomic.Uint32 // which of wire.Ages its connections would use
	_        [64]byte      // keeps readers off each other's cache lines
}

const asleep = math.MaxUint64

// NewReader adds a reader, asleep. The owner calls it.
func (x *Exchange) NewReader() *Reader {
	r := &Reader{exchange: x}
	r.Sleep()
	x.readers = append(x.readers, r)
	return r
}

// Remove takes away a reader that has stopped. The owner calls it.
func (x *Exchange) Remove(r *Reader) {
	x.readers = slices.DeleteFunc(x.readers, func(other *Reader) bool { return other == r })
}

// Sleep says that the shard has no connections, so that nothing is kept for it.
func (r *Reader) Sleep() {
	r.seen.Store(asleep)
	r.ages.Store(0)
}

// Wake undoes Sleep. The shard then misses no news after the next frame that it pins.
func (r *Reader) Wake() { r.seen.CompareAndSwap(asleep, 0) }

// Pin returns the newest frame, and holds it still until Unpin. It returns nil while the owner is
// making the next, at the end of which readers are woken.
func (r *Reader) Pin() *Frame {
	for {
		f := r.exchange.newest.Load()
		r.pinned.Store(f)
		if r.exchange.newest.Load() == f { // else the owner may have missed the pin
			return f
		}
	}
}

// Unpin lets go of the pinned frame.
func (r *Reader) Unpin() { r.pinned.Store(nil) }

// Done says that the shard has taken in the news up to a tick, and which ages it wants codes for.
func (r *Reader) Done(tick uint64, ages uint8) {
	r.seen.Store(tick)
	r.ages.Store(uint32(ages))
}

// Demand returns the last tick that every shard has seen, and the ages that any wants.
func (x *Exchange) Demand() (seen uint64, ages uint8) {
	seen = asleep
	for _, r := range x.readers {
		seen = min(seen, r.seen.Load())
		ages |= uint8(r.ages.Load())
	}
	return seen, ages
}

func (x *Exchange) pinned(f *Frame) bool {
	return slices.ContainsFunc(x.readers, func(r *Reader) bool { return r.pinned.Load() == f })
}
