package replay

import (
	"encoding/binary"
	"slices"

	"github.com/repnode/repnode/internal/rep"
)

// appendFields writes how a row differs from the one that was last written, and makes that equal to it.
// What the audience does not see is zero. It writes nothing if there is no difference, so the caller
// ends the list.
func appendFields(b []byte, l *rep.Layout, last, row rep.Rows, audience rep.Audience) []byte {
	var hidden [6]uint32
	next := 0
	for i := range l.Fields {
		f, start := &l.Fields[i], len(b)
		sees := audience.Sees(f, row)
		b = binary.AppendUvarint(b, uint64(1+i-next))
		var changed bool
		switch {
		case f.IsPart() && sees:
			b, changed = appendPart(b, f, &last.Parts[f.At], &row.Parts[f.At], audience)
		case f.IsPart():
			b, changed = appendPart(b, f, &last.Parts[f.At], new(rep.Part), audience)
		case sees:
			b, changed = appendWords(b, last.Words[f.At:f.Stamp], row.Words[f.At:])
		default:
			b, changed = appendWords(b, last.Words[f.At:f.Stamp], hidden[:])
		}
		if changed {
			next = i + 1
		} else {
			b = b[:start]
		}
	}
	return b
}

func appendWords(b []byte, last, words []uint32) (_ []byte, changed bool) {
	for i, was := range last {
		b = binary.AppendVarint(b, int64(int32(words[i]-was)))
		last[i], changed = words[i], changed || words[i] != was
	}
	return b, changed
}

func appendPart(b []byte, f *rep.Field, last, p *rep.Part, audience rep.Audience) (_ []byte, changed bool) {
	if f.Kind < rep.List {
		if slices.Equal(last.Bytes, p.Bytes) {
			return b, false
		}
		last.Bytes = append(last.Bytes[:0], p.Bytes...)
		return append(binary.AppendUvarint(b, uint64(len(p.Bytes))), p.Bytes...), true
	}
	changed, b = last.Len != p.Len, binary.AppendUvarint(b, uint64(p.Len))
	last.Resize(f.Elem, p.Len)
	next := 0
	for i := range p.Len {
		start := len(b)
		b = binary.AppendUvarint(b, uint64(1+i-next))
		listed := len(b)
		if b = appendFields(b, f.Elem, f.Elem.Row(last.Elems, i), f.Elem.Row(p.Elems, i), audience); len(b) == listed {
			b = b[:start]
		} else {
			b, next, changed = append(b, 0), i+1, true
		}
	}
	return append(b, 0), changed
}

// cursor reads a tick. After any fault it reads zeros.
type cursor struct {
	rest   []byte
	failed bool
	room   int // bytes that collections may still take

	memory  *rep.Allowance
	refusal error // why it failed, if not for making no sense
}

func (c *cursor) refuse(why error) {
	c.refusal = why
	c.fail()
}

func (c *cursor) fail() { c.rest, c.failed = nil, true }

func (c *cursor) number() uint64 {
	v, n := binary.Uvarint(c.rest)
	if n <= 0 {
		c.fail()
		return 0
	}
	c.rest = c.rest[n:]
	return v
}

func (c *cursor) signed() int64 {
	v := c.number()
	return int64(v>>1) ^ -int64(v&1)
}

func (c *cursor) below(limit int) int {
	v := c.number()
	if v >= uint64(limit) {
		c.fail()
		return 0
	}
	return int(v)
}

// next returns the next place of a list of n, from a place on, or n at its end.
func (c *cursor) next(from, n int) int {
	if gap := c.below(n - from + 1); gap > 0 {
		return from + gap - 1
	}
	return n
}

// fields applies what appendFields wrote, and the zero that ends it.
func (c *cursor) fields(l *rep.Layout, row rep.Rows) {
	n := len(l.Fields)
	for i := c.next(0, n); i < n; i = c.next(i+1, n) {
		f := &l.Fields[i]
		if f.IsPart() {
			c.part(f, &row.Parts[f.At])
			continue
		}
		words := row.Words[f.At:f.Stamp]
		for lane := range words {
			words[lane] += uint32(c.signed())
		}
		if !f.Valid(words) {
			clear(words)
			c.fail()
		}
	}
}

func (c *cursor) part(f *rep.Field, p *rep.Part) {
	if f.Kind < rep.List {
		if n := c.below(len(c.rest) + 1); n <= len(c.rest) && c.memory.Take(n-len(p.Bytes)) {
			p.Bytes, c.rest = append(p.Bytes[:0], c.rest[:n]...), c.rest[n:]
		} else {
			c.fail()
		}
		return
	}
	n := c.below(c.room/f.Elem.Size + 1)
	if c.room -= n * f.Elem.Size; !c.memory.Take((n - p.Len) * f.Elem.Weight()) {
		return
	}
	p.Resize(f.Elem, n)
	for i := c.next(0, n); i < n; i = c.next(i+1, n) {
		c.fields(f.Elem, f.Elem.Row(p.Elems, i))
	}
}
