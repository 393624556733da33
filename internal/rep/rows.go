package rep

import (
	"slices"

	"github.com/repnode/repnode/pool"
)

// Rows is quantised values of one Layout, row after row. Zeroed memory is a row of zero values.
type Rows struct {
	Words []uint32
	Parts []Part
}

// Part is the value of a field that varies in size.
type Part struct {
	Bytes []byte // of a String, Token or Bytes
	Len   int    // of a List or Map
	Elems Rows

	version uint64 // changes with the contents, and is zero for a cleared part
	keys    *keyIndex
	twins   *twins
}

// NewRows returns n zero rows.
func (l *Layout) NewRows(n int) Rows {
	return Rows{make([]uint32, n*l.Words), make([]Part, n*l.Parts)}
}

// Row returns row i of rows, sharing its memory.
func (l *Layout) Row(rows Rows, i int) Rows { return l.Span(rows, i, i+1) }

// Span returns the rows from start up to end, sharing their memory.
func (l *Layout) Span(rows Rows, start, end int) Rows {
	return Rows{rows.Words[start*l.Words : end*l.Words], rows.Parts[start*l.Parts : end*l.Parts]}
}

// Clear zeroes the rows.
func (r Rows) Clear() {
	clear(r.Words)
	for i := range r.Parts {
		r.Parts[i].Clear()
	}
}

// Clear zeroes one field of a row.
func (f *Field) Clear(row Rows) {
	if f.IsPart() {
		row.Parts[f.At].Clear()
	} else {
		clear(row.Words[f.At:f.Stamp])
	}
}

// IsZero reports whether a field of a row is zero or empty.
func (f *Field) IsZero(row Rows) bool {
	if f.IsPart() {
		p := &row.Parts[f.At]
		return p.Len == 0 && len(p.Bytes) == 0
	}
	var all uint32
	for _, w := range row.Words[f.At:f.Stamp] {
		all |= w
	}
	return all == 0
}

// Clear empties the part. It keeps small buffers only, so that one huge value is not paid for by
// all that later take its place.
func (p *Part) Clear() {
	const keepWords = 4096
	p.Bytes, p.Len, p.version, p.twins = pool.Reuse(p.Bytes), 0, 0, nil
	if cap(p.Elems.Words) > keepWords {
		p.Elems, p.keys = Rows{}, nil
	}
	p.Elems.Clear()
	p.Elems = Rows{p.Elems.Words[:0], p.Elems.Parts[:0]}
	p.keys.clear()
}

// Resize sets the number of elements. New ones are zero.
func (p *Part) Resize(elem *Layout, n int) {
	kept := min(p.Len, n)
	p.Elems.resize(n*elem.Words, n*elem.Parts)
	elem.Span(p.Elems, kept, n).Clear()
	p.Len = n
}

func (r *Rows) resize(words, parts int) {
	r.Words, r.Parts = pool.Resize(r.Words, words), pool.Resize(r.Parts, parts)
}

// CopyFrom makes r a deep copy of rows of the same shape that a Poller filled. It skips the parts
// that have not changed since they were last copied.
func (r Rows) CopyFrom(from Rows) {
	copy(r.Words, from.Words)
	for i := range from.Parts {
		switch dst, src := &r.Parts[i], &from.Parts[i]; src.version {
		case dst.version:
		case 0:
			dst.Clear()
		default:
			dst.version, dst.Len, dst.Bytes = src.version, src.Len, append(dst.Bytes[:0], src.Bytes...)
			dst.Elems.resize(len(src.Elems.Words), len(src.Elems.Parts))
			dst.Elems.CopyFrom(src.Elems)
		}
	}
}

// EachRef calls visit with the id in each Ref of a row that is not zero, at any depth.
func (l *Layout) EachRef(row Rows, visit func(id uint64)) {
	for i := range l.Fields {
		switch f := &l.Fields[i]; {
		case f.Kind == Ref && !f.IsZero(row):
			visit(joinWide(row.Words[f.At:]))
		case f.Kind >= List && f.Elem.HasRefs:
			p := &row.Parts[f.At]
			for j := range p.Len {
				f.Elem.EachRef(f.Elem.Row(p.Elems, j), visit)
			}
		}
	}
}

// splitWide halves v so that both words are small when v is near zero, on either side.
func splitWide(v uint64) (low, high uint32) {
	return uint32(v), uint32((v - uint64(int32(v))) >> 32)
}

func joinWide(words []uint32) uint64 { return uint64(words[1])<<32 + uint64(int32(words[0])) }

// Valid reports whether words that came off the wire are a value that the field can have.
func (f *Field) Valid(words []uint32) bool {
	for i, lane := range f.Lanes {
		if words[i]-lane.Min > lane.Span {
			return false
		}
	}
	switch f.Kind {
	case Int, Stepped:
		return !slices.ContainsFunc(words, func(w uint32) bool { return w != 0 && w-uint32(f.Min) > uint32(f.Max-f.Min) })
	case Float32, Float64:
		for part := range f.Count {
			if !finite(f.Float(words, part)) {
				return false
			}
		}
	}
	return true
}

// Take makes a field of one row what it is in another, which is left with anything, and reports
// whether that changed it.
func (f *Field) Take(row, from Rows) bool {
	if f.equal(row, from) {
		return false
	}
	if f.IsPart() {
		row.Parts[f.At], from.Parts[f.At] = from.Parts[f.At], row.Parts[f.At]
	} else {
		copy(row.Words[f.At:f.Stamp], from.Words[f.At:])
	}
	return true
}

func (f *Field) equal(a, b Rows) bool {
	if !f.IsPart() {
		return slices.Equal(a.Words[f.At:f.Stamp], b.Words[f.At:f.Stamp])
	}
	p, q := &a.Parts[f.At], &b.Parts[f.At]
	same := p.Len == q.Len && string(p.Bytes) == string(q.Bytes)
	for i := 0; same && i < p.Len; i++ {
		for j := 0; same && j < len(f.Elem.Fields); j++ {
			same = f.Elem.Fields[j].equal(f.Elem.Row(p.Elems, i), f.Elem.Row(q.Elems, i))
		}
	}
	return same
}
