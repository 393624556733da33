package rep

import (
	"math/bits"
	"unsafe"

	"github.com/repnode/repnode/bitarray"
)

// Problem is why a value could not be taken as it was.
type Problem string

// The problems. A value that is OutOfRange is clamped; with any other, its field keeps the last good one.
const (
	NotFinite     Problem = "is NaN or infinite"
	OutOfRange    Problem = "is out of range"
	ForeignHandle Problem = "holds a handle from another world or client"
)

// Poller quantises Go values into Rows, a field of up to 64 values at a time. It is scratch space
// for one goroutine.
type Poller struct {
	Space  Space  // that handles must be of
	Stamp  uint32 // for the fields that change
	Report func(field *Field, problem Problem)

	version uint64
	columns [6][64]uint32 // one field's lanes, in the order of the batch
	held    uint64        // members of the batch whose value was unusable
	outer   *Field        // the collection that is being polled, if any
	sizings map[*member]*sizing
}

// Changes has a mask of the rows in which something changed, for each Role.
type Changes struct {
	By    [3]uint64
	Moved uint64 // the position did
}

// Any returns the rows that changed at all.
func (c Changes) Any() uint64 { return c.By[Motion] | c.By[Discrete] | c.By[Detail] }

// batch is Go values and the rows that they belong in.
type batch struct {
	values []unsafe.Pointer
	rows   []uint8
	into   Rows
	layout *Layout
}

var inOrder = func() (rows [64]uint8) {
	for i := range rows {
		rows[i] = uint8(i)
	}
	return rows
}()

// Poll quantises values[i] into row i for each i in due. Each must point to b's Go type.
func (p *Poller) Poll(b *Binding, into Rows, values *[64]unsafe.Pointer, due uint64) Changes {
	if due&(due+1) == 0 {
		n := bits.OnesCount64(due)
		return p.poll(b, &batch{values[:n], inOrder[:n], into, b.Layout})
	}
	var picked [64]unsafe.Pointer
	var rows [64]uint8
	n := 0
	for i := range bitarray.Bits(due) {
		picked[n], rows[n] = values[i], uint8(i)
		n++
	}
	return p.poll(b, &batch{picked[:n], rows[:n], into, b.Layout})
}

// PollOne quantises one value of b's Go type into a row.
func (p *Poller) PollOne(b *Binding, row Rows, value unsafe.Pointer) Changes {
	return p.poll(b, &batch{[]unsafe.Pointer{value}, inOrder[:1], row, b.Layout})
}

func (p *Poller) poll(b *Binding, in *batch) (c Changes) {
	for i := range b.members {
		m := &b.members[i]
		var changed uint64
		if m.IsPart() {
			changed = p.pollParts(m, in)
		} else {
			p.held = 0
			p.quantise(m, in.values)
			changed = p.commit(m, in)
		}
		c.By[m.Role] |= changed
		if m.Position {
			c.Moved = changed
		}
	}
	return c
}

// commit stores the columns, and stamps the rows that they change.
func (p *Poller) commit(m *member, in *batch) uint64 {
	words, stride, lanes, stamp := in.into.Words[m.At:], in.layout.Words, len(m.Lanes), p.Stamp
	for i := range bitarray.Bits(p.held) {
		for lane := range lanes {
			p.columns[lane][i] = words[int(in.rows[i])*stride+lane]
		}
	}
	switch lanes {
	case 1:
		return commitLanes[[1]uint32](&p.columns, words, in.rows, stride, stamp)
	case 2:
		return commitLanes[[2]uint32](&p.columns, words, in.rows, stride, stamp)
	case 3:
		return commitLanes[[3]uint32](&p.columns, words, in.rows, stride, stamp)
	case 4:
		return commitLanes[[4]uint32](&p.columns, words, in.rows, stride, stamp)
	default:
		return commitLanes[[6]uint32](&p.columns, words, in.rows, stride, stamp)
	}
}

// commitLanes is compiled for each number of lanes, which leaves its loop with no branch but its own.
func commitLanes[Lanes [1]uint32 | [2]uint32 | [3]uint32 | [4]uint32 | [6]uint32](
	columns *[6][64]uint32, words []uint32, rows []uint8, stride int, stamp uint32,
) (changed uint64) {
	var shape Lanes
	lanes := len(shape)
	for i, row := range rows {
		value := words[int(row)*stride:][:lanes+1]
		swap := func(lane int) (differs uint32) {
			if lane < lanes {
				differs, value[lane] = value[lane]^columns[lane][i&63], columns[lane][i&63]
			}
			return differs
		}
		when, bit := value[lanes], uint64(0)
		if swap(0)|swap(1)|swap(2)|swap(3)|swap(4)|swap(5) != 0 {
			when, bit = stamp, 1
		}
		value[lanes] = when
		changed |= bit << (row & 63)
	}
	return changed
}

// hold keeps member i of the batch at the value that its row has.
func (p *Poller) hold(m *member, i int, problem Problem) {
	p.held |= 1 << i
	p.report(m, problem)
}

func (p *Poller) report(m *member, problem Problem) {
	if p.outer != nil {
		p.Report(p.outer, problem)
	} else {
		p.Report(m.Field, problem)
	}
}
