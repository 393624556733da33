// Command gen writes the assembly of package asm. Each kernel is described once, for a vector of
// either width.
package main

import (
	"fmt"
	"sync"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func main() {
	ConstraintExpr("!purego")
	declareTypes()
	for _, v := range []isa{{"AVX512", 64}, {"AVX2", 32}} {
		v.wordwise("or", v.or, func(src Register, dst Mem) { ORQ(src, dst) })
		v.wordwise("andNot", v.andNot, func(src Register, dst Mem) { NOTQ(src); ANDQ(src, dst) })
		v.firstNonZero()
		v.scan()
		v.slack()
		v.valuesAtMost()
		v.encodeMotion()
		v.probe()
		v.accumulate()
		v.heaviest()
	}
	pack()
	move()
	pollWindow()
	prefetch()
	prefetchEach()
	prefetchCodes()
	prefetchRun()
	Generate()
}

// isa is an instruction set. Its methods cover the places where the two differ.
type isa struct {
	name  string
	bytes int
}

func (v isa) wide() bool { return v.bytes == 64 }

// lanes is the number of 32-bit values in a vector.
func (v isa) lanes() int { return v.bytes / 4 }

// begin starts a kernel. Its signature has bytes in place of package asm's types; go vet holds it
// to the declaration in kernels_amd64.go.
func (v isa) begin(name, signature string) { begin(name+v.name, signature) }

func begin(name, signature string) {
	TEXT(name, NOSPLIT, signature)
	AllocLocal(8) // gives it a frame pointer, without which perf leaves its caller out of stacks
}

func (v isa) end() {
	VZEROUPPER()
	RET()
}

func (v isa) vec() VecVirtual {
	if v.wide() {
		return ZMM()
	}
	return YMM()
}

func (v isa) zero() VecVirtual {
	x := v.vec()
	VXORPS(x, x, x)
	return x
}

func (v isa) load(from Mem) VecVirtual {
	x := v.vec()
	VMOVUPS(from, x)
	return x
}

func (v isa) broadcast(from Mem) VecVirtual {
	x := v.vec()
	VPBROADCASTD(from, x)
	return x
}

var constants = map[uint32]Mem{}

// splat returns a vector of copies of c.
func (v isa) splat(c uint32) VecVirtual {
	if _, ok := constants[c]; !ok {
		constants[c] = ConstData(fmt.Sprintf("x%x", c), U32(c))
	}
	return v.broadcast(constants[c])
}

func (v isa) or(src Op, dst VecVirtual)  { VORPS(src, dst, dst) }
func (v isa) and(src Op, dst VecVirtual) { VANDPS(src, dst, dst) }

func (v isa) andNot(src Op, dst VecVirtual) { VANDNPS(dst, src, dst) }

// halves widens the 32-bit values of x to two vectors of 64-bit values.
func (v isa) halves(x VecVirtual) [2]VecVirtual {
	low, high := v.vec(), v.vec()
	if v.wide() {
		VPMOVZXDQ(x.AsY(), low)
		VEXTRACTI64X4(Imm(1), x, high.AsY())
		VPMOVZXDQ(high.AsY(), high)
	} else {
		VPMOVZXDQ(x.AsX(), low)
		VEXTRACTI128(Imm(1), x, high.AsX())
		VPMOVZXDQ(high.AsX(), high)
	}
	return [2]VecVirtual{low, high}
}

// bitToSign is the shifts that take bit i of lane i to that lane's sign.
var bitToSign = sync.OnceValue(func() Mem {
	table := GLOBL("bitToSign", RODATA|NOPTR)
	for i := range 16 {
		DATA(4*i, U32(31-i))
	}
	return table
})

// expand returns all ones in each lane whose bit of mask is set.
func (v isa) expand(mask Register) VecVirtual {
	x := v.vec()
	VMOVD(mask, x.AsX())
	VPBROADCASTD(x.AsX(), x)
	VPSLLVD(bitToSign(), x, x)
	VPSRAD(Imm(31), x, x)
	return x
}

// signs returns the top bit of each 32-bit value.
func (v isa) signs(x VecVirtual) GPVirtual {
	out := GP64()
	if v.wide() {
		k := K()
		VPMOVD2M(x, k)
		KMOVW(k, out.As32())
	} else {
		VMOVMSKPS(x, out.As32())
	}
	return out
}

// atMost returns a bit for each float of a that is not above its fellow in b, which it may overwrite.
func (v isa) atMost(a, b VecVirtual) GPVirtual {
	const lessOrEqual = 2
	if !v.wide() {
		VCMPPS(Imm(lessOrEqual), b, a, b)
		return v.signs(b)
	}
	k, out := K(), GP64()
	VCMPPS(Imm(lessOrEqual), b, a, k)
	KMOVW(k, out.As32())
	return out
}

// reduce combines all the 32-bit values of x into its first.
func (v isa) reduce(x VecVirtual, combine func(...Op)) Register {
	other := v.vec()
	if v.wide() {
		VEXTRACTI64X4(Imm(1), x, other.AsY())
		combine(other.AsY(), x.AsY(), x.AsY())
	}
	VEXTRACTF128(Imm(1), x.AsY(), other.AsX())
	combine(other.AsX(), x.AsX(), x.AsX())
	for _, swap := range []uint64{0b01_00_11_10, 0b10_11_00_01} {
		VPSHUFD(Imm(swap), x.AsX(), other.AsX())
		combine(other.AsX(), x.AsX(), x.AsX())
	}
	return x.AsX()
}

// pointer loads a pointer argument.
func pointer(name string) Mem { return Mem{Base: Load(Param(name), GP64())} }

// slice loads a slice argument's address and length.
func slice(name string) (Mem, Register) {
	return Mem{Base: Load(Param(name).Base(), GP64())}, Load(Param(name).Len(), GP64())
}
