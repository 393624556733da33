package node

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/replay"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/shard"
)

// stage makes a node's world a copy of a recorded one, for ordinary clients to watch. Replays and
// spectators are both this.
type stage struct {
	node    *Node
	state   *replay.State
	classes []*rep.Layout
	hidden  map[uint64]int // the classes of roots that may come back, and so keep their ids
	whole   *core.Group    // the roots that have a cull distance; open for those who have not asked for a view
	shift   uint64         // added to each id, so that no id is used twice when the replay goes back
	err     error
	memory  *rep.Allowance // nil for spectators, whose ticks are the node's own
	sent    int            // bytes of messages, in this tick

	poller  rep.Poller
	encoder wire.Encoder
}

// newStage gives an empty node the classes and messages of a catalog.
func newStage(n *Node, c *rep.Catalog, forReplay bool) (*stage, error) {
	// A copy takes a tick's new objects before it lets go of the old, so the match's limit is too low.
	if err := n.host.AddLayouts(c.Classes, MostObjects); err != nil {
		return nil, err
	}
	whole, err := n.host.NewInclusionGroup("the whole world")
	if err != nil {
		return nil, err
	}
	// A game's client sends what it always does, and nobody listens.
	n.catalog.Messages = c.Messages
	for _, m := range c.Messages {
		n.handlers = append(n.handlers, handler{m.Delivery, func(*Player, core.Handle) bool { return true }})
	}
	s := &stage{node: n, classes: c.Classes, hidden: map[uint64]int{}, whole: whole}
	s.state = replay.NewState(c, copier{s})
	seat := func(p *Player) { s.note(errors.Join(p.SetViews(), whole.Open(p), p.SetReplay(forReplay))) }
	n.hooks.join, n.hooks.rejoin, n.hooks.control = seat, seat, s.control
	return s, nil
}

func (s *stage) note(err error) { s.err = cmp.Or(s.err, err) }

func (s *stage) weigh() int { return s.node.host.WeighCopies() + s.sent }

// follow makes the node tick at a rate. Its clients are told only of a change.
func (s *stage) follow(tickRate int) {
	if tickRate != s.node.TickRate() {
		s.note(s.node.SetTickRate(tickRate))
	}
}

func (s *stage) control(p *Player, kind wire.Control, note wire.Note) {
	var v core.View
	_, err := fmt.Sscan(note.Text, &v.At.X, &v.At.Y, &v.At.Z, &v.Range)
	if kind == wire.ViewControl && err == nil && p.SetViews(v) == nil { // one that makes no sense leaves the last
		s.note(s.whole.Close(p))
	}
}

func (s *stage) handle(id uint64) core.Handle {
	if id == 0 {
		return core.Handle{}
	}
	return s.node.host.Resolve(id + s.shift)
}

// copier is a stage as a replay.Listener. It keeps those methods out of what Playback exports.
type copier struct{ *stage }

func (s copier) Spawned(o *replay.Object) {
	if s.err != nil || !s.memory.Take(s.node.host.BlockWeight(o.Class)) {
		return
	}
	if class, hidden := s.hidden[o.ID]; hidden && (class != o.Class || o.Root != nil) {
		s.note(fmt.Errorf("%w: object %d comes back as another", replay.ErrDamaged, o.ID))
	} else if !hidden {
		var root core.Handle
		if o.Root != nil {
			root = s.handle(o.Root.ID)
		}
		_, err := s.node.host.SpawnCopy(o.ID+s.shift, o.Class, o.Static, root)
		s.note(err)
	}
	delete(s.hidden, o.ID)
	if s.Changed(o); o.Root == nil {
		s.Placed(o)
	}
}

func (s copier) Changed(o *replay.Object) {
	// After an error, the copy may not be of the object's class.
	if s.err == nil && (s.memory == nil || s.memory.Take(s.classes[o.Class].Weigh(o.Row, 0))) {
		s.node.host.SetCopy(s.handle(o.ID), o.Row, s.shift)
	}
}

func (s copier) Placed(o *replay.Object) {
	if w, h := s.node.host, s.handle(o.ID); o.Cull == 0 || o.Class == wire.GoneClass {
		s.note(w.SetRoute(h, core.Always))
	} else {
		s.note(errors.Join(w.SetRoute(h, core.Near), w.SetCull(h, o.Cull), s.whole.Add(h)))
	}
}

func (s copier) Ended(o *replay.Object, fate frame.Fate) {
	if fate != frame.Alive {
		delete(s.hidden, o.ID)
		s.node.host.EndCopy(s.handle(o.ID), fate)
		return
	}
	for _, child := range o.Children {
		s.Ended(child, frame.Destroyed)
	}
	s.hidden[o.ID] = o.Class
	s.note(s.node.host.SetRoute(s.handle(o.ID), core.Never))
}

func (s copier) Message(number int, on uint64, from rep.Rows) {
	if s.err != nil {
		return
	}
	m, h := &s.node.catalog.Messages[number], s.handle(on)
	row := m.NewRows(1)
	s.poller.Copy(m.Layout, row, from, s.shift)
	s.encoder.Start(0)
	s.encoder.Message(number, h.ID(), m.Layout, row)
	// Ids that have grown by a seek can take a message past what a packet holds.
	if data := s.encoder.Bytes(); !m.ToNode && (m.Delivery != Unreliable || len(data) <= wire.MaxPayload) && s.memory.Take(len(data)) {
		s.sent += len(data)
		s.node.orderAll(shard.Order{Kind: shard.Message, Tick: s.node.host.Tick(), Type: m, Object: h, Data: data})
	}
}

// replace ends every object and spawns those of another state, with a shift added to their ids.
func (s *stage) replace(next *replay.State, shift uint64) {
	for _, id := range slices.Sorted(maps.Keys(s.hidden)) {
		s.node.host.EndCopy(s.handle(id), frame.Stopped)
	}
	for _, o := range roots(s.state) {
		s.node.host.EndCopy(s.handle(o.ID), frame.Stopped)
	}
	clear(s.hidden)
	s.shift, s.state, next.Listener = shift, next, copier{s}
	for _, o := range roots(next) {
		next.Listener.Spawned(o)
		for _, child := range o.Children {
			next.Listener.Spawned(child)
		}
	}
}

func roots(state *replay.State) (list []*replay.Object) {
	for _, o := range state.Objects {
		if o.Root == nil {
			list = append(list, o)
		}
	}
	slices.SortFunc(list, func(a, b *replay.Object) int { return cmp.Compare(a.ID, b.ID) })
	return list
}
