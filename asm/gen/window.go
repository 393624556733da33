package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// pollWindow takes one row at a time as a vector: a gather of one field from many values is no faster than
// plain loads.
func pollWindow() {
	const notAnInteger = 1 << 31 // what a conversion gives for NaN, or for too much
	v := isa{"AVX2", 32}
	TEXT("pollWindowAVX2", NOSPLIT, "func(w, p *byte, rows uint64) uint64")
	changes := AllocLocal(64) // by row: a bit for each word that changed
	w, p, rows, left := pointer("w"), pointer("p"), Load(Param("rows"), GP64()), GP64()
	of := func(name string) Mem { return field(w, "Window", name) }
	scalar := func(from Mem) Register {
		r := GP64()
		MOVQ(from, r)
		return r
	}
	values, words := scalar(field(p, "Polling", "Values")), scalar(field(p, "Polling", "Words"))
	stride, offset := scalar(field(p, "Polling", "Stride")), scalar(of("Offset"))
	stamp, invalid, zero := v.broadcast(field(p, "Polling", "Stamp")), v.splat(notAnInteger), v.zero()
	read, pick, write, made := v.load(of("Read")), v.load(of("Pick")), v.load(of("Write")), v.load(of("Values"))
	VMOVUPS(zero, changes)
	VMOVUPS(zero, changes.Offset(32))
	XORQ(left, left)

	Label("row")
	row, at, x := GP64(), GP64(), v.vec()
	TZCNTQ(rows, row)
	MOVQ(Mem{Base: values, Index: row, Scale: 8}, at)
	VPMASKMOVD(Mem{Base: at, Index: offset, Scale: 1}, read, x)
	VPERMD(x, pick, x)

	steps, high, bad := v.vec(), v.vec(), v.vec()
	VPAND(of("Floats"), x, steps)
	VEXTRACTI128(Imm(1), steps, high.AsX())
	for i, half := range []VecVirtual{steps, high} {
		VCVTPS2PD(half.AsX(), half)
		VMULPD(of("PerStep").Offset(32*i), half, half)
		VCVTPD2DQY(half, half.AsX())
	}
	VINSERTI128(Imm(1), high.AsX(), steps, steps)
	VPCMPEQD(invalid, steps, bad)
	VPAND(of("Raw"), x, x)
	VPOR(steps, x, x)
	VPSLLVD(of("Left"), x, x)
	VPSRAVD(of("Right"), x, x)
	VPAND(of("Keep"), x, x)

	above, within := v.vec(), v.vec()
	VPSUBD(of("Min"), x, above)
	VPMINUD(of("Span"), above, within)
	VPXOR(above, within, within)
	VPOR(within, bad, bad)
	VPTEST(bad, bad)
	JNZ(LabelRef("left"))

	old, same, mask := v.vec(), v.vec(), GP32()
	MOVQ(row, at)
	IMULQ(stride, at)
	VPMASKMOVD(Mem{Base: words, Index: at, Scale: 1}, write, old)
	VPBLENDVB(made, x, old, x)
	VPCMPEQD(x, old, same)
	VMOVMSKPS(same, mask)
	NOTL(mask)
	MOVB(mask.As8(), changes.Idx(row, 1))
	VMOVD(mask, same.AsX())
	VPBROADCASTD(same.AsX(), same)
	VPAND(of("Stamps"), same, same)
	VPCMPEQD(zero, same, same)
	VPBLENDVB(same, x, stamp, x)
	VPMASKMOVD(x, write, Mem{Base: words, Index: at, Scale: 1})
	Label("next")
	BLSRQ(rows, rows)
	JNZ(LabelRef("row"))

	halves := [2]VecVirtual{v.load(changes), v.load(changes.Offset(32))}
	for set := range 4 {
		wanted := v.vec()
		VPBROADCASTB(of("Sets").Offset(set), wanted)
		for i, half := range halves {
			none, changed := v.vec(), GP32()
			VPAND(wanted, half, none)
			VPCMPEQB(zero, none, none)
			VPMOVMSKB(none, changed)
			NOTL(changed)
			ORL(changed, field(p, "Polling", "Changed").Offset(8*set+4*i))
		}
	}
	Store(left, ReturnIndex(0))
	v.end()

	Label("left")
	bit := GP64()
	BLSIQ(rows, bit)
	ORQ(bit, left)
	JMP(LabelRef("next"))
}
