package asm

func orGo(dst, src []uint64) {
	for i, w := range src[:len(dst)] {
		dst[i] |= w
	}
}

func andNotGo(dst, src []uint64) {
	for i, w := range src[:len(dst)] {
		dst[i] &^= w
	}
}

func firstNonZeroGo(words []uint64) int {
	for i, w := range words {
		if w != 0 {
			return i
		}
	}
	return len(words)
}

// Or sets dst |= src over the shorter of the two.
func Or(dst, src []uint64) { or(dst[:min(len(dst), len(src))], src) }

// AndNot sets dst &^= src over the shorter of the two.
func AndNot(dst, src []uint64) { andNot(dst[:min(len(dst), len(src))], src) }

// FirstNonZero returns the index of the first word with a bit set, or len(words).
func FirstNonZero(words []uint64) int { return firstNonZero(words) }
