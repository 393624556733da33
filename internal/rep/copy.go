package rep

import "slices"

// Copy is PollOne for a value that is quantised already. It adds shift to each id in a Ref.
func (p *Poller) Copy(l *Layout, row, from Rows, shift uint64) (c Changes) {
	for i := range l.Fields {
		f := &l.Fields[i]
		if !p.copyField(f, row, from, shift) {
			continue
		}
		row.Words[f.Stamp], c.By[f.Role] = p.Stamp, 1
		if f.Position {
			c.Moved = 1
		}
	}
	return c
}

func (p *Poller) copyField(f *Field, row, from Rows, shift uint64) (changed bool) {
	if !f.IsPart() {
		var shifted [2]uint32
		words := from.Words[f.At:f.Stamp]
		if f.Kind == Ref && !f.IsZero(from) {
			shifted[0], shifted[1] = splitWide(joinWide(words) + shift)
			words = shifted[:]
		}
		changed = !slices.Equal(row.Words[f.At:f.Stamp], words)
		copy(row.Words[f.At:], words)
		return changed
	}
	dst, src := &row.Parts[f.At], &from.Parts[f.At]
	if f.Kind < List {
		changed = dst.setText(string(src.Bytes))
	} else {
		changed = p.resize(dst, f.Elem, src.Len)
		for i := range src.Len {
			changed = p.Copy(f.Elem, f.Elem.Row(dst.Elems, i), f.Elem.Row(src.Elems, i), shift).Any() != 0 || changed
		}
	}
	if changed {
		p.version++
		dst.version = p.version
	}
	return changed
}
