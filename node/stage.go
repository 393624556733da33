package node

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/replay"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/schema"
	"github.com/repnode/repnode/shard"
)

// stage makes a node's world a copy of a recorded one, for ordinary clients to watch. Replays and
// spectators are both this.
type stage struct {
	node   *Node
	state  *replay.State
	hidden map[uint64]bool // roots that may come back, and so keep their ids
	shift  uint64          // added to each id, so that no id is used twice when the replay goes back
	err    error

	poller  schema.Poller
	encoder wire.Encoder
}

// wholeWorld is the view of someone who has not asked for one.
var wholeWorld = core.View{Range: 1000}

// newStage gives an empty node the classes and messages of a catalog.
func newStage(n *Node, c *schema.Catalog, forReplay bool) (*stage, error) {
	if err := n.host.AddLayouts(c.Classes); err != nil {
		return nil, err
	}
	// A game's client sends what it always does, and nobody listens.
	n.catalog.Messages = c.Messages
	for _, m := range c.Messages {
		n.handlers = append(n.handlers, handler{m.Delivery, func(*Player, core.Handle) bool { return true }})
	}
	s := &stage{node: n, hidden: map[uint64]bool{}}
	s.state = replay.NewState(c, s)
	seat := func(p *Player) { s.note(errors.Join(p.SetViews(wholeWorld), p.SetReplay(forReplay))) }
	n.hooks.join, n.hooks.rejoin, n.hooks.control = seat, seat, s.control
	return s, nil
}

func (s *stage) note(err error) { s.err = cmp.Or(s.err, err) }

func (s *stage) control(p *Player, kind wire.Control, note wire.Note) {
	var v core.View
	if _, err := fmt.Sscan(note.Text, &v.At.X, &v.At.Y, &v.At.Z, &v.Range); kind == wire.ViewControl && err == nil {
		_ = p.SetViews(v) // a view that makes no sense leaves the last one
	}
}

func (s *stage) handle(id uint64) core.Handle {
	if id == 0 {
		return core.Handle{}
	}
	return s.node.host.Resolve(id + s.shift)
}

func (s *stage) Spawned(o *replay.Object) {
	if !s.hidden[o.ID] {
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

func (s *stage) Changed(o *replay.Object) { s.node.host.SetCopy(s.handle(o.ID), o.Row, s.shift) }

func (s *stage) Placed(o *replay.Object) {
	if w, h := s.node.host, s.handle(o.ID); o.Cull == 0 || o.Class == wire.GoneClass {
		s.note(w.SetRoute(h, core.Always))
	} else {
		s.note(errors.Join(w.SetRoute(h, core.Near), w.SetCull(h, o.Cull)))
	}
}

func (s *stage) Ended(o *replay.Object, fate frame.Fate) {
	if fate != frame.Alive {
		delete(s.hidden, o.ID)
		s.node.host.EndCopy(s.handle(o.ID), fate)
		return
	}
	for _, child := range o.Children {
		s.Ended(child, frame.Destroyed)
	}
	s.hidden[o.ID] = true
	s.note(s.node.host.SetRoute(s.handle(o.ID), core.Never))
}

func (s *stage) Message(number int, on uint64, from schema.Rows) {
	m, h := &s.node.catalog.Messages[number], s.handle(on)
	row := m.NewRows(1)
	s.poller.Copy(m.Layout, row, from, s.shift)
	s.encoder.Start(0)
	s.encoder.Message(number, h.ID(), m.Layout, row)
	// Ids that have grown by a seek can take a message past what a packet holds.
	if data := s.encoder.Bytes(); !m.ToNode && (m.Delivery != Unreliable || len(data) <= wire.MaxPayload) {
		s.node.orderAll(shard.Order{Kind: shard.Message, Tick: s.node.host.Tick(), Type: m, Object: h, Data: data})
	}
}

// replace ends every object and spawns those of another state, under new ids.
func (s *stage) replace(next *replay.State) {
	for id := range s.hidden {
		s.node.host.EndCopy(s.handle(id), frame.Stopped)
	}
	for _, o := range roots(s.state) {
		s.node.host.EndCopy(s.handle(o.ID), frame.Stopped)
	}
	clear(s.hidden)
	s.shift, s.state, next.Listener = s.shift+replay.MaxID, next, s
	for _, o := range roots(next) {
		s.Spawned(o)
		for _, child := range o.Children {
			s.Spawned(child)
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
