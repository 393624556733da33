package rep

import (
	"reflect"
	"unsafe"

	"github.com/repnode/repnode/bitarray"
)

// twins are the two Go maps that a client's Map field takes in turn, so that a change costs what changed
// and yet leaves the value from before it whole, for the game's hook to compare with.
type twins struct {
	maps  [2]twin
	turn  int
	entry reflect.Value // scratch: a pointer to struct{ Used bool; Key K; Value V }
}

type twin struct {
	all         reflect.Value
	keys        reflect.Value // a slice, by place in the Part
	used, stale bitarray.Set  // places that it has a key from; that have changed since its last turn
	count       int           // of used
}

// Touch notes that the elements from start up to end have changed, come or gone.
func (p *Part) Touch(start, end int) {
	if p.twins == nil {
		return
	}
	for place := start; place < end; place++ {
		p.twins.maps[0].stale.Add(uint32(place))
		p.twins.maps[1].stale.Add(uint32(place))
	}
}

// storeTwin is storePart for a map that is not empty, and whose every change has been noted by Touch.
func (m *member) storeTwin(value unsafe.Pointer, part *Part, handles Resolver) {
	if part.twins == nil {
		part.twins = &twins{entry: reflect.New(m.entry)}
	}
	both := part.twins
	both.turn ^= 1
	t := &both.maps[both.turn]
	// A Go map keeps the memory of its largest size.
	fits := t.all.IsValid() && t.keys.Len() <= 4*part.Len
	if fits {
		t.catchUp(m, part, handles)
	}
	// The counts differ if a key was in two places, or if the game has added or deleted one.
	if !fits || t.all.Len() != t.count {
		*t = twin{all: reflect.MakeMapWithSize(m.typ, part.Len), keys: reflect.New(reflect.SliceOf(m.typ.Key())).Elem()}
		for place := range part.Len {
			t.stale.Add(uint32(place))
		}
		t.catchUp(m, part, handles)
	}
	m.value(value).Set(t.all)
}

func (t *twin) catchUp(m *member, part *Part, handles Resolver) {
	// All go before any comes, since a key may have moved to an earlier place.
	for place := range t.stale.All() {
		if t.used.Has(place) {
			t.all.SetMapIndex(t.keys.Index(int(place)), reflect.Value{})
			t.used.Remove(place)
			t.count--
		}
	}
	if more := part.Len - t.keys.Len(); more > 0 {
		t.keys.Grow(more)
		t.keys.SetLen(part.Len)
	}
	entry := part.twins.entry
	used, key, element := entry.Elem().Field(usedField), entry.Elem().Field(keyField), entry.Elem().Field(valueField)
	for place := range t.stale.All() {
		if int(place) >= part.Len {
			break
		}
		if m.elem.Store(entry.UnsafePointer(), m.Elem.Row(part.Elems, int(place)), handles); used.Bool() {
			t.all.SetMapIndex(key, element)
			t.keys.Index(int(place)).Set(key)
			t.used.Add(place)
			t.count++
		}
	}
	clear(t.stale)
}
