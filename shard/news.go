package shard

import (
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/wire"
)

// boost is the claim of what is to go ahead of all else: a removal, a forced update.
const boost = 1000

// readNews takes what happened since the last frame to the slots that it concerns.
func (s *Shard) readNews() {
	f := s.frame
	if f.Tick > s.seen+1 { // Changed speaks only of the last tick
		for _, c := range s.conns {
			for _, w := range c.words {
				w.dirty |= w.hot
			}
		}
	}
	s.everyone, s.orphans = s.everyone[:0], s.orphans[:0]
	for _, news := range f.News {
		if news.Tick <= s.seen {
			continue
		}
		if news.What&frame.Rescoped != 0 {
			s.everyone = append(s.everyone, news.Index)
		}
		o := f.Object(news.Index)
		if news.What&frame.Ended != 0 && o.Fate >= frame.Flushed && len(o.Tied().Parents) > 0 {
			s.orphans = append(s.orphans, news.Index)
		}
		for holder := s.firstHolder(o.Root); holder != nil; holder = holder.next {
			if c := holder.word.conn; c.state <= draining {
				c.hear(holder, news)
			}
		}
	}
}

func (s *Shard) firstHolder(root uint32) *slot {
	if first := s.holders.Peek(root); first != nil {
		return *first
	}
	return nil
}

func (c *conn) hear(s *slot, news frame.News) {
	f, w := c.shard.frame, s.word
	if news.What&frame.Ended != 0 {
		c.nominated = append(c.nominated, news.Index)
	}
	if !s.in(w.live) {
		return
	}
	if news.What&frame.Activated != 0 {
		w.setHot(s, false) // even if it is active again, the owner's history has a gap
		w.setHot(s, f.Active.Has(news.Index))
	}
	if news.What&frame.Reissued != 0 {
		c.reissue(s)
	}
	if news.What&frame.Changed != 0 {
		w.mark(s.mask())
	}
	if news.What&(frame.Detailed|frame.Reshaped) != 0 && c.notices(s, news) {
		if s.detailedAt = f.Tick; news.What&frame.Reshaped != 0 {
			s.reshapedAt = f.Tick
			w.urgent |= s.mask()
		}
		w.detail |= s.mask()
		w.mark(s.mask())
	}
	if news.What&frame.Forced != 0 && (s.in(w.dirty) || f.Changed.Has(news.Index)) {
		w.urgent |= s.mask()
		w.await(s.mask())
		w.ledger.claims[s.bit] += boost
	}
}

// notices reports whether a change is of something that the connection sees.
func (c *conn) notices(s *slot, news frame.News) bool {
	f := c.shard.frame
	layout, row := f.Row(news.Index)
	delta := wire.Since(c.shard.seen, f.Tick, c.audience(s))
	if news.Index == s.index {
		return delta.AnyDetail(layout, row)
	}
	return c.admits(f.Object(news.Index), s.in(s.word.owned)) && (news.What&frame.Reshaped != 0 || delta.Any(layout, row))
}
