package core

import (
	"math/bits"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bitarray"
)

// manyRows is how much of a block must be due for all of it to be asked for.
const manyRows = 16

// prefetch asks for what polling a block will read, if much of it is due.
func (w *World) prefetch(number int, due uint64) {
	if bits.OnesCount64(due) >= manyRows {
		b, rows := w.blocks[number], &w.draft.Blocks[number].Rows
		asm.PrefetchAll(rows.Words[:min(len(rows.Words), 1024)])
		asm.PrefetchAll(rows.Parts[:min(len(rows.Parts), 64)])
		asm.PrefetchEach(b.values[bits.TrailingZeros64(due):bits.Len64(due)])
	}
}

// prefetchScattered asks, a pointer's depth at a time, for the first of the objects that are due alone, as
// edited dormant ones are. Each is otherwise a chain of misses.
func (w *World) prefetchScattered(due bitarray.Set) {
	var room [32]uint32
	lone := room[:0]
	for number, rows := range due.Words() {
		if rows&(rows-1) == 0 && len(lone) < len(room) {
			index := uint32(64*number + bits.TrailingZeros64(rows))
			lone = append(lone, index)
			asm.Prefetch(w.blocks[number])
			asm.Prefetch(&w.blocks[number].values[index%64])
			asm.Prefetch(w.draft.Blocks[number])
		}
	}
	var asks asm.Asks
	for _, index := range lone {
		asm.Ask(&asks, (*byte)(w.blocks[index/64].values[index%64]))
		asm.Ask(&asks, w.entries.At(index))
		w.draft.Ask(&asks, index)
	}
	asks.Flush()
}
