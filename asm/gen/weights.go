package main

import (
	"sync"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// eachOfRows calls do for each vector of 64 values, with all ones in the lanes that the argument rows has.
func (v isa) eachOfRows(do func(offset int, mask VecVirtual)) {
	rows := Load(Param("rows"), GP64()).(GPVirtual)
	for first := 0; first < 64; first += v.lanes() {
		do(4*first, v.expand(rows.As32()))
		SHRQ(U8(v.lanes()), rows)
	}
}

func (v isa) accumulate() {
	v.begin("accumulate", "func(sums, terms *[64]float32, rows uint64)")
	sums, terms := pointer("sums"), pointer("terms")
	v.eachOfRows(func(offset int, x VecVirtual) {
		v.and(terms.Offset(offset), x)
		VADDPS(sums.Offset(offset), x, x)
		VMOVUPS(x, sums.Offset(offset))
	})
	v.end()
}

var rowNumbers = sync.OnceValue(func() Mem {
	table := GLOBL("rowNumbers", RODATA|NOPTR)
	for i := range 64 {
		DATA(4*i, U32(i))
	}
	return table
})

func (v isa) heaviest() {
	v.begin("heaviest", "func(weights *[64]float32, rows uint64) uint32")
	weights, low, most := pointer("weights"), v.splat(63), v.zero()
	v.eachOfRows(func(offset int, mask VecVirtual) {
		rank := v.load(weights.Offset(offset))
		v.or(low, rank)
		VPSUBD(rowNumbers().Offset(offset), rank, rank)
		v.and(mask, rank)
		VPMAXUD(rank, most, most)
	})
	result := GP32()
	VMOVD(v.reduce(most, VPMAXUD), result)
	Store(result, ReturnIndex(0))
	v.end()
}
