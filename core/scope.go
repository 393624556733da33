package core

import (
	"errors"
	"fmt"

	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/rep"
)

// Route says what brings an object into a player's scope. Filters and exclusion groups can keep it
// out whatever its route.
type Route = frame.Route

// The routes.
const (
	Near     = frame.Near     // being within its cull distance of a view, or anything under Indirect
	Always   = frame.Always   // nothing is needed
	Indirect = frame.Indirect // only an inclusion group, a custom node or a parent
	Never    = frame.Never    // nothing does: it is not replicated
)

func checkRoute(r Route, l *rep.Layout) error {
	switch {
	case r < Near || r > Never:
		return fmt.Errorf("%d is not a route", r)
	case r == Near && l.Position == nil:
		return errors.New(`the route Near needs a field that is tagged "position"`)
	default:
		return nil
	}
}

func checkCull(distance float32) error {
	if !(distance >= 1e-3 && distance <= 1e12) {
		return fmt.Errorf("cull distance %v is not between 0.001 and 1e12", distance)
	}
	return nil
}

// rescope has it worked out again who sees an object.
func (w *World) rescope(index uint32) {
	o := w.draft.EditObject(index)
	if o.Rescoped = w.Tick(); o.Root != index {
		w.announce(index, frame.Reissued)
		return
	}
	w.announce(index, frame.Rescoped)
}

// SetRoute overrides the route of an object's class.
func (w *World) SetRoute(h Handle, r Route) error {
	index, err := w.findRoot(h, "SetRoute")
	if err != nil {
		return err
	}
	if err := checkRoute(r, w.draft.Class(index).Layout); err != nil {
		return fmt.Errorf("%v: %w", h, err)
	}
	w.draft.EditObject(index).Route = r
	w.unplaced.Add(index)
	w.rescope(index)
	return nil
}

// SetCull overrides the cull distance of an object's class.
func (w *World) SetCull(h Handle, distance float32) error {
	index, err := w.findRoot(h, "SetCull")
	if err != nil {
		return err
	}
	if err := checkCull(distance); err != nil {
		return fmt.Errorf("%v: %w", h, err)
	}
	w.draft.EditObject(index).Cull = distance
	w.announce(index, frame.Placed)
	w.unplaced.Add(index)
	return nil
}

// SetOwner gives an object and its subobjects to a player, or to nobody if p is nil.
func (w *World) SetOwner(h Handle, p *Player) error {
	index, err := w.findRoot(h, "SetOwner")
	if err != nil {
		return err
	}
	var owner PlayerID
	if p != nil {
		if err := w.checkPlayer(p); err != nil {
			return err
		}
		owner = p.id
	}
	if w.draft.Object(index).Owner != owner {
		w.draft.EditObject(index).Owner = owner
		w.rescope(index)
	}
	return nil
}

// Owner returns the player who owns an object or its root, or nil.
func (w *World) Owner(h Handle) *Player {
	if index, ok := w.lookUp(h); ok {
		return w.byID[w.draft.Object(w.draft.Object(index).Root).Owner]
	}
	return nil
}

// SetOwnerOnly overrides whether a root or a subobject is hidden from all but its owner.
func (w *World) SetOwnerOnly(h Handle, only bool) error {
	index, err := w.find(h)
	if err == nil && w.draft.Object(index).OwnerOnly != only {
		w.draft.EditObject(index).OwnerOnly = only
		w.rescope(index)
	}
	return err
}

// Restrict hides a root or a subobject from all but these players, who may be none.
func (w *World) Restrict(h Handle, to ...*Player) error { return w.restrict(h, true, to) }

// Unrestrict undoes Restrict.
func (w *World) Unrestrict(h Handle) error { return w.restrict(h, false, nil) }

func (w *World) restrict(h Handle, restricted bool, to []*Player) error {
	index, err := w.find(h)
	if err != nil {
		return err
	}
	for _, p := range to {
		if err := w.checkPlayer(p); err != nil {
			return err
		}
	}
	links := w.draft.EditLinks(index)
	links.Restricted, links.Allowed = restricted, links.Allowed[:0]
	for _, p := range to {
		links.Allowed = append(links.Allowed, p.id)
	}
	w.rescope(index)
	return nil
}
