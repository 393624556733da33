package shard

import (
	"slices"
	"sync/atomic"

	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/schema"
)

// Question is something that the world's owner wants to know of a connection. It belongs to the shard from
// the order until Done. It is answered once a tick's packets have gone, and changes nothing that they depend on.
//
// One of Finding (explain.go), Scope (explain.go) and Scale (weigh.go) is set, to be filled in.
type Question struct {
	Link   Link
	Object schema.Handle // of a Finding

	Finding *Finding
	Scope   *Scope
	Scale   *Scale

	Tick      uint64 // that the answer is of
	Connected bool   // else there is no answer
	done      atomic.Bool
}

// Done reports whether the shard has finished with the question.
func (q *Question) Done() bool { return q.done.Load() }

func (s *Shard) answer(ticked bool) {
	s.config.Marker.Enter(perf.Inspect)
	s.questions = slices.DeleteFunc(s.questions, func(q *Question) bool {
		c := s.byLink[q.Link]
		q.Tick, q.Connected = s.frame.Tick, c != nil && c.state <= draining || q.Link == Everyone && len(s.conns) > 0
		switch {
		case !q.Connected:
		case !ticked: // acks have been taken since, and what they made due has not had its turn
			return false
		case q.Finding != nil:
			c.explain(q.Object, q.Finding)
		case q.Scope != nil:
			c.list(q.Scope)
		case !q.Scale.tick(s.frame.Tick):
			return false
		}
		q.done.Store(true)
		return true
	})
}
