package rep

import (
	"cmp"
	"reflect"
	"slices"
	"unsafe"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bitarray"
)

// text returns the contents of a String, Token or Bytes member.
func (m *member) text(value unsafe.Pointer) string {
	if m.Kind == Bytes {
		b := *at[[]byte](value, m.offset)
		return unsafe.String(unsafe.SliceData(b), len(b))
	}
	return *at[string](value, m.offset)
}

func (m *member) value(value unsafe.Pointer) reflect.Value {
	return reflect.NewAt(m.typ, unsafe.Add(value, m.offset)).Elem()
}

// elements returns where a List member's elements are, and how many.
func (m *member) elements(value unsafe.Pointer) (unsafe.Pointer, int) {
	s := at[span](value, m.offset)
	return s.data, s.count
}

func (p *Poller) pollParts(m *member, in *batch) (changed uint64) {
	const ahead = 4
	for i, row := range in.rows {
		if i+ahead < len(in.rows) && m.Kind != Map {
			part := &in.into.Parts[int(in.rows[i+ahead])*in.layout.Parts+m.At]
			asm.Prefetch((*byte)(at[span](in.values[i+ahead], m.offset).data))
			asm.Prefetch(unsafe.SliceData(part.Elems.Words))
			asm.Prefetch(unsafe.SliceData(part.Bytes))
		}
		into := in.layout.Row(in.into, int(row))
		if part := &into.Parts[m.At]; p.pollPart(m, part, in.values[i]) {
			p.version++
			part.version, into.Words[m.Stamp] = p.version, p.Stamp
			changed |= 1 << row
		}
	}
	return changed
}

func (p *Poller) pollPart(m *member, part *Part, value unsafe.Pointer) (changed bool) {
	switch m.Kind {
	case List:
		first, n := m.elements(value)
		return p.pollElements(m, part, first, n, m.typ.Elem().Size())
	case Map:
		source := m.value(value)
		if part.keys == nil {
			if source.Len() == 0 {
				return false
			}
			part.keys = newKeyIndex(m.entry)
		}
		entries := part.keys.follow(source)
		return p.pollElements(m, part, entries.UnsafePointer(), entries.Len(), m.entry.Size())
	default:
		return part.setText(m.text(value))
	}
}

func (p *Part) setText(text string) (changed bool) {
	if changed = string(p.Bytes) != text; changed {
		p.Bytes = append(p.Bytes[:0], text...)
	}
	return changed
}

// resize sets the length of a collection, and reports whether that changed it.
func (p *Poller) resize(part *Part, elem *Layout, n int) (changed bool) {
	was := part.Len
	if n == was {
		return false
	}
	part.Resize(elem, n)
	// A client may still have an older element in a new one's place, so even zeros are news.
	for i := was; i < n; i++ {
		for f := range elem.Fields {
			part.Elems.Words[i*elem.Words+elem.Fields[f].Stamp] = p.Stamp
		}
	}
	return true
}

func (p *Poller) pollElements(m *member, part *Part, first unsafe.Pointer, n int, size uintptr) bool {
	elem, changed, outer := m.Elem, p.resize(part, m.Elem, n), p.outer
	p.outer = cmp.Or(outer, m.Field)
	var values [64]unsafe.Pointer
	for start := 0; start < n; start += len(values) {
		count := min(n-start, len(values))
		for i := range count {
			values[i] = unsafe.Add(first, uintptr(start+i)*size)
		}
		changed = p.Poll(m.elem, elem.Span(part.Elems, start, start+count), values[:], 1<<count-1).Any() != 0 || changed
	}
	p.outer = outer
	return changed
}

// keyIndex keeps a Go map as a list in which each key stays in its place, so that a change of one
// key is a change of one element.
type keyIndex struct {
	entries reflect.Value // a slice of struct{ Used bool; Key K; Value V }
	scratch reflect.Value // one such struct
	places  places
	keys    []mapKey // by place
	seen    bitarray.Set
	iter    reflect.MapIter
	added   []addedKey
	pending reflect.Value // the entries of added
}

type mapKey struct {
	number uint64
	text   string
}

