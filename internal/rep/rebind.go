package rep

import (
	"fmt"
	"math"
)

// Rebind ties b's Go type to a node's layout, which may be of another version of the type. Fields
// are matched by name; those that only one side has are left out. A field whose values the Go type
// cannot hold is an error.
func (b *Binding) Rebind(remote *Layout) (*Binding, error) {
	local := map[string]member{}
	for _, m := range b.members {
		local[m.Name] = m
	}
	bound := &Binding{Layout: remote}
	for i := range remote.Fields {
		f := &remote.Fields[i]
		m, ok := local[f.Name]
		if !ok {
			continue
		}
		if !m.fits(f) {
			return nil, fieldError(f.Name, fmt.Errorf("the node sends %s, which type %s cannot hold", f.summary(), m.typeName()))
		}
		if m.elem != nil {
			var err error
			if m.elem, err = m.elem.Rebind(f.Elem); err != nil {
				return nil, fieldError(f.Name, err)
			}
		}
		if m.Field, m.number = f, i; m.flat != nil {
			m.bindFlat()
		}
		bound.members = append(bound.members, m)
	}
	return bound, nil
}

func (m *member) fits(remote *Field) bool {
	switch remote.Kind {
	case Int, Int64, Uint64:
		if m.Kind < Int || m.Kind > Uint64 {
			return false
		}
		least, most := integerRange(m.typ)
		if remote.Kind == Int {
			return least <= remote.Min && remote.Max <= most
		}
		return most == math.MaxInt64 && least < 0 == (remote.Kind == Int64)
	case Float32, Float64, Stepped, Angle:
		return m.Kind >= Float32 && m.Kind <= Angle && max(m.Count, 1) == remote.floats()
	case String, Token:
		return m.Kind == String || m.Kind == Token
	case Custom:
		return m.Kind == Custom && (m.Bits == remote.Bits || m.flat != nil)
	case List, Map:
		return m.Kind == remote.Kind && m.holdsStructs() == remote.holdsStructs()
	default:
		return m.Kind == remote.Kind
	}
}

// holdsStructs reports whether a collection's elements have fields of their own.
func (f *Field) holdsStructs() bool {
	if f.Kind == Map {
		return f.Elem.Field("Value") == nil
	}
	return f.Elem.Field("") == nil
}

// floats returns how many floats a field of a float kind has.
func (f *Field) floats() int {
	if f.Kind == Angle {
		return 1
	}
	return f.Count
}

func (f *Field) summary() string {
	switch {
	case f.Kind == Int:
		return fmt.Sprintf("an integer from %d to %d", f.Min, f.Max)
	case f.Kind == Custom:
		return fmt.Sprintf("%d custom bits", f.Bits)
	case f.Count > 1:
		return fmt.Sprintf("a vector of %d floats", f.Count)
	default:
		return "kind " + f.Kind.String()
	}
}
