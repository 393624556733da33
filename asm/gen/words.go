package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// overWords runs vector over whole vectors of n words and scalar over the rest, counting in i.
func (v isa) overWords(i, n Register, vector, scalar func()) {
	XORQ(i, i)
	whole := GP64()
	MOVQ(n, whole)
	ANDQ(I8(-v.bytes/8), whole)

	Label("vector")
	CMPQ(i, whole)
	JAE(LabelRef("scalar"))
	vector()
	ADDQ(U8(v.bytes/8), i)
	JMP(LabelRef("vector"))

	Label("scalar")
	CMPQ(i, n)
	JAE(LabelRef("done"))
	scalar()
	INCQ(i)
	JMP(LabelRef("scalar"))
	Label("done")
}

func (v isa) wordwise(name string, vector func(src Op, dst VecVirtual), scalar func(src Register, dst Mem)) {
	v.begin(name, "func(dst, src []uint64)")
	dst, n := slice("dst")
	src := Mem{Base: Load(Param("src").Base(), GP64())}
	i := GP64()
	dst, src = dst.Idx(i, 8), src.Idx(i, 8)
	v.overWords(i, n, func() {
		x := v.load(dst)
		vector(v.load(src), x)
		VMOVUPS(x, dst)
	}, func() {
		x := GP64()
		MOVQ(src, x)
		scalar(x, dst)
	})
	v.end()
}

func (v isa) firstNonZero() {
	v.begin("firstNonZero", "func(words []uint64) int")
	words, n := slice("words")
	i := GP64()
	words = words.Idx(i, 8)
	v.overWords(i, n, func() {
		if x := v.load(words); v.wide() {
			k := K()
			VPTESTMQ(x, x, k)
			KORTESTB(k, k)
		} else {
			VPTEST(x, x)
		}
		JNZ(LabelRef("scalar"))
	}, func() {
		CMPQ(words, U8(0))
		JNE(LabelRef("done"))
	})
	Store(i, ReturnIndex(0))
	v.end()
}

func (v isa) probe() {
	v.begin("probe", "func(set []uint64, indices *[64]uint32, rows uint64) uint64")
	set := Mem{Base: Load(Param("set").Base(), GP64())}
	indices, rows := pointer("indices"), Load(Param("rows"), GP64()).(GPVirtual)
	low5, members, shift := v.splat(31), GP64(), GP64()
	XORQ(members, members)
	XORQ(shift, shift)

	Label("next")
	index, word, at := v.load(indices), v.zero(), v.vec()
	VPSRLD(Imm(5), index, at)
	if v.wide() {
		k := K()
		KMOVW(rows.As32(), k)
		VPGATHERDD(set.Idx(at, 4), k, word)
	} else {
		VPGATHERDD(v.expand(rows.As32()), set.Idx(at, 4), word)
	}
	VANDNPS(low5, index, index) // 31 - index%32
	VPSLLVD(index, word, word)
	found := v.signs(word)
	SHLXQ(shift, found, found)
	ORQ(found, members)
	advance(indices, v.bytes)
	ADDQ(U8(v.lanes()), shift)
	SHRQ(U8(v.lanes()), rows)
	JNZ(LabelRef("next"))

	Store(members, ReturnIndex(0))
	v.end()
}
