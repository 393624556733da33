package wire

import (
	"encoding/binary"
	"hash/fnv"
	"unicode/utf8"

	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/pool"
	"github.com/repnode/repnode/schema"
)

// MaxAudit is how many objects one tick's audit can ask about.
const MaxAudit = 64

// Audit asks a client for the checksums of some slots, as of its packet's tick.
type Audit struct {
	Count int
	Slots [MaxAudit]uint32
	// JustSent is the places whose slot was sent in this very tick, and so is right only if that arrived.
	JustSent uint64
}

// Write writes the body of an Audit extension.
func (a *Audit) Write(w *Writer) {
	w.Number(uint64(a.Count), slotOrder)
	for i, slot := range a.Slots[:a.Count] {
		w.Number(uint64(slot), slotOrder)
		w.Bool(a.JustSent>>i&1 != 0)
	}
}

// ReadAudit reads that body.
func ReadAudit(r *Reader) (a Audit) {
	a.Count = r.Below(MaxAudit+1, slotOrder)
	for i := range a.Count {
		a.Slots[i] = uint32(r.Below(MaxSlots, slotOrder))
		a.JustSent |= r.Bits(1) << i
	}
	return a
}

// Checksums answers an Audit.
type Checksums struct {
	Tick     uint16
	Answered uint64 // places in the audit
	Sums     [MaxAudit]uint32
}

// Write writes the body of a Checksums extension.
func (c *Checksums) Write(w *Writer) {
	w.Bits(uint64(c.Tick), 16)
	w.Wide(c.Answered, MaxAudit)
	for i := range bitarray.Bits(c.Answered) {
		w.Bits(uint64(c.Sums[i]), 32)
	}
}

// ReadChecksums reads that body.
func ReadChecksums(r *Reader) (c Checksums) {
	c.Tick, c.Answered = uint16(r.Bits(16)), r.Wide(MaxAudit)
	for i := range bitarray.Bits(c.Answered) {
		c.Sums[i] = uint32(r.Bits(32))
	}
	return c
}

// Summer makes the checksum of a root and its subobjects.
type Summer struct {
	// Garbled is set by a string that is not UTF-8, which a client in another language may not keep as it came.
	Garbled bool
	bytes   []byte
}

// AllFields is the audience of a client's own rows, in which what it may not see is zero already.
const AllFields = ^rep.Audience(0)

// Add appends one object as an audience has it. First-send fields are left out: a client keeps an old value.
func (s *Summer) Add(id uint64, l *rep.Layout, row rep.Rows, audience rep.Audience) {
	s.bytes = binary.LittleEndian.AppendUint64(s.bytes, id)
	for i := range l.Fields {
		switch f := &l.Fields[i]; {
		case f.When == schema.Initial:
		case audience.Sees(f, row):
			s.field(f, row)
		default:
			for range max(len(f.Lanes), 1) {
				s.word(0)
			}
		}
	}
}

func (s *Summer) word(w uint32) { s.bytes = binary.LittleEndian.AppendUint32(s.bytes, w) }

func (s *Summer) field(f *rep.Field, row rep.Rows) {
	if !f.IsPart() {
		for _, w := range row.Words[f.At:f.Stamp] {
			s.word(w)
		}
		return
	}
	p := &row.Parts[f.At]
	if f.Kind < rep.List {
		s.word(uint32(len(p.Bytes)))
		s.bytes = append(s.bytes, p.Bytes...)
		s.Garbled = s.Garbled || f.Kind != rep.Bytes && !utf8.Valid(p.Bytes)
		return
	}
	s.word(uint32(p.Len))
	for i := range p.Len {
		for j := range f.Elem.Fields {
			s.field(&f.Elem.Fields[j], f.Elem.Row(p.Elems, i))
		}
	}
}

// Sum returns the checksum of what was added and how many bytes that took, and starts again.
func (s *Summer) Sum() (sum uint32, bytes int) {
	hash := fnv.New32a()
	bytes, _ = hash.Write(s.bytes) // it cannot fail
	*s = Summer{bytes: pool.Reuse(s.bytes)}
	return hash.Sum32(), bytes
}
