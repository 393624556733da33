// Package wire is the grammar of repnode's packets, each writer beside its reader, and the reliable
// channels that run inside them. docs/protocol.md describes the same bytes.
//
// It has no sockets and no clock. A reader trusts nothing: on bad input it fails, reads zeros from
// then on, and allocates no more than the limits it was given.
package wire

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/pool"
)

// ErrMalformed is what a Reader fails with.
var ErrMalformed = errors.New("malformed packet")

// maxBits is the most that one call reads or writes.
const maxBits = 56

// Writer appends bits to a buffer, lowest bit first. The zero value is ready.
type Writer struct {
	buf []byte // it holds the pending bits too
	end asm.Stream
}

// Reset empties the writer and keeps its buffer.
func (w *Writer) Reset() { w.end = asm.Stream{} }

// Len returns the number of bits written.
func (w *Writer) Len() int { return w.end.At*8 + int(w.end.N) }

// Bytes pads to a whole byte and returns all that was written.
func (w *Writer) Bytes() []byte {
	w.Bits(0, -w.end.N&7)
	return w.buf[:w.end.At]
}

// reserve makes room for n more bytes and the 8-byte store that may write the last of them.
func (w *Writer) reserve(n int) {
	if need := w.end.At + n + 8; need > len(w.buf) {
		w.buf = pool.Resize(w.buf, max(need, 2*len(w.buf), 256))
	}
}

// Bits writes the n low bits of v, whose other bits must be zero.
func (w *Writer) Bits(v uint64, n uint) {
	w.reserve(0)
	w.end = w.end.Put(w.buf, v, n)
}

// Bool writes one bit.
func (w *Writer) Bool(b bool) {
	if b {
		w.Bits(1, 1)
	} else {
		w.Bits(0, 1)
	}
}

// Wide is Bits for up to 64 bits.
func (w *Writer) Wide(v uint64, n uint) {
	if n > maxBits {
		w.Bits(v&(1<<32-1), 32)
		v, n = v>>32, n-32
	}
	w.Bits(v, n)
}

// Number writes v, which is below 2^55, as an Exp-Golomb code of the given order.
func (w *Writer) Number(v uint64, order uint) {
	code, length := asm.Golomb(v, order)
	if length > maxBits { // the same code, with its zeros written apart
		top := uint(bits.Len64(v+1<<order) - 1)
		w.Bits(0, top-order)
		code, length = (v+1<<order-1<<top)<<1|1, top+1
	}
	w.Bits(code, length)
}

// Blob writes a length and that many bytes.
func (w *Writer) Blob(b []byte) {
	w.Number(uint64(len(b)), blobOrder)
	w.Append(b, 8*len(b))
}

const blobOrder = 4

// Append writes the first n bits of b.
func (w *Writer) Append(b []byte, n int) {
	w.reserve(n / 8)
	buf, end := w.buf, w.end
	for ; n >= 64; b, n = b[7:], n-maxBits {
		end = end.Put(buf, binary.LittleEndian.Uint64(b)&(1<<maxBits-1), maxBits)
	}
	w.end = end
	w.Wide(load(b)&(1<<n-1), uint(n))
}

// AppendFrom writes all that another writer holds.
func (w *Writer) AppendFrom(other *Writer) { w.Append(other.buf, other.Len()) }

// load returns the first 8 bytes of b, with zeros for those that it lacks.
func load(b []byte) uint64 {
	if len(b) >= 8 {
		return binary.LittleEndian.Uint64(b)
	}
	var padded [8]byte
	copy(padded[:], b)
	return binary.LittleEndian.Uint64(padded[:])
}

// Reader reads what a Writer wrote.
type Reader struct {
	buf     []byte
	at, end int    // in bits; the reader has failed once it is past the end
	tail    uint64 // the 64 bits before the end, so that no read needs a call or bytes beyond it
}

// NewReader returns a reader of b.
func NewReader(b []byte) Reader {
	last := b[max(len(b)-8, 0):]
	return Reader{buf: b, end: 8 * len(b), tail: load(last) << (64 - 8*len(last))}
}

// Fail marks the input as malformed.
func (r *Reader) Fail() { r.at = r.end + 1 }

// Failed reports whether the input was malformed.
func (r *Reader) Failed() bool { return r.at > r.end }

// Err returns ErrMalformed if the input was.
func (r *Reader) Err() error {
	if r.Failed() {
		return ErrMalformed
	}
	return nil
}

func (r *Reader) left() int { return r.end - r.at }

// peek returns at least the next 57 bits, with zeros for those past the end.
func (r *Reader) peek() uint64 {
	if r.end-r.at < 64 {
		return r.tail >> uint(64-r.end+r.at)
	}
	return binary.LittleEndian.Uint64(r.buf[r.at>>3:]) >> (r.at & 7)
}

// Bits reads n bits, at most 56.
func (r *Reader) Bits(n uint) uint64 {
	v := r.peek()
	if r.at += int(n); r.at > r.end {
		return 0
	}
	return v & (1<<(n&63) - 1)
}

// Bool reads one bit.
func (r *Reader) Bool() bool { return r.Bits(1) != 0 }

// Wide is Bits for up to 64 bits.
func (r *Reader) Wide(n uint) uint64 {
	if n > maxBits {
		return r.Bits(32) | r.Bits(n-32)<<32
	}
	return r.Bits(n)
}

// Number reads an Exp-Golomb code of the given order.
func (r *Reader) Number(order uint) uint64 {
	next := r.peek()
	zeros := uint(bits.TrailingZeros64(next | 1<<maxBits))
	top := zeros + order
	if r.at += int(zeros + 1 + top); top >= maxBits || r.Failed() {
		r.Fail()
		return 0
	}
	if next = next >> (zeros & 63) >> 1; zeros+top >= maxBits { // the rest is past this peek
		r.at -= int(top)
		next = r.Bits(top)
	}
	high := uint64(1) << (top & 63)
	return next&(high-1) + high - 1<<(order&63)
}

// Below reads a Number that must be below limit.
func (r *Reader) Below(limit int, order uint) int {
	v := r.Number(order)
	if limit <= 0 || v >= uint64(limit) || r.Failed() {
		r.Fail()
		return 0
	}
	return int(v)
}

// Blob reads at most limit bytes into dst's memory.
func (r *Reader) Blob(dst []byte, limit int) []byte {
	n := r.Below(min(limit, r.left()/8)+1, blobOrder)
	dst = pool.Resize(dst, n)
	rest := dst
	for ; len(rest) >= 8; rest = rest[7:] {
		binary.LittleEndian.PutUint64(rest, r.Bits(maxBits))
	}
	for i := range rest {
		rest[i] = byte(r.Bits(8))
	}
	return dst
}
