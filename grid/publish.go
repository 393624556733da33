package grid

import (
	"slices"

	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/pool"
)

// Edit starts a tick in a snapshot that no watcher is reading, or in a new one if s is nil, and returns it.
// The last one that was published costs nothing; any other is brought up to date first.
func (g *Grid) Edit(s *Snapshot) *Snapshot {
	if s == nil {
		s = &Snapshot{yUp: g.now.yUp, buckets: slices.Clone(g.now.buckets), stirred: make([]uint32, 0, 256)}
		for number := range uint32(len(g.now.pages)) {
			s.stalePages.Add(number)
		}
		s.staleSpheres = slices.Clone(s.stalePages)
		g.snapshots = append(g.snapshots, s)
	}
	if s != g.now {
		s.catchUp(g.now)
	}
	g.now, s.tick, s.stirred = s, s.tick+1, s.stirred[:0]
	return s
}

// catchUp copies the pages that changed since s was last edited.
func (s *Snapshot) catchUp(d *Snapshot) {
	n := len(d.pages)
	s.spheres, s.changed = pool.Resize(s.spheres, n), pool.Resize(s.changed, n)
	s.pages, s.objects = pool.Resize(s.pages, n), pool.Resize(s.objects, n)
	for w, mask := range s.staleSpheres.Words() {
		for start, end := range bitarray.Runs(mask) {
			start, end = 64*w+start, 64*w+end
			copy(s.spheres[start:end], d.spheres[start:end])
			copy(s.changed[start:end], d.changed[start:end])
		}
	}
	for number := range s.stalePages.All() {
		was, is := s.pages[number].bucket(), d.pages[number].bucket()
		s.buckets[was], s.buckets[is] = d.buckets[was], d.buckets[is]
		s.pages[number], s.objects[number] = d.pages[number], d.objects[number]
	}
	s.layers, s.opened = append(s.layers[:0], d.layers...), append(s.opened[:0], d.opened...)
	s.tick, s.layersAt, s.restingAt, s.restingReach = d.tick, d.layersAt, d.restingAt, d.restingReach
	clear(s.staleSpheres)
	clear(s.stalePages)
}

// Publish ends the tick. Watchers may then read its snapshot.
func (g *Grid) Publish() {
	s := g.now
	for w, touched := range g.touched.Words() {
		for bit := range bitarray.Bits(touched & g.resting.Word(w)) {
			s.changed[64*w+bit], s.restingAt, s.stirred = s.tick, s.tick, append(s.stirred, uint32(64*w+bit))
		}
	}
	for _, other := range g.snapshots {
		if other != s {
			other.staleSpheres.Or(g.touched)
			other.stalePages.Or(g.reshaped)
		}
	}
	clear(g.touched)
	clear(g.reshaped)
}
