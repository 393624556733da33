package asm

import "math/bits"

// Probe returns those of the given rows whose index is a member of set.
// The vector kernels do not check that those indices are within set.
func Probe(set []uint64, indices *[64]uint32, rows uint64) uint64 { return probe(set, indices, rows) }

func probeGo(set []uint64, indices *[64]uint32, rows uint64) uint64 {
	var absent uint64
	for left := rows; left != 0; left &= left - 1 {
		if i := indices[bits.TrailingZeros64(left)&63]; set[i/64]&(1<<(i%64)) == 0 {
			absent |= left & -left
		}
	}
	return rows &^ absent
}
