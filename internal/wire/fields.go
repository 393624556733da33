package wire

import (
	"math"
	"math/bits"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/pool"
)

// Delta picks the fields of a row that a client lacks. A whole row is a delta from zero.
type Delta struct {
	now, age uint32
	audience rep.Audience
	mode     mode
}

type mode uint8

const (
	sinceMode mode = iota
	wholeMode
	tailMode // as sinceMode, for Discrete fields only
)

// Whole picks the fields that the audience sees and that are not zero.
func Whole(a rep.Audience) Delta { return Delta{audience: a.WithInitial(), mode: wholeMode} }

// Public is the audience of a message, which has no conditions.
var Public = rep.AudienceOf(false, false)

// Since picks the fields that the audience sees and that changed after tick base. Stamps hold only
// half a tick; one that has wrapped can only pick a field needlessly.
func Since(base, now uint64, a rep.Audience) Delta {
	return Delta{audience: a, now: uint32(now), age: uint32(min(now-base, math.MaxUint32))}
}

func (d Delta) picks(f *rep.Field, row *rep.Rows) bool {
	return (d.mode == wholeMode || d.now-row.Words[f.Stamp] < d.age) && d.admits(f, row)
}

func (d Delta) admits(f *rep.Field, row *rep.Rows) bool {
	if d.mode == tailMode {
		return f.Role == rep.Discrete
	}
	return d.audience.Sees(f, *row) && (d.mode != wholeMode || !f.IsZero(*row))
}

// Any reports whether the delta picks a field of the row.
func (d Delta) Any(l *rep.Layout, row rep.Rows) bool {
	for i := range l.Fields {
		if d.picks(&l.Fields[i], &row) {
			return true
		}
	}
	return false
}

// skip returns the first element from i on that is new enough for the delta to pick, or the length.
func (d Delta) skip(l *rep.Layout, p *rep.Part, i int) int {
	if d.mode == wholeMode {
		return i
	}
	for words := p.Elems.Words; i < p.Len; i++ {
		for j := range l.Fields {
			if d.now-words[i*l.Words+l.Fields[j].Stamp] < d.age {
				return i
			}
		}
	}
	return i
}

// AnyDetail is Any for the fields with that role.
func (d Delta) AnyDetail(l *rep.Layout, row rep.Rows) bool {
	for i := range l.Fields {
		if f := &l.Fields[i]; f.Role == rep.Detail && d.picks(f, &row) {
			return true
		}
	}
	return false
}

// Limits of a connection's table of tokens. A text that is too short gains nothing by a number.
const (
	MaxTokens      = 1024
	MinTokenLength = 3
	MaxTokenLength = 256
	tokenOrder     = 4
)

// Tokens gives the number by which a client knows a text, if it does.
type Tokens interface {
	Token(text []byte) (number int, known bool)
}

// Encoder writes rows.
type Encoder struct {
	Writer
	Tokens Tokens // nil sends every text in full

	limit int
	over  bool
}

// Start empties the encoder. If limit is positive, it may give up once it is past that many bits.
func (e *Encoder) Start(limit int) {
	e.Reset()
	e.limit, e.over = limit, false
}

// Over reports whether more than the limit was to be written; if so the contents are of no use.
func (e *Encoder) Over() bool { return e.exceeds(0) }

func (e *Encoder) exceeds(more int) bool {
	e.over = e.over || e.limit > 0 && e.Len()+more > e.limit
	return e.over
}

// Fields writes the fields that d picks: for each, how many were skipped and then its value; and
// last, how many are left.
func (e *Encoder) Fields(l *rep.Layout, row rep.Rows, d Delta) {
	next := 0
	for i := range l.Fields {
		f := &l.Fields[i]
		if !d.picks(f, &row) {
			continue
		}
		gap, gapBits := asm.Golomb(uint64(i-next), 0)
		if next = i + 1; f.IsPart() {
			e.Bits(gap, gapBits)
			e.part(f, &row.Parts[f.At], d)
			continue
		}
		e.reserve(8 * (1 + len(f.Lanes)))
		buf := e.buf
		end := e.end.Put(buf, gap, gapBits)
		for j, word := range row.Words[f.At:f.Stamp] {
			code, length := laneCode(f.Lanes[j], word)
			end = end.Put(buf, code, length)
		}
		e.end = end
	}
	e.Bits(asm.Golomb(uint64(len(l.Fields)-next), 0))
}

const lengthBits = 5

func laneCode(lane rep.Lane, word uint32) (code uint64, length uint) {
	if !lane.Varies {
		return uint64(word - lane.Min), uint(lane.Bits)
	}
	folded := word<<1 ^ uint32(int32(word)>>31)
	n := uint(bits.Len32(folded | 1))
	return uint64(folded)<<lengthBits | uint64(n-1), lengthBits + n
}

const listOrder = 2

