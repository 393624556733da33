package asm

import (
	"math"
	"math/bits"
)

// Weights is a number, neither negative nor NaN, for each of 64 rows.
type Weights = [64]float32

// Accumulate adds terms to sums in the given rows.
func Accumulate(sums, terms *Weights, rows uint64) { accumulate(sums, terms, rows) }

// A Rank orders rows by weight, to one part in 2^17, and then puts the lower row first.
type Rank uint32

// Row returns the row that has the rank.
func (r Rank) Row() int { return int(^r & 63) }

// RankOf returns the rank of one row.
func RankOf(weights *Weights, row int) Rank {
	return Rank(math.Float32bits(weights[row&63])|63) - Rank(row)
}

// Heaviest returns the highest rank of the given rows, or zero if there are none.
func Heaviest(weights *Weights, rows uint64) Rank { return Rank(heaviest(weights, rows)) }

func accumulateGo(sums, terms *Weights, rows uint64) {
	for ; rows != 0; rows &= rows - 1 {
		row := bits.TrailingZeros64(rows) & 63
		sums[row] += terms[row]
	}
}

func heaviestGo(weights *Weights, rows uint64) (most uint32) {
	for ; rows != 0; rows &= rows - 1 {
		most = max(most, uint32(RankOf(weights, bits.TrailingZeros64(rows))))
	}
	return most
}
