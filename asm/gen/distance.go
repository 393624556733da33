package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const pageSize = 32

// eye is an asm.Eye with each field in every lane.
type eye struct {
	at     [3]VecVirtual
	scales [2]VecVirtual // inner, outer
}

func (v isa) loadEye() eye {
	at := pointer("eye")
	get := func(name string) VecVirtual { return v.broadcast(field(at, "Eye", name)) }
	return eye{[3]VecVirtual{get("X"), get("Y"), get("Z")}, [2]VecVirtual{get("Inner"), get("Outer")}}
}

// spheres returns the squared distances and both scaled radii of one vector of a page.
func (v isa) spheres(page Mem, first int, e eye) (distance VecVirtual, radii [2]VecVirtual) {
	column := func(c int) Mem { return page.Offset(4 * (c*pageSize + first)) }
	for axis, at := range e.at {
		d := v.vec()
		VSUBPS(column(axis), at, d)
		VMULPS(d, d, d)
		if axis == 0 {
			distance = d
		} else {
			VADDPS(d, distance, distance)
		}
	}
	for i, scale := range e.scales {
		radii[i] = v.vec()
		VMULPS(column(3), scale, radii[i])
	}
	return distance, radii
}

func (v isa) scan() {
	v.begin("scan", "func(pages, watches []byte, eye *byte) uint32")
	pages := Load(Param("pages").Base(), GP64())
	watch, n := slice("watches")
	e, crossed := v.loadEye(), GP32()
	XORL(crossed, crossed)
	TESTQ(n, n)
	JZ(LabelRef("done"))

	Label("next")
	page := GP64()
	MOVL(field(watch, "Watch", "Page"), page.As32())
	IMUL3Q(U32(sizeOf("Page")), page, page)
	ADDQ(pages, page)
	var masks [2]Register
	for first := 0; first < pageSize; first += v.lanes() {
		distance, radii := v.spheres(Mem{Base: page}, first, e)
		for i, r := range radii {
			VMULPS(r, r, r)
			if hits := v.atMost(distance, r).As32(); first == 0 {
				masks[i] = hits
			} else {
				SHLL(U8(first), hits)
				ORL(hits, masks[i])
			}
		}
	}
	inner, outer := field(watch, "Watch", "Inner"), field(watch, "Watch", "Outer")
	entered, left := GP32(), GP32()
	MOVL(inner, entered)
	ANDNL(masks[0], entered, entered)
	ANDNL(outer, masks[1], left)
	ORL(left, entered)
	MOVL(masks[0], inner)
	MOVL(masks[1], outer)
	MOVL(entered, field(watch, "Watch", "Crossed"))
	ORL(entered, crossed)
	advance(watch, sizeOf("Watch"))
	DECQ(n)
	JNZ(LabelRef("next"))

	Label("done")
	Store(crossed, ReturnIndex(0))
	v.end()
}

func (v isa) slack() {
	const infinity, magnitude = 0x7f800000, 0x7fffffff
	v.begin("slack", "func(page, eye *byte, inner, outer uint32) float32")
	page, e := pointer("page"), v.loadEye()
	least, abs := v.splat(infinity), v.splat(magnitude)
	var ignored [2]Register
	for i, name := range []string{"inner", "outer"} {
		ignored[i] = Load(Param(name), GP32())
		NOTL(ignored[i])
	}
	for first := 0; first < pageSize; first += v.lanes() {
		distance, radii := v.spheres(page, first, e)
		VSQRTPS(distance, distance)
		for i, r := range radii {
			VSUBPS(r, distance, r)
			v.and(abs, r)
			v.or(v.expand(ignored[i]), r)
			SHRL(U8(v.lanes()), ignored[i])
			VPMINUD(r, least, least)
		}
	}
	v.reduce(least, VPMINUD)
	VZEROUPPER()
	Store(least.AsX(), ReturnIndex(0))
	RET()
}

func (v isa) valuesAtMost() {
	v.begin("atMost", "func(values *byte, limit float32) uint64")
	values, limit, mask := pointer("values"), v.vec(), GP64()
	VBROADCASTSS(Load(Param("limit"), XMM()), limit)
	XORQ(mask, mask)
	for first := 0; first < 64; first += v.lanes() {
		spare := v.vec()
		VMOVAPS(limit, spare)
		hits := v.atMost(v.load(values.Offset(4*first)), spare)
		SHLQ(U8(first), hits)
		ORQ(hits, mask)
	}
	Store(mask, ReturnIndex(0))
	v.end()
}
