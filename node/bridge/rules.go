package bridge

import (
	"cmp"
	"slices"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
	"github.com/repnode/repnode/schema"
)

// given calls set with an optional value, if there is one.
func given[T any](value *T, set func(T) error) error {
	if value == nil {
		return nil
	}
	return set(*value)
}

// findPlayers leaves out those who have left. It returns each once, since many objects may keep the list.
func (t *transaction) findPlayers(ids []uint32) (found []*node.Player, _ error) {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if p, err := t.players.find(id); err != nil {
			return nil, err
		} else if p != nil {
			found = append(found, p)
		}
	}
	return found, nil
}

// players is player for several.
func (s stage) players(all []*node.Player) []*node.Player {
	if s.rehearsal != nil {
		return []*node.Player{s.rehearsal.Player}
	}
	return all
}

func (t *transaction) setObject(m *pb.SetObject) error {
	var owner *node.Player
	var ownerErr error
	if m.GetOwner() != 0 {
		owner, ownerErr = t.players.find(m.GetOwner())
	}
	audience, audienceErr := t.findPlayers(m.GetRestrictTo().GetPlayers())
	route, routeErr := routeOf(m.GetRoute())
	return t.each(m.Objects, func(o *object) error {
		if err := cmp.Or(ownerErr, audienceErr, routeErr); err != nil {
			return err
		}
		o.class.rests = o.class.rests || m.GetDormant()
		return t.play(func(s stage) error {
			h := s.handle(o)
			err := cmp.Or(
				given(m.Owner, func(uint32) error { return s.SetOwner(h, s.player(owner)) }),
				given(m.Route, func(pb.Route) error { return s.SetRoute(h, route) }),
				given(m.Cull, func(cull float32) error { return s.SetCull(h, cull) }),
				given(m.OwnerOnly, func(only bool) error { return s.SetOwnerOnly(h, only) }),
				given(m.PollRate, func(rate float64) error { return s.SetPollRate(h, rate) }),
				given(m.Dormant, func(dormant bool) error {
					if dormant {
						return s.Sleep(h)
					}
					return s.Wake(h)
				}),
			)
			if m.GetRestrictTo() != nil {
				err = cmp.Or(err, s.Restrict(h, s.players(audience)...))
			} else if m.GetUnrestrict() {
				err = cmp.Or(err, s.Unrestrict(h))
			}
			if m.Force {
				err = cmp.Or(err, s.Force(h))
			}
			return err
		})
	})
}

func (t *transaction) setCondition(m *pb.SetCondition) error {
	return t.on(m.Object, func(o *object) error {
		when, err := pick("a condition", m.Condition, schema.Everyone, schema.Owner, schema.Others, schema.Replay, schema.Live, schema.Nobody)
		if err == nil {
			err = t.play(func(s stage) error { return s.class(o.class).SetCondition(s.handle(o), m.Field, when) })
		}
		if err != nil {
			return refuse(err).in(m.Field)
		}
		return nil
	})
}

func (t *transaction) setDependent(m *pb.SetDependent) error {
	return t.on(m.Dependent, func(dependent *object) error {
		parent, parentErr := t.objects.find(m.Parent)
		order, orderErr := pick("an order", m.Order, core.AnyOrder, core.Before, core.After, core.With)
		if err := cmp.Or(parentErr, orderErr); err != nil {
			return err
		}
		return t.play(func(s stage) error {
			if m.Remove {
				return s.RemoveDependent(s.handle(parent), s.handle(dependent))
			}
			return s.AddDependent(s.handle(parent), s.handle(dependent), order)
		})
	})
}

func vec3(v *pb.Vec3) schema.Vec3 { return schema.Vec3{X: v.GetX(), Y: v.GetY(), Z: v.GetZ()} }

func (t *transaction) setPlayer(m *pb.SetPlayer) error {
	player, err := t.players.find(m.Player)
	if err != nil {
		return err
	}
	play := func(step func(stage, *node.Player) error) error {
		return t.play(func(s stage) error {
			if s.player(player) == nil {
				return nil
			}
			return step(s, s.player(player))
		})
	}
	if m.Control != nil {
		err = t.on(*m.Control, func(o *object) error {
			return play(func(s stage, p *node.Player) error { return p.Control(s.handle(o)) })
		})
	}
	views := m.GetViews().GetViews()
	followed := make([]*object, len(views))
	for i := 0; i < len(views) && err == nil; i++ {
		if views[i].Follow != 0 {
			followed[i], err = t.objects.find(views[i].Follow)
		}
	}
	if err != nil {
		return err
	}
	return play(func(s stage, p *node.Player) (err error) {
		if m.Views != nil {
			all := make([]core.View, len(views))
			for i, v := range views {
				all[i] = core.View{Follow: s.handle(followed[i]), At: vec3(v.At), Range: v.Range, Direction: vec3(v.Direction), Cone: v.Cone}
			}
			err = p.SetViews(all...)
		}
		return cmp.Or(err, given(m.Paused, p.SetPaused), given(m.Replay, p.SetReplay),
			given(m.ByteRate, func(rate uint32) error { return p.SetByteRate(int(rate)) }))
	})
}

func (t *transaction) kick(m *pb.Kick) error {
	p, err := t.players.find(m.Player)
	if p != nil {
		t.later(func() error { return t.node.Kick(p, m.Reason) })
	}
	return err
}

func (t *transaction) setTickRate(rate int) error {
	if rate == 0 { // which to a Config is the default
		return refusef("a tick rate cannot be 0")
	}
	t.tickRate = rate
	return node.Config{TickRate: rate}.Check()
}
