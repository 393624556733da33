package asm

import (
	"encoding/binary"
	"math/bits"
)

// Stream is the end of a run of bits that is being written to a buffer, lowest bit first.
type Stream struct {
	At      int    // the byte that has the pending bits
	Pending uint64 // the bits after the last whole byte
	N       uint   // how many those are
}

// Put writes up to MaxCodeBits, and stores 8 bytes to do so. The other bits of v must be zero.
func (s Stream) Put(buf []byte, v uint64, length uint) Stream {
	pending, n := s.Pending|v<<(s.N&7), s.N+length
	binary.LittleEndian.PutUint64(buf[s.At:s.At+8], pending)
	return Stream{s.At + int(n/8), pending >> (n & 56), n & 7}
}

// PackRoom is the most bytes that Pack stores.
const PackRoom = 64*32 + 8

// Pack writes codes[indices[row]] for each of the rows. If one of those is empty or longer than a Code
// holds, it reports false, and what it wrote is of no use.
// The assembly does not check that those indices are within codes.
func Pack(buf []byte, s *Stream, codes []Code, indices *[64]uint32, rows uint64) bool {
	return pack(buf[:s.At+PackRoom], s, codes, indices, rows) < 64
}

func packGo(buf []byte, s *Stream, codes []Code, indices *[64]uint32, rows uint64) (lengths uint8) {
	end := *s
	for ; rows != 0; rows &= rows - 1 {
		code := codes[indices[bits.TrailingZeros64(rows)&63]]
		end, lengths = end.Put(buf, code>>8, uint(uint8(code))), lengths|(uint8(code)-1)
	}
	*s = end
	return lengths
}
