package rep

import (
	"math/bits"
	"unsafe"

	"github.com/repnode/repnode/asm"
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

// Poller quantises Go values into Rows, up to 64 at a time: plain fields by a kernel, and the rest as a
// column each. It is scratch space for one goroutine.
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
func (p *Poller) Poll(b *Binding, into Rows, values []unsafe.Pointer, due uint64) (c Changes) {
	if due == 0 {
		return c
	}
	n, next := bits.Len64(due), 0
	values, words := values[:n], into.Words[:n*b.Layout.Words]
	rows := asm.Polling{Values: &values[0], Stride: 4 * uintptr(b.Layout.Words), Stamp: p.Stamp}
	for i := range b.windows {
		w := &b.windows[i]
		p.pollMembers(&c, b, b.members[next:w.first], into, values, due)
		rows.Words = &words[b.members[w.first].At]
		p.pollMembers(&c, b, b.members[w.first:w.end], into, values, asm.PollWindow(&w.Window, &rows, due))
		next = w.end
	}
	p.pollMembers(&c, b, b.members[next:], into, values, due)
	for role := range c.By {
		c.By[role] |= rows.Changed[role]
	}
	c.Moved |= rows.Changed[movedSet]
	return c
}

// PollOne quantises one value of b's Go type into a row.
func (p *Poller) PollOne(b *Binding, row Rows, value unsafe.Pointer) Changes {
	return p.Poll(b, row, []unsafe.Pointer{value}, 1)
}

// pollMembers is the general path, for any member and any value.
func (p *Poller) pollMembers(c *Changes, b *Binding, members []member, into Rows, values []unsafe.Pointer, due uint64) {
	if due == 0 || len(members) == 0 {
		return
	}
	if due&(due+1) == 0 {
		n := bits.OnesCount64(due)
		p.pollBatch(c, members, &batch{values[:n], inOrder[:n], into, b.Layout})
		return
	}
	var picked [64]unsafe.Pointer
	var rows [64]uint8
	n := 0
	for i := range bitarray.Bits(due) {
		picked[n], rows[n] = values[i], uint8(i)
		n++
	}
	p.pollBatch(c, members, &batch{picked[:n], rows[:n], into, b.Layout})
}

func (p *Poller) pollBatch(c *Changes, members []member, in *batch) {
	for i := range members {
		m := &members[i]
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
