package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// pack needs no vectors, only the shifts of BMI2 that the compiler may not assume.
func pack() {
	begin("packBMI2", "func(buf []byte, s *byte, codes []uint64, indices *[64]uint32, rows uint64) uint8")
	buf, codes := Mem{Base: Load(Param("buf").Base(), GP64())}, Mem{Base: Load(Param("codes").Base(), GP64())}
	s, indices, rows := pointer("s"), pointer("indices"), Load(Param("rows"), GP64())
	at, pending, n, lengths := GP64(), GP64(), GP64(), GP64()
	state := map[string]Register{"At": at, "Pending": pending, "N": n}
	names := []string{"At", "Pending", "N"}
	for _, name := range names {
		MOVQ(field(s, "Stream", name), state[name])
	}
	XORQ(lengths, lengths)
	TESTQ(rows, rows)
	JZ(LabelRef("done"))

	Label("next")
	code, length, whole := GP64(), GP64(), GP64()
	TZCNTQ(rows, code)
	MOVL(indices.Idx(code, 4), code.As32())
	MOVQ(codes.Idx(code, 8), code)
	MOVBLZX(code.As8(), length.As32())
	SHRQ(U8(8), code)
	SHLXQ(n, code, code)
	ORQ(code, pending)
	MOVQ(pending, buf.Idx(at, 1))
	ADDQ(length, n)
	DECQ(length)
	ORQ(length, lengths)
	MOVQ(n, whole)
	ANDQ(U8(7), n)
	SUBQ(n, whole)
	SHRXQ(whole, pending, pending)
	SHRQ(U8(3), whole)
	ADDQ(whole, at)
	BLSRQ(rows, rows)
	JNZ(LabelRef("next"))

	Label("done")
	for _, name := range names {
		MOVQ(state[name], field(s, "Stream", name))
	}
	Store(lengths.As8(), ReturnIndex(0))
	RET()
}

func prefetch() {
	TEXT("prefetch", NOSPLIT, "func(address *byte)")
	PREFETCHT0(pointer("address"))
	RET()
}

func prefetchEach() {
	TEXT("prefetchEach", NOSPLIT, "func(addresses []uintptr)")
	addresses, n := slice("addresses")
	Label("next")
	DECQ(n)
	JS(LabelRef("done"))
	at := GP64()
	MOVQ(addresses, at)
	PREFETCHT0(Mem{Base: at})
	advance(addresses, 8)
	JMP(LabelRef("next"))
	Label("done")
	RET()
}

func prefetchRun() {
	const line = 64
	TEXT("prefetchRun", NOSPLIT, "func(start *byte, bytes uintptr)")
	at, end := pointer("start"), Load(Param("bytes"), GP64())
	ADDQ(at.Base, end)
	ANDQ(I8(-line), at.Base)
	Label("next")
	PREFETCHT0(at)
	advance(at, line)
	CMPQ(at.Base, end)
	JB(LabelRef("next"))
	RET()
}

func prefetchCodes() {
	TEXT("prefetchCodes", NOSPLIT, "func(codes []uint64, indices *[64]uint32, rows uint64)")
	codes, indices, rows := Mem{Base: Load(Param("codes").Base(), GP64())}, pointer("indices"), Load(Param("rows"), GP64())
	Label("next")
	TESTQ(rows, rows)
	JZ(LabelRef("done"))
	row, less := GP64(), GP64()
	TZCNTQ(rows, row) // a CPU without BMI runs this as BSF, with the same result
	MOVL(indices.Idx(row, 4), row.As32())
	PREFETCHT0(codes.Idx(row, 8))
	LEAQ(Mem{Base: rows, Disp: -1}, less)
	ANDQ(less, rows)
	JMP(LabelRef("next"))
	Label("done")
	RET()
}
