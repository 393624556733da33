package rep

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/repnode/repnode/bitarray"
)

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
