package client

import (
	"fmt"

	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/schema"
)

// Info is what a client knows of an object besides its fields.
type Info struct {
	Class    string
	Static   uint64          // its id in the level, or zero
	Owned    bool            // by this player
	Tick     uint64          // of the node, at which it was as it is shown
	Root     schema.Handle   // its own handle, unless it is a subobject
	Children []schema.Handle // in order
}

func (m *mirror) handle(o *object) schema.Handle { return m.client.space.Resolve(o.id) }

// find returns a handle's object, at whatever phase it is, or nil.
func (m *mirror) find(h schema.Handle) *object {
	if _, ours := m.client.space.Index(h); !ours {
		return nil
	}
	return m.byID[h.ID()]
}

// Has reports whether the client has the object, whether or not it mirrors its class.
func (c *Client) Has(h schema.Handle) bool {
	o := c.mirror.find(h)
	return o != nil && o.phase == shown
}

// Len returns the number of objects that the client has been sent, of all classes.
func (c *Client) Len() int { return len(c.mirror.byID) }

// Classes lists the names of the node's classes.
func (c *Client) Classes() (names []string) {
	for number := wire.GoneClass + 1; c.catalog != nil && number < len(c.catalog.Classes); number++ {
		names = append(names, c.catalog.Classes[number].Name)
	}
	return names
}

// Resolve returns the handle of the object with this id, whether or not the client has it.
func (c *Client) Resolve(id uint64) schema.Handle { return c.space.Resolve(id) }

// Info describes an object that the client has been sent. It serves in factories and hooks too.
func (c *Client) Info(h schema.Handle) (Info, bool) {
	m := &c.mirror
	o := m.find(h)
	if o == nil {
		return Info{}, false
	}
	info := Info{Class: o.layout.Name, Static: o.static, Owned: o.root.owned, Tick: o.root.tick, Root: m.handle(o.root)}
	for _, child := range o.children() {
		info.Children = append(info.Children, m.handle(child))
	}
	return info, true
}

// Await calls arrived once, when the client has the object: at once if it does already. It is for a
// handle in a message. Call cancel when the object is of no more interest.
func (c *Client) Await(h schema.Handle, arrived func()) (cancel func()) {
	if c.Has(h) {
		arrived()
	} else if _, ours := c.space.Index(h); ours {
		c.mirror.awaited[h.ID()] = append(c.mirror.awaited[h.ID()], &arrived)
	}
	return func() {
		arrived = nil
		dropFrom(c.mirror.awaited, h.ID(), &arrived)
	}
}

// Static returns the handle of the static object with this id if the client has it, and whether it
// has been told that the object is destroyed.
func (c *Client) Static(id uint64) (h schema.Handle, gone bool) {
	newest := c.mirror.statics[id]
	if h = c.Resolve(newest.id); newest.gone || !c.Has(h) {
		return schema.Handle{}, newest.gone
	}
	return h, false
}

// OnGone sets what is done when the client learns that a static object is destroyed, which it does
// whenever it would have seen the object.
func (c *Client) OnGone(gone func(staticID uint64)) { c.mirror.onGone = gone }

// SetLevelLoaded tells the node that the client has loaded or unloaded a streamed level.
func (c *Client) SetLevelLoaded(name string, loaded bool) error {
	if len(name) > wire.MaxLevelName {
		return fmt.Errorf("%w: a level's name can have %d bytes", ErrLimit, wire.MaxLevelName)
	}
	if delete(c.levels, name); loaded {
		c.levels[name] = true
		return c.note(wire.LevelLoadedControl, wire.Note{Text: name})
	}
	return c.note(wire.LevelUnloadedControl, wire.Note{Text: name})
}

func (c *Client) note(kind wire.Control, note wire.Note) error {
	var w wire.Writer
	w.Note(kind, note)
	return c.queue(wire.ControlChannel, w.Bytes())
}
