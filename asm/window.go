package asm

import "unsafe"

// WindowWords is how many 32-bit words a Window reads of a Go value, and how many it writes of a row.
const WindowWords = 8

// Words is one value for each word of a window. As a mask, each is all ones or zero.
type Words [WindowWords]uint32

// Window says how some neighbouring words of a row follow from some neighbouring words of a Go value, so that
// all their fields are polled as one vector. A word is made by these steps in order.
type Window struct {
	Read Words // mask of the value's words that may be read
	Pick Words // which of those each word of the row comes from

	Floats  Words                // mask: it is a float32, which is multiplied by PerStep and rounded, ties to even
	PerStep [WindowWords]float64 // zero only checks that the float is finite
	Raw     Words                // mask: its bits are taken as they are

	Left, Right Words // shifts, the second with the sign
	Keep        Words // the bits that stay
	Min, Span   Words // word - Min is at most Span

	Values Words // mask of the words that are made so
	Stamps Words // for a stamp, a bit for each word of its field; otherwise zero
	Write  Words // mask of both

	Sets   [4]uint8 // each has a bit for the words whose changes are wanted together
	Offset uintptr  // of the first word in the value
}

// Polling is the rows that PollWindow works on, and what it finds.
type Polling struct {
	Values *unsafe.Pointer // the first of one for each row
	Words  *uint32         // the window's first in the first row
	Stride uintptr         // of rows, in bytes
	Stamp  uint32          // for the fields that change

	Changed [4]uint64 // the rows in which a word of each of the window's Sets did; added to
}

// PollWindow brings a window of each of the rows up to date. It leaves alone, and returns, the rows that have a
// value which is not finite or is out of range. Its twin is the caller's general path, which must take those, so
// the Go kernel returns all.
func PollWindow(w *Window, p *Polling, rows uint64) (left uint64) {
	if rows == 0 || raced {
		return rows
	}
	return pollWindow(w, p, rows)
}