// places is a map from keys, in two, since Go hashes a number or a string far faster than a struct.
type places struct {
	byNumber map[uint64]int // with the empty text too
	byText   map[string]int
}

func (p *places) len() int { return len(p.byNumber) + len(p.byText) }

func (p *places) get(key mapKey) (place int, ok bool) {
	if key.text == "" {
		place, ok = p.byNumber[key.number]
	} else {
		place, ok = p.byText[key.text]
	}
	return place, ok
}

func (p *places) put(key mapKey, place int) {
	if key.text == "" {
		p.byNumber[key.number] = place
	} else {
		p.byText[key.text] = place
	}
}

func (p *places) delete(key mapKey) {
	if key.text == "" {
		delete(p.byNumber, key.number)
	} else {
		delete(p.byText, key.text)
	}
}

type addedKey struct {
	mapKey
	pending int
}

const usedField, keyField, valueField = 0, 1, 2

func newKeyIndex(entry reflect.Type) *keyIndex {
	slice := reflect.SliceOf(entry)
	return &keyIndex{
		entries: reflect.New(slice).Elem(), pending: reflect.New(slice).Elem(),
		scratch: reflect.New(entry).Elem(), places: places{map[uint64]int{}, map[string]int{}},
	}
}

func keyOf(v reflect.Value) mapKey {
	switch {
	case v.CanInt():
		return mapKey{number: uint64(v.Int())}
	case v.CanUint():
		return mapKey{number: v.Uint()}
	case v.Kind() == reflect.String:
		return mapKey{text: v.String()}
	default:
		return mapKey{number: v.Field(0).Uint()} // a Handle's id
	}
}

func (k *keyIndex) clear() {
	if k != nil {
		k.entries.Clear()
		k.entries.SetLen(0)
		k.keys = k.keys[:0]
		clear(k.places.byNumber)
		clear(k.places.byText)
	}
}

// follow brings the list up to date with the map, and returns it.
func (k *keyIndex) follow(source reflect.Value) reflect.Value {
	clear(k.seen)
	key, found := k.scratch.Field(keyField), 0
	for k.iter.Reset(source); k.iter.Next(); {
		key.SetIterKey(&k.iter)
		id := keyOf(key)
		if place, ok := k.places.get(id); ok {
			k.entries.Index(place).Field(valueField).SetIterValue(&k.iter)
			k.seen.Add(uint32(place))
			found++
			continue
		}
		k.scratch.Field(usedField).SetBool(true)
		k.scratch.Field(valueField).SetIterValue(&k.iter)
		k.added = append(k.added, addedKey{id, k.pending.Len()})
		extend(k.pending).Set(k.scratch)
	}
	if found < k.places.len() {
		k.dropUnseen()
	}
	k.placeAdded()
	if len(k.keys) > 4*k.places.len() { // mostly gaps: start again
		k.clear()
		return k.follow(source)
	}
	return k.entries
}

// extend adds an element to a slice and returns it.
func extend(slice reflect.Value) reflect.Value {
	slice.Grow(1)
	slice.SetLen(slice.Len() + 1)
	return slice.Index(slice.Len() - 1)
}

func (k *keyIndex) dropUnseen() {
	end := 0
	for place, key := range k.keys {
		if k.seen.Has(uint32(place)) {
			end = place + 1
		} else if entry := k.entries.Index(place); entry.Field(usedField).Bool() {
			entry.SetZero()
			k.places.delete(key)
		}
	}
	k.keys = k.keys[:end]
	k.entries.SetLen(end)
}

func (k *keyIndex) placeAdded() {
	// Go walks a map in random order, and the same game must give the same bytes.
	slices.SortFunc(k.added, func(a, b addedKey) int {
		return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.text, b.text))
	})
	place := 0
	for _, added := range k.added {
		for k.seen.Has(uint32(place)) {
			place++
		}
		if place == len(k.keys) {
			k.keys = append(k.keys, mapKey{})
			extend(k.entries)
		}
		k.entries.Index(place).Set(k.pending.Index(added.pending))
		k.keys[place] = added.mapKey
		k.places.put(added.mapKey, place)
		place++
	}
	k.added = k.added[:0]
	k.pending.Clear()
	k.pending.SetLen(0)
}
