package frame

import (
	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/pool"
)

// Draft is the frame that the world's owner is writing. The owner says what it touches, and only
// that is copied into the frames that are published.
type Draft struct {
	Frame
	Exchange Exchange

	frames []*Frame // at most one more than there are readers
}

// stale is what a frame lacks of the draft; in the draft, what changed at this tick.
type stale struct {
	rows, objects, viewers, groups bitarray.Set
	sets                           bool // Active or Always
}

func (s *stale) add(other *stale) {
	s.rows.Or(other.rows)
	s.objects.Or(other.objects)
	s.viewers.Or(other.viewers)
	s.groups.Or(other.groups)
	s.sets = s.sets || other.sets
}

func (s *stale) clear() {
	clear(s.rows)
	clear(s.objects)
	clear(s.viewers)
	clear(s.groups)
	s.sets = false
}

// TouchRows notes that the state of some objects of one block changed.
func (d *Draft) TouchRows(block int, rows uint64) { d.stale.rows.AddWord(block, rows) }

// TouchSets notes that Active or Always changed.
func (d *Draft) TouchSets() { d.stale.sets = true }

// EditObject returns an object to change.
func (d *Draft) EditObject(index uint32) *Object {
	d.stale.objects.Add(index)
	return d.Object(index)
}

// EditLinks returns an object's links to change.
func (d *Draft) EditLinks(index uint32) *Links {
	o := d.EditObject(index)
	if o.Links == nil {
		o.Links = new(Links)
	}
	return o.Links
}

// EditViewer returns a viewer to change.
func (d *Draft) EditViewer(seat uint32) *Viewer {
	d.stale.viewers.Add(seat)
	d.Viewers = pool.Resize(d.Viewers, max(len(d.Viewers), int(seat)+1))
	d.Viewers[seat].At, d.ViewersAt = d.Tick, d.Tick
	return &d.Viewers[seat]
}

// EditGroup returns a group to change.
func (d *Draft) EditGroup(number uint32) *Group {
	d.stale.groups.Add(number)
	d.Groups = pool.Resize(d.Groups, max(len(d.Groups), int(number)+1))
	return &d.Groups[number]
}

// Copy returns a frame that no shard is reading, equal to the draft but for its Grid and Codes.
func (d *Draft) Copy() *Frame {
	f := d.spare()
	for _, other := range d.frames {
		other.stale.add(&d.stale)
	}
	d.stale.clear()

	f.Tick, f.Forgotten, f.ViewersAt = d.Tick, d.Forgotten, d.ViewersAt
	f.TickRate, f.StartedAt = d.TickRate, d.StartedAt
	f.News = append(f.News[:0], d.News...)
	f.Filters, f.Nodes = append(f.Filters[:0], d.Filters...), append(f.Nodes[:0], d.Nodes...)
	d.Changed.Grow(len(d.Blocks))
	f.Changed.CopyFrom(d.Changed)
	if f.stale.sets {
		f.Active.CopyFrom(d.Active)
		f.Always.CopyFrom(d.Always)
	}
	d.copyBlocks(f)
	d.copyPlayers(f)
	f.stale.clear()
	return f
}

// spare returns the free frame that is least out of date. That is nearly always the newest, so it is
// withdrawn first: one frame takes half the cache and half the copying of two.
func (d *Draft) spare() (best *Frame) {
	d.Exchange.newest.Store(nil)
	for _, f := range d.frames {
		if (best == nil || f.Tick > best.Tick) && !d.Exchange.pinned(f) {
			best = f
		}
	}
	if best != nil {
		return best
	}
	f := &Frame{Space: d.Space, Hysteresis: d.Hysteresis, stale: stale{sets: true}}
	for i, b := range d.Blocks {
		f.stale.rows.AddWord(i, 1<<b.Class.Rows-1)
	}
	f.stale.objects.CopyFrom(f.stale.rows)
	for seat := range d.Viewers {
		f.stale.viewers.Add(uint32(seat))
	}
	for number := range d.Groups {
		f.stale.groups.Add(uint32(number))
	}
	d.frames = append(d.frames, f)
	return f
}

func (d *Draft) copyBlocks(f *Frame) {
	for len(f.Blocks) < len(d.Blocks) {
		f.Blocks = append(f.Blocks, new(Block))
	}
	for i := range f.stale.rows.Words() {
		asm.Prefetch(f.Blocks[i])
	}
	for i, mask := range f.stale.rows.Words() {
		dst, src := f.Blocks[i], d.Blocks[i]
		l := src.Class.Layout
		if dst.Class != src.Class {
			dst.Class, dst.Rows = src.Class, l.NewRows(src.Class.Rows)
		}
		for start, end := range bitarray.Runs(mask & (1<<src.Class.Rows - 1)) {
			l.Span(dst.Rows, start, end).CopyFrom(l.Span(src.Rows, start, end))
		}
	}
	for index := range f.stale.objects.All() {
		dst, src := f.Object(index), d.Object(index)
		links := dst.Links
		if src.Links != nil {
			if links == nil {
				links = new(Links)
			}
			links.CopyFrom(src.Links)
		}
		*dst = *src
		dst.Links = links
	}
}

func (d *Draft) copyPlayers(f *Frame) {
	f.Viewers, f.Groups = pool.Resize(f.Viewers, len(d.Viewers)), pool.Resize(f.Groups, len(d.Groups))
	for seat := range f.stale.viewers.All() {
		dst, src := &f.Viewers[seat], d.Viewers[seat]
		src.Views, src.Open = append(dst.Views[:0], src.Views...), append(dst.Open[:0], src.Open...)
		*dst = src
	}
	for number := range f.stale.groups.All() {
		f.Groups[number].Includes, f.Groups[number].Public = d.Groups[number].Includes, d.Groups[number].Public
		f.Groups[number].Name = d.Groups[number].Name
		f.Groups[number].Members.CopyFrom(d.Groups[number].Members)
	}
}

// Publish makes a frame from Copy the newest, and starts the next tick's draft.
func (d *Draft) Publish(f *Frame) {
	d.Exchange.newest.Store(f)
	clear(d.Changed)
	d.Tick++
}
