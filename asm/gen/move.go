package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// move takes one position at a time as a vector, so a wider one would not help.
func move() {
	const lessThan, lessOrEqual, xyz = 1, 2, 0b111
	begin("moveAVX2", "func(f *byte, places *[64]uint32, to *byte, rows uint64) uint64")
	f, to := gotypes.NewComponent(named("Field"), pointer("f")), pointer("to")
	pages, count := Load(f.Field("Pages").Base(), GP64()), Load(f.Field("Pages").Len(), GP64())
	fences, touched := Load(f.Field("Fences").Base(), GP64()), Load(f.Field("Touched").Base(), GP64())
	words := Load(gotypes.NewComponent(named("Positions"), to).Field("Words").Base(), GP64())
	places, rows, left, step := pointer("places"), Load(Param("rows"), GP64()), GP64(), YMM()
	VBROADCASTSD(field(to, "Positions", "Step"), step)
	XORQ(left, left)
	CMPB(field(to, "Positions", "Flat"), U8(0))
	JNE(LabelRef("flat"))

	for _, loop := range []struct {
		name string
		load func(from Mem, x VecVirtual)
	}{
		{"solid", func(from Mem, x VecVirtual) { VMOVDQU(from, x) }},
		{"flat", func(from Mem, x VecVirtual) { VMOVQ(from, x) }},
	} {
		Label(loop.name)
		row, entry, number, at := GP64(), GP64(), GP64(), GP64()
		TZCNTQ(rows, row)
		MOVL(places.Idx(row, 4), entry.As32())
		DECL(entry.As32())
		MOVL(entry.As32(), number.As32())
		SHRL(U8(5), number.As32())
		CMPQ(number, count)
		JAE(LabelRef(loop.name + "Left"))

		point, wide := XMM(), YMM()
		IMULQ(field(to, "Positions", "Stride"), row)
		loop.load(Mem{Base: words, Index: row, Scale: 4}, point)
		VCVTDQ2PD(point, wide)
		VMULPD(step, wide, wide)
		VCVTPD2PSY(wide, point)

		above, below := XMM(), XMM()
		IMUL3Q(U32(sizeOf("Fence")), number, at)
		VMOVUPS(Mem{Base: fences, Index: at, Scale: 1}, above)
		VCMPPS(Imm(lessOrEqual), point, above, above)
		VCMPPS(Imm(lessThan), Mem{Base: fences, Index: at, Scale: 1, Disp: sizeOf("Fence") / 2}, point, below)
		VANDPS(above, below, below)
		VMOVMSKPS(below, at.As32())
		NOTL(at.As32())
		TESTL(U32(xyz), at.As32())
		JNZ(LabelRef(loop.name + "Left"))

		IMUL3Q(U32(sizeOf("Page")), number, at)
		ADDQ(pages, at)
		ANDL(U8(pageSize-1), entry.As32())
		for axis := range 3 {
			VEXTRACTPS(Imm(uint64(axis)), point, Mem{Base: at, Index: entry, Scale: 4, Disp: 4 * pageSize * axis})
		}
		XORL(at.As32(), at.As32())
		BTSQ(number, at)
		SHRL(U8(6), number.As32())
		ORQ(at, Mem{Base: touched, Index: number, Scale: 8})
		Label(loop.name + "Next")
		BLSRQ(rows, rows)
		JNZ(LabelRef(loop.name))
		JMP(LabelRef("done"))

		Label(loop.name + "Left")
		bit := GP64()
		BLSIQ(rows, bit)
		ORQ(bit, left)
		JMP(LabelRef(loop.name + "Next"))
	}
	Label("done")
	Store(left, ReturnIndex(0))
	VZEROUPPER()
	RET()
}
