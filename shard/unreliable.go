package shard

import "github.com/repnode/repnode/perf"

// postbag is the unreliable messages of all a shard's connections. They seldom outlive a tick, so they
// lie together, where they stay in cache and a multicast has one copy.
type postbag struct {
	letters []letter
	bytes   []byte
}

type letter struct {
	addressee
	start, end int   // in bytes
	next       int32 // for the same connection
}

// letters is one connection's list in the postbag.
type letters struct {
	first, last  int32
	count, bytes int32
}

// maxUnreliable is how many bytes of unreliable messages wait for one packet.
const maxUnreliable = 256 << 10

func (b *postbag) data(l *letter) []byte { return b.bytes[l.start:l.end] }

func (b *postbag) add(list *letters, to addressee, data []byte) {
	l, number := letter{addressee: to}, int32(len(b.letters))
	if number > 0 && string(b.data(&b.letters[number-1])) == string(data) {
		l.start, l.end = b.letters[number-1].start, b.letters[number-1].end
	} else {
		l.start, l.end, b.bytes = len(b.bytes), len(b.bytes)+len(data), append(b.bytes, data...)
	}
	if b.letters = append(b.letters, l); list.count == 0 {
		list.first = number
	} else {
		b.letters[list.last].next = number
	}
	list.last, list.count, list.bytes = number, list.count+1, list.bytes+int32(len(data))+mailOverhead
}

// take empties a list, and visits what it had in order.
func (b *postbag) take(list *letters, visit func(to addressee, data []byte)) {
	was := *list
	*list = letters{}
	for ; was.count > 0; was.count-- {
		l := &b.letters[was.first]
		visit(l.addressee, b.data(l))
		was.first = l.next
	}
}

// writeUnreliable sends unreliable messages until the packer has spent limit bytes, and drops the rest.
func (c *conn) writeUnreliable(limit int) {
	s := c.shard
	s.postbag.take(&c.unreliable, func(to addressee, data []byte) {
		switch {
		case !c.sees(to) || to.slot != nil && !to.slot.in(to.slot.word.told):
			s.config.Tally.Add(perf.Cancelled, 1)
		case !c.welcomed || s.packer.Spent() >= limit:
			s.config.Tally.Add(perf.UnreliableDropped, 1)
		default:
			s.packer.Unreliable(data)
		}
	})
}

// emptyPostbag keeps only the messages of connections that had no budget.
func (s *Shard) emptyPostbag() {
	if len(s.postbag.letters) == 0 {
		return
	}
	kept := postbag{s.spareBag.letters[:0], s.spareBag.bytes[:0]}
	for _, c := range s.conns {
		s.postbag.take(&c.unreliable, func(to addressee, data []byte) { kept.add(&c.unreliable, to, data) })
	}
	s.postbag, s.spareBag = kept, s.postbag
}
