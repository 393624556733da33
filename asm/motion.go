package asm

import "math/bits"

// Column is one integer of each of a block's 64 objects.
type Column = [64]int32

// A Code is up to MaxCodeBits of output: the bits, first one lowest, above an 8-bit length.
// Zero stands for output that did not fit.
type Code = uint64

// MaxCodeBits is what a Code holds.
const MaxCodeBits = 56

const (
	maxLaneBits = 32
	// A residual this large overflows maxLaneBits at any order, and still converts exactly to the
	// float32 from which the vector kernels read its length.
	residualCap = 1<<23 - 1
	// MaxOrder is the largest Exp-Golomb order of a Lane.
	MaxOrder = 12
)

// Lane says how one column is coded.
type Lane struct {
	Order uint32 // of the Exp-Golomb code
	Wrap  uint32 // high bits to discard from a residual, for values that go round
}

// Motion is a block's columns at three ticks: now, Age ticks ago, and one before that.
// The four slices have one element for each lane.
type Motion struct {
	Now, Base, Before []Column
	Lanes             []Lane
	Age               int32
	Lead              uint32 // zero bits that each code starts with
}

// EncodeMotion codes how far each of the given rows is from its straight-line prediction.
// It may overwrite the codes of other rows too.
func EncodeMotion(codes *[64]Code, m *Motion, rows uint64) {
	if n := len(m.Lanes); len(m.Now) < n || len(m.Base) < n || len(m.Before) < n {
		panic("asm: fewer columns than lanes")
	}
	encodeMotion(codes, m, rows)
}

// Predict extends the line through two consecutive values by age ticks.
func Predict(base, before, age int32) int32 { return base + age*(base-before) }

// Residual returns value minus prediction, folded so that small magnitudes are small numbers.
func (l Lane) Residual(value, prediction int32) uint32 {
	r := (value - prediction) << (l.Wrap & 31) >> (l.Wrap & 31)
	return uint32(r<<1 ^ r>>31)
}

// Value is the inverse of Residual.
func (l Lane) Value(residual uint32, prediction int32) int32 {
	r := int32(residual>>1) ^ -int32(residual&1)
	return (prediction + r) << (l.Wrap & 31) >> (l.Wrap & 31)
}

// Golomb returns the Exp-Golomb code of v: a zero for each bit that v + 2^order has beyond
// order + 1, a one, and that sum without its top bit. The length must not pass 64.
func Golomb(v uint64, order uint) (code uint64, length uint) {
	v += 1 << (order & 63)
	top := uint(bits.Len64(v|1) - 1)
	zeros := top - order
	return ((v^1<<(top&63))<<1 | 1) << (zeros & 63), zeros + top + 1
}

// laneCode is a Code of one lane's residual. One over maxLaneBits gets a length that no Code holds.
func laneCode(residual, order uint32) Code {
	code, length := Golomb(uint64(min(residual, residualCap)), uint(order))
	if length > maxLaneBits {
		return 64
	}
	return code<<8 | uint64(length)
}

var smallCodes = func() (table [MaxOrder + 1][256]uint32) {
	for order := range table {
		for residual := range table[order] {
			table[order][residual] = uint32(laneCode(uint32(residual), uint32(order)))
		}
	}
	return table
}()

func encodeMotionGo(codes *[64]Code, m *Motion, rows uint64) {
	var lengths [64]uint32
	clear(codes[:])
	first, end := bits.TrailingZeros64(rows), bits.Len64(rows)
	for i := range m.Lanes {
		encodeLane(codes, &lengths, m, i, first, end)
	}
	for row := first; row < end; row++ {
		length := lengths[row&63] + m.Lead
		code := codes[row&63]<<((8+m.Lead)&63) | uint64(length)
		if length > MaxCodeBits {
			code = 0
		}
		codes[row&63] = code
	}
}

func encodeLane(codes *[64]Code, lengths *[64]uint32, m *Motion, i, row, end int) {
	var residuals [64]uint32
	lane, now, base, before, age := m.Lanes[i], &m.Now[i], &m.Base[i], &m.Before[i], m.Age
	for row := row; row < end; row++ {
		residuals[row&63] = lane.Residual(now[row&63], Predict(base[row&63], before[row&63], age))
	}
	for small := &smallCodes[lane.Order]; row < end; row++ {
		code := Code(small[uint8(residuals[row&63])])
		if residuals[row&63] > 255 {
			code = laneCode(residuals[row&63], lane.Order)
		}
		codes[row&63] |= code >> 8 << (lengths[row&63] & 63)
		lengths[row&63] += uint32(uint8(code))
	}
}
