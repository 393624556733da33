package rep

import (
	"reflect"
	"unsafe"
)

// Allowance bounds the memory that a node or a recording can have its reader hold. Zeros are not written, so a few
// bytes can stand for megabytes, and the limits in a catalog are only its author's word.
//
// It counts what is about to be allocated and never what is freed. When that count is well past the limit, it has
// what is really held measured, so the common path is one addition. A nil Allowance allows anything.
type Allowance struct {
	Limit   int
	Measure func() int // the bytes that are held
	Refuse  func()     // is told when Take fails

	counted int
}

// DefaultMemory is the Limit of a client and of a recording.
const DefaultMemory = 1 << 30

// Take reports whether there is room for so many more bytes. It never refuses what is within the limit,
// nor allows more than a quarter past it.
func (a *Allowance) Take(bytes int) bool {
	if a == nil || bytes <= 0 {
		return true
	}
	a.counted += bytes
	return a.counted-a.Limit <= a.Limit/4 || a.Recount(bytes)
}

// Recount is Take that always measures.
func (a *Allowance) Recount(bytes int) bool {
	if a.counted = a.Measure() + bytes; a.counted > a.Limit {
		a.Refuse()
	}
	return a.counted <= a.Limit
}

const partBytes = int(unsafe.Sizeof(Part{}))

// Weight returns the memory that a row takes, without its parts' contents.
func (l *Layout) Weight() int { return 4*l.Words + partBytes*l.Parts + l.stored + 1 }

// Weigh returns the memory that rows hold, and that so many values which are stored from them do.
func (l *Layout) Weigh(rows Rows, values int) int {
	bytes := 4*len(rows.Words) + partBytes*len(rows.Parts)
	for i := 0; i < len(l.Fields) && len(rows.Parts) > 0; i++ {
		f := &l.Fields[i]
		for at := f.At; f.IsPart() && at < len(rows.Parts); at += l.Parts {
			p := &rows.Parts[at]
			if bytes += cap(p.Bytes) + values*len(p.Bytes); f.Kind >= List {
				kept := Rows{p.Elems.Words[:cap(p.Elems.Words)], p.Elems.Parts[:cap(p.Elems.Parts)]}
				bytes += p.Len*(1+values*f.Elem.stored) + f.Elem.Weigh(kept, values)
			}
		}
	}
	return bytes
}

// AddWeight has the elements in b's layout weigh what those of its type do too. However little a node
// says is in an element, the reader's own is whole.
func (b *Binding) AddWeight() {
	for _, m := range b.members {
		if m.elem == nil {
			continue
		}
		t := m.entry
		if m.typ.Kind() == reflect.Slice {
			t = m.typ.Elem()
		}
		m.Elem.stored = int(t.Size())
		m.elem.AddWeight()
	}
}

// WeighValues returns about the most memory that Values and their JSON take. Each element repeats its names.
func (l *Layout) WeighValues(row Rows) (bytes int) {
	const perMap, perValue, escaped = 320, 64, len(`\u0000`)
	if len(l.Fields) != 1 || l.Fields[0].Name != "" {
		bytes = perMap
	}
	for i := range l.Fields {
		f := &l.Fields[i]
		if bytes += perValue + escaped*len(f.Name); !f.IsPart() {
			continue
		}
		p := &row.Parts[f.At]
		bytes += escaped * len(p.Bytes)
		for j := range p.Len {
			bytes += f.Elem.WeighValues(f.Elem.Row(p.Elems, j))
		}
	}
	return bytes
}
