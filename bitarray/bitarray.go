// Package bitarray is sets of small integers, combined a vector of words at a time.
package bitarray

import (
	"iter"
	"math/bits"

	"github.com/repnode/repnode/asm"
)

// Set holds member i as bit i%64 of word i/64. It grows as needed; the zero value is empty.
type Set []uint64

// Grow makes room for at least the given number of words.
func (s *Set) Grow(words int) {
	if words > len(*s) {
		*s = append(*s, make([]uint64, words-len(*s))...)
	}
}

// Has reports whether i is a member.
func (s Set) Has(i uint32) bool { return s.Word(int(i/64))>>(i%64)&1 != 0 }

// Word returns members 64w to 64w+63 as a mask.
func (s Set) Word(w int) uint64 {
	if w < len(s) {
		return s[w]
	}
	return 0
}

// Add makes i a member.
func (s *Set) Add(i uint32) { s.AddWord(int(i/64), 1<<(i%64)) }

// AddWord adds a mask of members to word w.
func (s *Set) AddWord(w int, mask uint64) {
	s.Grow(w + 1)
	(*s)[w] |= mask
}

// Remove makes i no member.
func (s Set) Remove(i uint32) {
	if w := int(i / 64); w < len(s) {
		s[w] &^= 1 << (i % 64)
	}
}

// Put adds or removes i.
func (s *Set) Put(i uint32, member bool) {
	if member {
		s.Add(i)
	} else {
		s.Remove(i)
	}
}

// Or adds the members of other.
func (s *Set) Or(other Set) {
	s.Grow(len(other))
	asm.Or(*s, other)
}

// AndNot removes the members of other.
func (s Set) AndNot(other Set) { asm.AndNot(s, other) }

// CopyFrom makes the set equal to other, in its own memory.
func (s *Set) CopyFrom(other Set) { *s = append((*s)[:0], other...) }

// Empty reports whether the set has no member.
func (s Set) Empty() bool { return asm.FirstNonZero(s) == len(s) }

// Words yields each word that has members, with its number.
func (s Set) Words() iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		for w := s.nextWord(0); w < len(s); w = s.nextWord(w + 1) {
			if !yield(w, s[w]) {
				return
			}
		}
	}
}

func (s Set) nextWord(w int) int {
	if w >= len(s) || s[w] != 0 {
		return w
	}
	return w + asm.FirstNonZero(s[w:])
}

// All yields the members in rising order. The one just yielded may be removed.
func (s Set) All() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for w := s.nextWord(0); w < len(s); w = s.nextWord(w + 1) {
			for mask := s[w]; mask != 0; mask &= mask - 1 {
				if !yield(uint32(w*64 + bits.TrailingZeros64(mask))) {
					return
				}
			}
		}
	}
}

// Bits yields the positions of the ones in a word, lowest first.
func Bits(mask uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; mask != 0; mask &= mask - 1 {
			if !yield(bits.TrailingZeros64(mask) & 63) {
				return
			}
		}
	}
}

// Runs yields the start and end of each run of ones in a word.
func Runs(mask uint64) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for mask != 0 {
			carried := mask + mask&-mask
			if !yield(bits.TrailingZeros64(mask), bits.TrailingZeros64(carried)) {
				return
			}
			mask &= carried
		}
	}
}