func (e *Encoder) part(f *rep.Field, p *rep.Part, d Delta) {
	if f.Kind == rep.Token {
		number, known := 0, false
		if e.Tokens != nil {
			number, known = e.Tokens.Token(p.Bytes)
		}
		if e.Bool(known); known {
			e.Number(uint64(number), tokenOrder)
			return
		}
	}
	if f.Kind < rep.List {
		if !e.exceeds(8 * len(p.Bytes)) {
			e.Blob(p.Bytes)
		}
		return
	}
	// Elements are listed as fields are.
	e.Number(uint64(p.Len), listOrder)
	next := 0
	for i := d.skip(f.Elem, p, 0); i < p.Len && !e.over; i = d.skip(f.Elem, p, i+1) {
		if row := f.Elem.Row(p.Elems, i); d.Any(f.Elem, row) && !e.Over() {
			e.Number(uint64(i-next), 0)
			e.Fields(f.Elem, row, d)
			next = i + 1
		}
	}
	e.Number(uint64(p.Len-next), 0)
}

// Decoder reads rows.
type Decoder struct {
	Reader
	Tokens [][]byte       // by number
	Memory *rep.Allowance // for texts and collections to grow by; may be nil

	limit, room int // for the row being read, and what is left for its collections
	scratch     []byte
}

// Fields applies written fields to a row. Limit is the node's limit on its size. The numbers of the
// fields that this changes are added to changed, if that is not nil.
func (d *Decoder) Fields(l *rep.Layout, row rep.Rows, limit int, changed *bitarray.Set) {
	d.limit, d.room = limit, gapAllowance*limit
	d.fields(l, row, changed)
}

// gapAllowance is how many times its limit a row's collections may take. A map is sent with the
// gaps that deleted keys leave, and is packed again once they are three quarters of it.
const gapAllowance = 4

// next reads the gap before the next of n things, and returns n when there are no more.
func (d *Decoder) next(from, n int) int {
	gap := d.Below(n-from+1, 0)
	if d.Failed() {
		return n
	}
	return from + gap
}

func (d *Decoder) fields(l *rep.Layout, row rep.Rows, changed *bitarray.Set) (anyNew bool) {
	n := len(l.Fields)
	for i := d.next(0, n); i < n; i = d.next(i+1, n) {
		var isNew bool
		if f := &l.Fields[i]; f.IsPart() {
			isNew = d.part(f, &row.Parts[f.At])
		} else {
			isNew = d.words(f, row.Words[f.At:f.Stamp])
		}
		if isNew && changed != nil {
			changed.Add(uint32(i))
		}
		anyNew = anyNew || isNew
	}
	return anyNew
}

func (d *Decoder) words(f *rep.Field, words []uint32) (isNew bool) {
	var value [6]uint32
	for i, lane := range f.Lanes {
		if lane.Varies {
			length := uint(d.peek())%(1<<lengthBits) + 1
			folded := uint32(d.Bits(lengthBits+length) >> lengthBits)
			value[i] = folded>>1 ^ -(folded & 1)
		} else {
			value[i] = uint32(d.Bits(uint(lane.Bits))) + lane.Min
		}
	}
	if d.Failed() || !f.Valid(value[:len(words)]) {
		d.Fail()
		return false
	}
	var differs uint32
	for i, word := range value[:len(words)] {
		differs, words[i] = differs|(words[i]^word), word
	}
	return differs != 0
}

func (d *Decoder) part(f *rep.Field, p *rep.Part) (isNew bool) {
	if f.Kind < rep.List {
		text := d.text(f)
		if !d.Memory.Take(len(text) - len(p.Bytes)) {
			d.Fail()
			return false
		}
		isNew = string(text) != string(p.Bytes)
		p.Bytes = append(p.Bytes[:0], text...)
		return isNew
	}
	n := d.Below(d.room/f.Elem.Size+1, listOrder)
	if d.room -= n * f.Elem.Size; !d.Memory.Take((n - p.Len) * f.Elem.Weight()) {
		d.Fail()
		return false
	}
	isNew = n != p.Len
	p.Touch(min(n, p.Len), max(n, p.Len))
	p.Resize(f.Elem, n)
	for i := d.next(0, n); i < n; i = d.next(i+1, n) {
		if d.fields(f.Elem, f.Elem.Row(p.Elems, i), nil) {
			isNew = true
			p.Touch(i, i+1)
		}
	}
	return isNew
}

func (d *Decoder) text(f *rep.Field) []byte {
	if f.Kind == rep.Token && d.Bool() {
		if number := d.Below(len(d.Tokens), tokenOrder); !d.Failed() {
			return d.Tokens[number]
		}
		return nil
	}
	return d.Blob(d.limit)
}

// Blob reads at most limit bytes, which stay valid until the next call.
func (d *Decoder) Blob(limit int) []byte {
	d.scratch = d.Reader.Blob(pool.Reuse(d.scratch), limit)
	return d.scratch
}
