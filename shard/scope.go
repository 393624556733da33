package shard

import (
	"slices"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
)

// consider decides whether an object is in the connection's scope. Asking again changes nothing.
func (c *conn) consider(index uint32) {
	f := c.shard.frame
	o, s := f.Object(index), c.slotOf(index)
	owned := o.Owner == c.player
	v := c.judge(index, o, s)
	if v.marginal && !f.Active.Has(index) {
		for i := range c.views {
			c.views[i].watcher.Doubt(f.Grid)
		}
	}
	want := v.why.InScope()
	if want && o.Fate != frame.Alive && o.Ended < f.Tick {
		want = c.sawEnd(index, s)
	}
	if c.custom || want && f.Filters[f.Class(index).Number] != nil {
		want = c.guard(index, want)
	}
	if o.Fate >= frame.Flushed && (want || c.custom) {
		c.shard.ending = append(c.shard.ending, ending{c, index})
	}
	if s == nil {
		if !want {
			return
		}
		s = c.allocate(index, o.ID)
	}

	w := s.word
	if want != s.in(w.want) {
		c.shard.flipped = true
		for _, d := range o.Tied().Dependents {
			c.nominate(d.Other)
		}
	}
	if s.in(w.live) && owned != s.in(w.owned) {
		c.reissue(s)
	}
	s.put(&w.want, want)
	s.put(&w.near, want && (v.why == Near || v.why == Lingering))
	s.put(&w.owned, owned)
	s.put(&w.ended, o.Fate != frame.Alive)
	if !w.touched {
		w.touched, c.shard.touched = true, append(c.shard.touched, w)
	}
}

// verdict is why an object is or is not in a scope.
type verdict struct {
	why      Why
	marginal bool   // it is just past its cull distance, where the answer depends on the last one
	by       uint32 // the group, or the parent's index
}

// judge is the rule of scope, up to the class's filter. It changes nothing, and answers Explain too.
func (c *conn) judge(index uint32, o *frame.Object, s *slot) verdict {
	switch {
	case !c.shard.exists(o) || o.Root != index:
		return verdict{why: Gone}
	case o.Route == frame.Never:
		return verdict{why: NeverRouted}
	}
	if v, barred := c.bar(o, o.Owner == c.player); barred {
		return v
	}
	switch o.Route {
	case frame.Always:
		return verdict{why: AlwaysRouted}
	case frame.Indirect:
		return c.drawIn(index, o, verdict{why: Unclaimed})
	}
	v := c.reach(index, o.Cull, s != nil && s.in(s.word.near))
	if v.why.InScope() {
		return v
	}
	return c.drawIn(index, o, v)
}

// exists reports whether an object can be in a scope. One that is to be flushed can, for the one
// gather in which the shard learns of its end.
func (s *Shard) exists(o *frame.Object) bool {
	return o.Fate == frame.Alive || o.Fate >= frame.Flushed && o.Ended > s.seen
}

// hangsOnOthers reports whether who sees a root can change with no change to the root or the player.
func (s *Shard) hangsOnOthers(index uint32) bool {
	f := s.frame
	return f.Filters[f.Class(index).Number] != nil || len(f.Nodes) > 0 || len(f.Object(index).Tied().Parents) > 0
}

// sawEnd reports whether a connection is sure to have been allowed an object's last state, when the
// shard skipped the frame in which it ended.
func (c *conn) sawEnd(index uint32, s *slot) bool {
	o := c.shard.frame.Object(index)
	if c.openAt > o.Ended && len(o.Tied().Groups)+len(o.Tied().Children) > 0 {
		return false
	}
	return s != nil && s.in(s.word.live) || !c.shard.hangsOnOthers(index)
}

// admits reports whether a root or a subobject passes its filters and exclusion groups.
func (c *conn) admits(o *frame.Object, owned bool) bool {
	_, barred := c.bar(o, owned)
	return !barred
}

// bar returns the first of those that it does not pass.
func (c *conn) bar(o *frame.Object, owned bool) (v verdict, barred bool) {
	if o.OwnerOnly && !owned {
		return verdict{why: OwnerOnly}, true
	}
	links := o.Tied()
	if links.Restricted && !slices.Contains(links.Allowed, c.player) {
		return verdict{why: Restricted}, true
	}
	for _, group := range links.Groups {
		if !c.shard.frame.Groups[group].Includes && !c.open.Has(group) {
			return verdict{why: Excluded, by: group}, true
		}
	}
	return v, false
}

// reach says whether an object is within its cull distance of a view.
func (c *conn) reach(index uint32, cull float32, held bool) verdict {
	v := verdict{why: TooFar}
	at, _ := c.shard.frame.Position(index)
	for i := range c.views {
		eye := c.views[i].watcher.Eye()
		distance := eye.DistanceSquared(at.X, at.Y, at.Z)
		if asm.Within(distance, cull, eye.Inner) {
			return verdict{why: Near}
		}
		v.marginal = v.marginal || asm.Within(distance, cull, eye.Outer)
	}
	if v.marginal && held {
		v.why = Lingering
	}
	return v
}

// drawIn overturns a verdict if an inclusion group, a parent or a custom node brings the object in.
func (c *conn) drawIn(index uint32, o *frame.Object, v verdict) verdict {
	links := o.Tied()
	for _, group := range links.Groups {
		if c.shard.frame.Groups[group].Includes && c.open.Has(group) {
			return verdict{Included, v.marginal, group}
		}
	}
	for _, parent := range links.Parents {
		if s := c.slotOf(parent.Other); s != nil && s.in(s.word.want) {
			return verdict{WithParent, v.marginal, parent.Other}
		}
	}
	if c.custom && c.added.has(index) {
		v.why = CustomNode
	}
	return v
}

func (c *conn) audience(s *slot) rep.Audience {
	return rep.AudienceOf(s.in(s.word.owned), c.replay)
}

// settle acts on the difference that a gather made to a word.
func (c *conn) settle(w *word) {
	f := c.shard.frame
	w.entered, w.enteredAt = w.want&^w.live, f.Tick
	w.rated &^= w.entered
	for bit := range bitarray.Bits(w.entered) {
		s := &w.slots[bit]
		c.reissue(s)
		w.leaving &^= s.mask()
		w.setHot(s, f.Active.Has(s.index))
	}
	// A slot can also have been wanted and given up again within the gather.
	for bit := range bitarray.Bits(w.used &^ (w.want | w.leaving | w.flushing)) {
		s, verb := &w.slots[bit], wire.OutOfScope
		if o := f.Object(s.index); o.Fate == frame.Destroyed && c.admits(o, s.in(w.owned)) {
			verb = wire.Destroyed
		}
		c.dismiss(s, verb)
	}
	for bit := range bitarray.Bits(w.ended &^ w.want) {
		c.unlink(&w.slots[bit])
	}
	w.live, w.ended, w.touched = w.want, 0, false
}

// dismiss has the client told that an object is gone, if it ever heard of it.
func (c *conn) dismiss(s *slot, verb wire.Verb) {
	w := s.word
	c.restart(s)
	for _, mask := range [...]*uint64{&w.hot, &w.fresh, &w.detail, &w.busy, &w.confirmed, &w.flushing, &w.rated} {
		*mask &^= s.mask()
	}
	c.dropUnits(s)
	if !s.in(w.told) {
		c.free(s)
		return
	}
	s.verb = verb
	w.leaving |= s.mask()
	w.urgent |= s.mask()
	w.mark(s.mask())
}
