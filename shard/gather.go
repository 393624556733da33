package shard

import (
	"cmp"

	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/grid"
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/wire"
)

// view is one of a connection's views.
type view struct {
	frame.View
	watcher grid.Watcher
}

// finder is a connection that has objects to consider, and where those end among the shard's finds.
type finder struct {
	conn *conn
	end  int
}

// findBatch is how many nominations are gathered before they are considered, so that their cache misses overlap.
const findBatch = 256

// gatherFor brings the connections' scopes up to date. All the fast machinery only nominates objects;
// consider alone decides.
func (s *Shard) gatherFor(conns []*conn) {
	for i, c := range conns {
		prefetchViews(conns[i:])

		if c.state <= draining && c.find() && (len(s.finds.Objects) > len(s.batchFor) || len(s.everyone) > 0 || c.custom) {
			s.finders = append(s.finders, finder{c, len(s.finds.Objects)})
			for len(s.batchFor) < len(s.finds.Objects) {
				s.batchFor = append(s.batchFor, c)
			}
		}
		if len(s.finds.Objects) >= findBatch {
			s.decide()
		}
	}
	s.decide()
}

// find adds the connection's nominations to the shard's finds, and reports whether it still has a player.
func (c *conn) find() bool {
	s := c.shard
	f, found := s.frame, &s.finds
	if f.ViewersAt > s.seen {
		if v := &f.Viewers[c.seat]; v.ID != c.player {
			c.abort(&wire.Reason{Cause: wire.Replaced})
			return false
		} else if v.At > s.seen {
			c.followViewer(v)
		}
	}
	for i := range c.views {
		v := &c.views[i]
		at := v.At
		if v.Follows {
			at, _ = f.Position(v.Target)
			v.At = at
		}
		v.watcher.Look(f.Grid, grid.Point(at), v.Range, v.Range*f.Hysteresis, found)
	}
	if c.custom || len(f.Nodes) > 0 {
		c.askNodes()
	}
	if len(c.nominated) > 0 {
		found.Objects, c.nominated = append(found.Objects, c.nominated...), c.nominated[:0]
	}
	return true
}

// decide has each finder consider its nominations.
func (s *Shard) decide() {
	s.finds.Resolve(s.frame.Grid)
	s.batch, s.finds.Objects = s.finds.Objects, s.batch[:0]
	next := -findsAhead
	for _, finder := range s.finders {
		for ; next < finder.end && len(s.batch) > 0; next++ {
			if s.prefetchFinds(next); next >= 0 {
				finder.conn.consider(s.batch[next])
			}
		}
		s.finds.Objects = append(s.finds.Objects, s.everyone...)
		finder.conn.decide()
	}
	clear(s.finders)
	clear(s.batchFor)
	s.finders, s.batchFor = s.finders[:0], s.batchFor[:0]
}

// decide considers what follows from the nominations so far, and acts on the outcome.
func (c *conn) decide() {
	s, found := c.shard, &c.shard.finds
	for all := true; all || len(found.Objects) > 0; all = false {
		c.considerFinds()
		if c.custom {
			c.askFilters(all)
		}
		if s.flipped { // the parents of an ended object no longer list it
			found.Objects, s.flipped = append(found.Objects, s.orphans...), false
		}
	}
	for _, w := range s.touched {
		c.settle(w)
	}
	s.touched = s.touched[:0]
}

func (c *conn) nominate(index uint32) { c.shard.finds.Objects = append(c.shard.finds.Objects, index) }

// considerFinds works through the nominations, and those that they lead to.
func (c *conn) considerFinds() {
	found := &c.shard.finds
	for i := 0; i < len(found.Objects); i++ { //nolint:intrange // the list grows meanwhile
		c.consider(found.Objects[i])
	}
	found.Objects = found.Objects[:0]
}

// followViewer takes on what the game has set for the player.
func (c *conn) followViewer(v *frame.Viewer) {
	s := c.shard
	for len(c.views) > len(v.Views) {
		c.views[len(c.views)-1].watcher.Stop(&s.finds)
		c.views = c.views[:len(c.views)-1]
	}
	for i, from := range v.Views {
		if i == len(c.views) {
			c.views = append(c.views, view{})
		}
		c.views[i].View = from
	}
	if v.OpenAt != c.openAt {
		c.followGroups(v)
	}
	if v.Replay != c.replay {
		for _, w := range c.words {
			for bit := range bitarray.Bits(w.live) {
				c.reissue(&w.slots[bit])
			}
		}
	}
	c.paused, c.replay = v.Paused, v.Replay
	c.pacer.setLimit(cmp.Or(v.ByteRate, s.config.ByteRate))
}

func (c *conn) followGroups(v *frame.Viewer) {
	f := c.shard.frame
	for w := range max(len(c.open), len(v.Open)) {
		for bit := range bitarray.Bits(c.open.Word(w) ^ v.Open.Word(w)) {
			for index := range f.Groups[64*w+bit].Members.All() {
				if root := f.Object(index).Root; root == index {
					c.nominate(index)
				} else if s := c.slotOf(root); s != nil && s.in(s.word.live) {
					c.reissue(s)
				}
			}
		}
	}
	c.open.CopyFrom(v.Open)
	c.openAt = v.OpenAt
}
