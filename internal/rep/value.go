package rep

import (
	"slices"
	"strconv"
)

// Value returns a field of a row as the nearest thing that JSON has: for tools, not for the tick path.
func (f *Field) Value(row Rows) any {
	if f.IsPart() {
		return f.partValue(&row.Parts[f.At])
	}
	switch words := row.Words[f.At:f.Stamp]; f.Kind {
	case Bool:
		return words[0] != 0
	case Int:
		return int64(f.integer(words))
	case Int64:
		return int64(joinWide(words))
	case Uint64, Ref:
		return joinWide(words)
	case Custom:
		return joinCustom(words)
	case Rotation:
		q := f.rotation(words)
		return []float32{q.X, q.Y, q.Z, q.W}
	default:
		parts := make([]float64, f.floats())
		for i := range parts {
			parts[i] = f.Decimal(words, i)
		}
		if len(parts) == 1 {
			return parts[0]
		}
		return parts
	}
}

func (f *Field) partValue(p *Part) any {
	switch f.Kind {
	case Bytes:
		return slices.Clone(p.Bytes)
	case String, Token:
		return string(p.Bytes)
	}
	list, plain := make([]any, 0, p.Len), f.Elem.Field("")
	for i := range p.Len {
		if row := f.Elem.Row(p.Elems, i); plain != nil {
			list = append(list, plain.Value(row))
		} else if values := f.Elem.Values(row); f.Kind == List || values["Used"] == true {
			if f.Kind == Map {
				delete(values, "Used")
			}
			list = append(list, values)
		}
	}
	return list
}

// Values returns each field of a row by name, as Field.Value does.
func (l *Layout) Values(row Rows) map[string]any {
	values := make(map[string]any, len(l.Fields))
	for i := range l.Fields {
		values[l.Fields[i].Name] = l.Fields[i].Value(row)
	}
	return values
}

// Decimal is Float without the noise that steps such as 0.01 leave in the last digits.
func (f *Field) Decimal(words []uint32, part int) float64 {
	x := f.Float(words, part)
	if f.Kind == Stepped {
		x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 14, 64), 64) // it parses what it formats
	}
	return x
}
