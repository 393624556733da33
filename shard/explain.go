package shard

import (
	"math"
	"math/bits"
	"time"

	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/schema"
)

// Finding is what a shard knows of one object and one connection. It is part of a node.Explanation.
type Finding struct {
	Class  string `json:"class,omitzero"`
	Root   uint64 `json:"root,omitzero"`   // the id of its root, if it is a subobject
	ByRoot bool   `json:"byRoot,omitzero"` // Why is then the root's reason, unless it is barred itself

	InScope bool     `json:"inScope"`
	Why     Why      `json:"why"`
	Group   string   `json:"group,omitzero"`  // that has it Excluded or Included
	Parent  uint64   `json:"parent,omitzero"` // that it is WithParent
	Closed  []string `json:"closed,omitzero"` // inclusion groups that would bring it in if they were open

	Views    int     `json:"views"`
	Distance float32 `json:"distance,omitzero"` // from the view that comes nearest to reaching it, if its route is Near
	Reach    float32 `json:"reach,omitzero"`    // its cull distance times that view's range

	Progress Progress `json:"progress"`
	Priority float32  `json:"priority,omitzero"` // that each tick adds to Claim while it waits
	Claim    float32  `json:"claim,omitzero"`
	// The ticks of its last change that the player may see, and of the newest state that is known to have been
	// sent and acknowledged. Zero is none. They are its root's, with the subobjects.
	Changed      uint64 `json:"changed,omitzero"`
	Sent         uint64 `json:"sent,omitzero"`
	Acknowledged uint64 `json:"acknowledged,omitzero"`

	Withheld []string `json:"withheld,omitzero"` // fields that their condition keeps from the player
}

// mostNames is how many groups or fields a Finding lists.
const mostNames = 16

func (c *conn) explain(h schema.Handle, to *Finding) {
	f := c.shard.frame
	index, found := f.Find(h)
	if to.Views = len(c.views); !found || h.IsZero() {
		return
	}
	o := f.Object(index)
	if to.Class = f.Class(index).Layout.Name; o.Fate != frame.Alive {
		return
	}
	root, s := f.Object(o.Root), c.slotOf(o.Root)
	v, owned := c.judge(o.Root, root, s), root.Owner == c.player
	if shown, guarded := c.guards.shows(f.Class(o.Root).Number, o.Root); guarded && !shown && v.why.InScope() {
		v = verdict{why: Filtered}
	}
	// This is what gather decided, and v only why. The simulator checks that they never differ.
	to.InScope = s != nil && s.in(s.word.live)
	if o != root {
		to.Root, to.ByRoot = root.ID, true
		if own, barred := c.bar(o, owned); barred && to.InScope {
			v, to.InScope, to.ByRoot, s = own, false, false, nil
		}
	}
	c.describe(v, o.Root, to)
	if s != nil {
		c.follow(s, to)
	}
	layout, row := f.Row(index)
	for i := 0; to.InScope && i < len(layout.Fields) && len(to.Withheld) < mostNames; i++ {
		if field := &layout.Fields[i]; !c.audience(s).WithInitial().Sees(field, row) {
			to.Withheld = append(to.Withheld, field.Name)
		}
	}
}

// describe gives a verdict its names and figures.
func (c *conn) describe(v verdict, root uint32, to *Finding) {
	f := c.shard.frame
	o := f.Object(root)
	switch to.Why = v.why; v.why {
	case Excluded, Included:
		to.Group = f.Groups[v.by].Name
	case WithParent:
		to.Parent = f.Object(v.by).ID
	case TooFar, Unclaimed:
		for _, number := range o.Tied().Groups {
			if group := &f.Groups[number]; group.Includes && len(to.Closed) < mostNames {
				to.Closed = append(to.Closed, group.Name)
			}
		}
	}
	at, _ := f.Position(root)
	for i := 0; o.Route == frame.Near && i < len(c.views); i++ {
		view := &c.views[i]
		distance := finite(math.Sqrt(float64(view.watcher.Eye().DistanceSquared(at.X, at.Y, at.Z))))
		if reach := finite(float64(o.Cull) * float64(view.Range)); i == 0 || distance/reach < to.Distance/to.Reach {
			to.Distance, to.Reach = distance, reach
		}
	}
}

func finite(x float64) float32 { return float32(min(x, math.MaxFloat32)) }

