package client

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/repnode/repnode/internal/wire"
)

// DeferTime is how long a factory can put off making an object before that counts as failing.
const DeferTime = 30 * time.Second

// show brings the game's instances of a root and its subobjects up to date, and only then runs hooks,
// so that none sees some of them at one tick and some at another.
func (m *mirror) show(root *object, reshaped bool) {
	changed := m.store(root) || reshaped
	for _, child := range root.children() {
		changed = m.store(child) || changed
	}
	if changed {
		m.client.stats.Updates++
	}
	for _, child := range m.previous {
		m.remove(child, Destroyed)
	}
	m.previous = m.previous[:0]
	m.notify(root, reshaped)
	for _, child := range root.children() {
		m.notify(child, false)
	}
}

// showAlone is show for a changed object that the game has, and that has no subobjects. A class that
// wants to hear of its references gives each object ties, so it has none of those either.
func (m *mirror) showAlone(o *object, class *typedClass) {
	if m.client.stats.Updates++; class.update(o) {
		class.changed(o)
	}
	o.forget()
}

// store writes an object's changes to its instance, or has one made. It reports whether there were any.
func (m *mirror) store(o *object) (changed bool) {
	changed = o.phase == unmade || o.dirty
	class := m.classes[o.class]
	switch {
	case o.phase <= deferred && (o.root == o || o.root.phase == made || o.root.phase == shown):
		m.create(o, class)
	case o.phase == shown && changed && class != nil:
		if !class.update(o) {
			o.forget() // the game's type has none of those fields
		}
	}
	return changed
}

func (m *mirror) create(o *object, class *typedClass) {
	var err error
	if class != nil {
		err = class.create(o)
	}
	now, later := m.client.now, errors.Is(err, ErrLater)
	if later && o.phase == unmade {
		o.tie().deadline = now + DeferTime
	}
	switch {
	case err == nil:
		o.phase = made
		return
	case later && now < o.ties.deadline:
		if o.phase = deferred; !o.root.waiting {
			o.root.waiting, m.deferred = true, append(m.deferred, o.root)
		}
		return
	case later:
		err = fmt.Errorf("its factory put it off for more than %v", DeferTime)
	}
	o.phase = failed
	_ = m.client.note(wire.SpawnFailedControl, wire.Note{Number: o.id, Text: err.Error()}) // if it fails the client is closed
}

func (m *mirror) retryDeferred() {
	roots := m.deferred
	m.deferred = nil
	for _, root := range roots {
		if root.waiting = false; root.phase != removed && !m.client.closed {
			m.show(root, false)
		}
	}
}

// notify runs the hooks that are due for an object.
func (m *mirror) notify(o *object, reshaped bool) {
	class := m.classes[o.class]
	switch {
	case o.phase == made:
		o.phase = shown
		m.appear(o, class)
	case o.phase != shown || class == nil:
	case reshaped || o.dirty:
		m.refer(o, class)
		class.changed(o)
	}
	o.forget()
}

func (m *mirror) appear(o *object, class *typedClass) {
	if was := m.statics[o.static]; o.static != 0 && o.id > was.id {
		m.client.memory.Take(entryWeight)
		gone := o.class == wire.GoneClass
		if m.statics[o.static] = (static{o.id, gone}); gone && !was.gone && m.onGone != nil {
			m.onGone(o.static)
		}
	}
	if class != nil {
		m.refer(o, class)
		class.spawned(o)
	}
	for _, holder := range m.referrers[o.id] {
		if holder != o {
			m.classes[holder.class].resolved(holder, m.handle(o))
		}
	}
	waiting := m.awaited[o.id]
	delete(m.awaited, o.id)
	for _, arrived := range waiting {
		if *arrived != nil {
			(*arrived)()
		}
	}
}

// refer notes which objects an object's fields name, for a class that wants to hear of them.
func (m *mirror) refer(o *object, class *typedClass) {
	if class.resolved == nil || !o.layout.HasRefs {
		return
	}
	m.unrefer(o)
	t := o.tie()
	o.layout.EachRef(o.row, func(id uint64) { t.refs = append(t.refs, id) })
	slices.Sort(t.refs)
	t.refs = slices.Compact(t.refs)
	m.client.memory.Take(entryWeight * len(t.refs))
	for _, id := range t.refs {
		m.referrers[id] = append(m.referrers[id], o)
	}
}

func (m *mirror) unrefer(o *object) {
	if o.ties == nil {
		return
	}
	for _, id := range o.ties.refs {
		dropFrom(m.referrers, id, o)
	}
	o.ties.refs = o.ties.refs[:0]
}

func dropFrom[T comparable](lists map[uint64][]T, id uint64, unwanted T) {
	if lists[id] = slices.DeleteFunc(lists[id], func(v T) bool { return v == unwanted }); len(lists[id]) == 0 {
		delete(lists, id)
	}
}

// remove takes an object out of the mirror, its subobjects first.
func (m *mirror) remove(o *object, why Departure) {
	for _, child := range slices.Backward(o.children()) {
		m.remove(child, why)
	}
	if class := m.classes[o.class]; o.phase == shown && class != nil {
		class.despawned(o, why)
	}
	o.phase = removed
	m.unrefer(o)
	delete(m.byID, o.id)
	m.recycle(o)
}
