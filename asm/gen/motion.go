package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const (
	maxCodeBits = 56
	maxLaneBits = 32
	residualCap = 1<<23 - 1
	floatBias   = 127
)

func (v isa) encodeMotion() {
	v.begin("encodeMotion", "func(codes, m *byte, rows uint64)")
	codes, m := pointer("codes"), pointer("m")
	rows := Load(Param("rows"), GP64())
	motion := gotypes.NewComponent(named("Motion"), m)
	column := func(name string) Mem { return Mem{Base: Load(motion.Field(name).Base(), GP64())} }
	now, base, before := column("Now"), column("Base"), column("Before")
	age, one := v.broadcast(field(m, "Motion", "Age")), v.splat(1)

	Label("rows")
	TESTQ(U32(1<<v.lanes()-1), rows)
	JZ(LabelRef("skip"))
	lane, left, offset := column("Lanes"), Load(motion.Field("Lanes").Len(), GP64()), GP64()
	XORQ(offset, offset)
	length := v.broadcast(field(m, "Motion", "Lead"))
	out := [2]VecVirtual{v.zero(), v.zero()}
	TESTQ(left, left)
	JZ(LabelRef("pack"))

	Label("lane")
	residual := v.residual(now.Idx(offset, 1), base.Idx(offset, 1), before.Idx(offset, 1), age, lane)
	code, codeLength := v.golomb(residual, v.broadcast(field(lane, "Lane", "Order")), one)
	at := v.halves(length)
	for i, half := range v.halves(code) {
		VPSLLVQ(at[i], half, half)
		v.or(half, out[i])
	}
	VPADDD(codeLength, length, length)
	advance(lane, sizeOf("Lane"))
	ADDQ(U32(sizeOf("Column")), offset)
	DECQ(left)
	JNZ(LabelRef("lane"))

	Label("pack")
	// A shift by 64 or more clears, which is how a code that is too long becomes zero.
	shift := v.excess(length, maxCodeBits)
	shifts := v.halves(shift)
	for i, half := range v.halves(length) {
		VPSLLQ(Imm(8), out[i], out[i])
		v.or(half, out[i])
		VPSLLVQ(shifts[i], out[i], out[i])
		VMOVUPS(out[i], codes.Offset(i*v.bytes))
	}

	Label("skip")
	advance(codes, 2*v.bytes)
	for _, c := range []Mem{now, base, before} {
		advance(c, v.bytes)
	}
	SHRQ(U8(v.lanes()), rows)
	JNZ(LabelRef("rows"))
	v.end()
}

// residual is asm.Lane.Residual of asm.Predict, capped.
func (v isa) residual(now, base, before Mem, age VecVirtual, lane Mem) VecVirtual {
	from, step, r := v.load(base), v.vec(), v.load(now)
	VPSUBD(before, from, step)
	VPMULLD(age, step, step)
	VPSUBD(from, r, r)
	VPSUBD(step, r, r)
	wrap, sign := v.broadcast(field(lane, "Lane", "Wrap")), v.vec()
	VPSLLVD(wrap, r, r)
	VPSRAVD(wrap, r, r)
	VPSRAD(Imm(31), r, sign)
	VPADDD(r, r, r)
	VXORPS(sign, r, r)
	VPMINUD(v.splat(residualCap), r, r)
	return r
}

// golomb is asm.Golomb. A code over maxLaneBits gets a length of 64 or more.
func (v isa) golomb(x, order, one VecVirtual) (code, length VecVirtual) {
	power, top, zeros := v.vec(), v.vec(), v.vec()
	VPSLLVD(order, one, power)
	VPADDD(power, x, x)
	VCVTDQ2PS(x, top) // AVX2 cannot count leading zeros, but an exponent is as good
	VPSRLD(Imm(23), top, top)
	VPSUBD(v.splat(floatBias), top, top)
	VPSUBD(order, top, zeros)
	VPSLLVD(top, one, power)
	VXORPS(power, x, x)
	VPADDD(x, x, x)
	v.or(one, x)
	VPSLLVD(zeros, x, x)
	VPADDD(zeros, top, top)
	VPADDD(one, top, top)
	v.or(v.excess(top, maxLaneBits), top)
	return x, top
}

// excess returns 127 where x is over limit and 0 elsewhere.
func (v isa) excess(x VecVirtual, limit uint32) VecVirtual {
	over := v.splat(limit)
	VPSUBD(x, over, over)
	VPSRAD(Imm(31), over, over)
	VPSRLD(Imm(25), over, over)
	return over
}
