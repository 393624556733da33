package pool

import "math/bits"

// Table maps integers to uint32s by linear probing. Unlike a Go map it never allocates under churn
// at a steady size. The zero value is empty.
type Table[K ~uint32 | ~uint64] struct {
	entries []entry[K] // its length is a power of two, and at most half are in use
	size    int
	shift   uint8
}

type entry[K any] struct {
	key   K
	value uint32 // plus one; zero marks a free entry
}

// Len returns the number of keys.
func (t *Table[K]) Len() int { return t.size }

func (t *Table[K]) home(key K) int {
	const fibonacci = 0x9e3779b97f4a7c15
	return int(uint64(key) * fibonacci >> (t.shift & 63))
}

// find returns the place of key, or the free place where it belongs.
func (t *Table[K]) find(key K) int {
	i := t.home(key)
	for t.entries[i].value != 0 && t.entries[i].key != key {
		i = (i + 1) & (len(t.entries) - 1)
	}
	return i
}

// Get returns the value of key.
func (t *Table[K]) Get(key K) (value uint32, ok bool) {
	if t.size == 0 {
		return 0, false
	}
	value = t.entries[t.find(key)].value
	return value - 1, value != 0
}

// Put sets the value of key, which must be below the largest uint32.
func (t *Table[K]) Put(key K, value uint32) {
	if 2*t.size >= len(t.entries) {
		t.grow()
	}
	e := &t.entries[t.find(key)]
	if e.value == 0 {
		t.size++
	}
	*e = entry[K]{key, value + 1}
}

// Delete removes key if it is there.
func (t *Table[K]) Delete(key K) {
	if t.size == 0 {
		return
	}
	hole, mask := t.find(key), len(t.entries)-1
	if t.entries[hole].value == 0 {
		return
	}
	// Pull back each later entry whose probe passed through the hole.
	for i := (hole + 1) & mask; t.entries[i].value != 0; i = (i + 1) & mask {
		if (i-t.home(t.entries[i].key))&mask >= (i-hole)&mask {
			t.entries[hole], hole = t.entries[i], i
		}
	}
	t.entries[hole] = entry[K]{}
	t.size--
}

func (t *Table[K]) grow() {
	old := t.entries
	t.entries = make([]entry[K], max(256, 2*len(old)))
	t.shift = uint8(bits.LeadingZeros64(uint64(len(t.entries) - 1)))
	for _, e := range old {
		if e.value != 0 {
			t.entries[t.find(e.key)] = e
		}
	}
}

// Home returns where the search for a key starts, to prefetch it.
func (t *Table[K]) Home(key K) *K {
	if t.size == 0 {
		return nil
	}
	return &t.entries[t.home(key)].key
}
