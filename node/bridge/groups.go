package bridge

import (
	"cmp"
	"strings"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/wire"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

// guard ends the name of a guarded level's second group, which has the same members and is the one that
// the game opens. The client's word and the game's can then come in either order.
const guard = "\x00"

func (t *transaction) newGroup(m *pb.NewGroup) error {
	if strings.Contains(m.Name, guard) || len(m.Name) > wire.MaxLevelName {
		return refusef("a group's name can have %d bytes, and no NUL", wire.MaxLevelName)
	}
	loaded := t.levelNoter(m.Name)
	return t.play(func(s stage) (err error) {
		switch m.Kind {
		case pb.GroupKind_GROUP_KIND_EXCLUSION:
			_, err = s.NewExclusionGroup(m.Name)
		case pb.GroupKind_GROUP_KIND_INCLUSION:
			_, err = s.NewInclusionGroup(m.Name)
		case pb.GroupKind_GROUP_KIND_LEVEL, pb.GroupKind_GROUP_KIND_GUARDED_LEVEL:
			_, err = s.NewLevel(m.Name, loaded)
		default:
			err = refusef("%v is not a kind of group", m.Kind)
		}
		if err != nil || m.Kind != pb.GroupKind_GROUP_KIND_GUARDED_LEVEL {
			return err
		}
		second, err := s.NewExclusionGroup(m.Name + guard)
		if err != nil {
			return err
		}
		return second.SetPublic(true)
	})
}

// onGroup plays a step on a group, and on its second if it has one.
func (t *transaction) onGroup(name string, step func(stage, *core.Group) error) error {
	return t.play(func(s stage) error {
		first, second := s.Group(name), s.Group(name+guard)
		if first == nil || strings.Contains(name, guard) {
			return refusef("no group is named %.200q", name)
		}
		if err := step(s, first); err != nil || second == nil {
			return err
		}
		return step(s, second)
	})
}

func (t *transaction) setGroup(m *pb.SetGroup) error {
	members := func(ids []uint32, change func(*core.Group, core.Handle) error) error {
		return t.each(ids, func(o *object) error {
			return t.onGroup(m.Name, func(s stage, g *core.Group) error { return change(g, s.handle(o)) })
		})
	}
	open, openErr := t.findPlayers(m.Open)
	shut, shutErr := t.findPlayers(m.Close)
	if err := cmp.Or(openErr, shutErr, members(m.Add, (*core.Group).Add), members(m.Remove, (*core.Group).Remove)); err != nil {
		return err
	}
	return t.onGroup(m.Name, func(s stage, g *core.Group) error {
		err := given(m.IsPublic, g.SetPublic)
		if s.Group(g.Name()+guard) != nil {
			return err // it is the client's to open
		}
		for _, p := range s.players(open) {
			err = cmp.Or(err, g.Open(p))
		}
		for _, p := range s.players(shut) {
			err = cmp.Or(err, g.Close(p))
		}
		return err
	})
}