// follow says how far a slot's state has got.
func (c *conn) follow(s *slot, to *Finding) {
	f, w := c.shard.frame, s.word
	for tick, slots := range c.flights.carrying(w) {
		if s.in(slots) {
			to.Sent = tick
		}
	}
	if to.Progress = c.progress(s, to.Sent != 0); to.Progress == Leaving {
		to.Sent = 0
		return
	}
	for i := range c.units.Len() {
		if u := c.units.At(i); u.slot == s {
			to.Sent = max(to.Sent, u.tick)
		}
	}
	if s.in(w.waiting & w.rated) {
		to.Priority, to.Claim = w.ledger.rates[s.bit], w.ledger.claims[s.bit]
	}
	for index := range c.shown(s) {
		layout, row := f.Row(index)
		to.Changed = max(to.Changed, f.Object(index).Born)
		for i := range layout.Fields {
			if field := &layout.Fields[i]; c.audience(s).Sees(field, row) && row.Words[field.Stamp] != 0 {
				to.Changed = max(to.Changed, f.Tick-min(f.Tick, uint64(uint32(f.Tick)-row.Words[field.Stamp])))
			}
		}
	}
	// No tick is kept for each motion code, since that would cost every tick; but acks leave these marks.
	if s.in(w.confirmed) {
		to.Acknowledged = s.base
	}
	for tick := w.tick; s.in(w.hot) && w.tick-tick < wire.History && tick > to.Acknowledged; tick-- {
		if then := w.past[tick%wire.History]; s.in(then.known & then.changed) {
			to.Acknowledged = tick
		}
	}
	if to.Progress == Current {
		to.Acknowledged = max(to.Acknowledged, to.Changed)
	}
	to.Sent = max(to.Sent, to.Acknowledged)
}

// progress reads what this tick's planning and writing have left of a slot.
func (c *conn) progress(s *slot, flying bool) Progress {
	switch w := s.word; {
	case !s.in(w.live):
		return Leaving
	case s.in(w.busy):
		return Transferring
	case !s.in(w.dirty) && flying:
		return InFlight
	case !s.in(w.dirty):
		return Current
	case !c.welcomed:
		return Joining
	case c.paused:
		return Paused
	case c.flights.full():
		return Unanswered
	case s.in(w.due):
		return OverByteRate
	case w.ledger.claims[s.bit] <= belowOne:
		return LowPriority
	default:
		return OverPerTick
	}
}

// Scope is a connection, and what it has in scope.
type Scope struct {
	Total   int      `json:"total"`   // roots
	Waiting int      `json:"waiting"` // of those, with a change that has not been sent
	Objects []Scoped `json:"objects"` // the first of them: as many as it has the capacity for

	RoundTrip time.Duration `json:"roundTripNanos"`
	Loss      float64       `json:"loss"`
	ByteRate  int           `json:"byteRate"` // as congestion has left it
	Backlog   int           `json:"backlog"`  // reliable bytes
	Checksums bool          `json:"checksums"`
}

// Scoped is a root in a scope.
type Scoped struct {
	ID       uint64      `json:"id"`
	Class    string      `json:"class"`
	At       schema.Vec3 `json:"at"`
	Placed   bool        `json:"placed"`
	Why      Why         `json:"why"`
	Progress Progress    `json:"progress"`
}

func (c *conn) list(to *Scope) {
	f := c.shard.frame
	to.RoundTrip, to.Loss, to.ByteRate = c.pacer.roundTrip, float64(c.pacer.loss)/lossScale, int(c.pacer.rate)
	to.Backlog, to.Checksums = c.backlog(), c.audit != nil
	for _, w := range c.words {
		to.Total += bits.OnesCount64(w.live)
		to.Waiting += bits.OnesCount64(w.live & w.dirty)
		if w.live == 0 || len(to.Objects) == cap(to.Objects) {
			continue
		}
		flying, _ := c.flights.holding(w, 0)
		for bit := range bitarray.Bits(w.live) {
			s := &w.slots[bit]
			if at, placed := f.Position(s.index); len(to.Objects) < cap(to.Objects) {
				why := c.judge(s.index, f.Object(s.index), s).why
				to.Objects = append(to.Objects, Scoped{s.id, w.class.Layout.Name, at, placed, why, c.progress(s, s.in(flying))})
			}
		}
	}
}
