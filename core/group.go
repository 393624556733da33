package core

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/repnode/repnode/internal/wire"
)

// Group is a named set of objects that is open or closed for each player. It starts closed for all.
type Group struct {
	world  *World
	name   string
	number uint32
	level  bool
	agree  func(*Player) bool
}

// NewExclusionGroup returns a group whose members are hidden from a player until it is opened for
// that player: a team's secrets, an instance. Subobjects can be members.
func (w *World) NewExclusionGroup(name string) (*Group, error) { return w.newGroup(name, false) }

// NewInclusionGroup returns a group whose members are in a player's scope, at any distance, while
// it is open for that player: a squad.
func (w *World) NewInclusionGroup(name string) (*Group, error) { return w.newGroup(name, true) }

// NewLevel returns an exclusion group for a streamed level. It opens for a player when that player's
// client reports the level loaded and agree, unless it is nil, returns true. It closes when the
// client reports it unloaded, or connects anew.
func (w *World) NewLevel(name string, agree func(*Player) bool) (*Group, error) {
	if len(name) > wire.MaxLevelName {
		return nil, fmt.Errorf("%w: a level's name can have %d bytes", ErrLimit, wire.MaxLevelName)
	}
	g, err := w.newGroup(name, false)
	if err == nil {
		g.level, g.agree = true, agree
		err = g.SetPublic(true)
	}
	return g, err
}

// MaxGroups is how many groups a world can have at once.
const MaxGroups = 1 << 16

func (w *World) newGroup(name string, includes bool) (*Group, error) {
	switch {
	case w.named[name] != nil:
		return nil, fmt.Errorf("there is a group named %q already", name)
	case len(w.named) == MaxGroups:
		return nil, fmt.Errorf("%w: the world has MaxGroups (%d) groups", ErrLimit, MaxGroups)
	}
	g := &Group{world: w, name: name, number: uint32(len(w.groups))}
	if n := len(w.freeGroups); n > 0 {
		g.number, w.freeGroups = w.freeGroups[n-1], w.freeGroups[:n-1]
	} else {
		w.groups = append(w.groups, nil)
	}
	w.groups[g.number], w.named[name] = g, g
	shared := w.draft.EditGroup(g.number)
	shared.Name, shared.Includes, shared.Public = name, includes, false
	return g, nil
}

// Group returns the group or level with this name, or nil.
func (w *World) Group(name string) *Group { return w.named[name] }

// Name returns the group's name.
func (g *Group) Name() string { return g.name }

func (g *Group) check() error {
	if g.world.groups[g.number] != g {
		return fmt.Errorf("group %q is %w", g.name, ErrGone)
	}
	return nil
}

// Add makes an object a member.
func (g *Group) Add(h Handle) error {
	index, err := g.world.find(h)
	if err == nil && g.world.draft.Groups[g.number].Includes {
		_, err = g.world.findRoot(h, "adding to an inclusion group")
	}
	if err = cmp.Or(g.check(), err); err == nil {
		g.add(index)
	}
	return err
}

func (g *Group) add(index uint32) {
	if d := &g.world.draft; !slices.Contains(d.Object(index).Tied().Groups, g.number) {
		links := d.EditLinks(index)
		links.Groups = append(links.Groups, g.number)
		d.EditGroup(g.number).Members.Add(index)
		g.world.rescope(index)
	}
}

// Remove makes an object no member.
func (g *Group) Remove(h Handle) error {
	index, err := g.world.find(h)
	if err = cmp.Or(g.check(), err); err == nil {
		g.remove(index)
	}
	return err
}

func (g *Group) remove(index uint32) {
	if d := &g.world.draft; d.Groups[g.number].Members.Has(index) {
		links := d.EditLinks(index)
		links.Groups = without(links.Groups, g.number)
		d.EditGroup(g.number).Members.Remove(index)
		g.world.rescope(index)
	}
}

// Open opens the group for a player.
func (g *Group) Open(p *Player) error { return g.set(p, true) }

// Close closes the group for a player, which takes effect at once.
func (g *Group) Close(p *Player) error { return g.set(p, false) }

// IsOpen reports whether the group is open for a player.
func (g *Group) IsOpen(p *Player) bool {
	return g.check() == nil && g.world.checkPlayer(p) == nil && g.world.draft.Viewers[p.seat].Open.Has(g.number)
}

func (g *Group) set(p *Player, open bool) error {
	err := cmp.Or(g.check(), g.world.checkPlayer(p))
	if err == nil && g.IsOpen(p) != open {
		viewer := g.world.draft.EditViewer(p.seat)
		viewer.Open.Put(g.number, open)
		viewer.OpenAt = g.world.Tick()
	}
	return err
}

// SetPublic says whether the group is open for recordings and spectators. By default only levels are.
func (g *Group) SetPublic(public bool) error {
	if err := g.check(); err != nil {
		return err
	}
	shared := g.world.draft.EditGroup(g.number)
	shared.Public = public
	for index := range shared.Members.All() {
		g.world.rescope(index)
	}
	return nil
}

// Delete removes the group from the world. Its members stay, as if they had never been in it.
func (g *Group) Delete() error {
	if err := g.check(); err != nil {
		return err
	}
	w := g.world
	for index := range w.draft.Groups[g.number].Members.All() {
		g.remove(index)
	}
	// It stays open for those who have it so until shards have seen this tick, for members that ended in it.
	w.groups[g.number] = nil
	delete(w.named, g.name)
	*w.endedGroups.Push() = retired{g.number, w.Tick()}
	return nil
}

// ReportLevel takes a client's word that it has loaded or unloaded a level.
func (h *host) ReportLevel(p *Player, name string, loaded bool) {
	if g := h.named[name]; g != nil && g.level {
		_ = g.set(p, loaded && (g.agree == nil || g.agree(p))) // agree may have deleted the level
	}
}

// CloseLevels closes every level for a player whose client is new.
func (h *host) CloseLevels(p *Player) {
	for number := range h.draft.Viewers[p.seat].Open.All() {
		if g := h.groups[number]; g != nil {
			h.ReportLevel(p, g.name, false)
		}
	}
}
