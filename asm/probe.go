package asm

import "math/bits"

// Probe returns those of the given rows whose index is a member of set.
// The vector kernels do not check that those indices are within set.
func Probe(set []uint64, indices *[64]uint32, rows uint64) uint64 { return probe(set, indices, rows) }

func probeGo(set []uint64, indices *[64]uint32, rows uint64) (members uint64) {
	for ; rows != 0; rows &= rows - 1 {
		row := bits.TrailingZeros64(rows) & 63
		i := indices[row]
		members |= set[i/64] >> (i % 64) & 1 << row
	}
	return members
}
