package node

import (
	"errors"
	"fmt"
	"slices"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/shard"
)

// inquiry is a question under way. The owner takes it one step on after each tick, until it reports that it is done.
type inquiry func() (done bool)

// inquiries is all that a node is being asked. With none, a tick pays for two comparisons.
type inquiries struct {
	asked    chan inquiry // by other goroutines
	underWay []inquiry
	ended    chan struct{} // closed when the node begins to close

	// One of each at a time, however many are looking, since these cost each tick that they last.
	surveying, weighing chan struct{}
	scales              []*shard.Question // the last weighing, which shards finish even if its asker has gone
}

// MaxInquiries is how many questions a node can be answering at once.
const MaxInquiries = 256

// askedPerTick is how many of them other goroutines can add in a tick.
const askedPerTick = 4

// ErrNotConnected is the answer about a player who is not in the match, or whose connection has dropped.
var ErrNotConnected = errors.New("not connected")

func (i *inquiries) open() {
	i.asked, i.ended = make(chan inquiry, askedPerTick), make(chan struct{})
	i.surveying, i.weighing = make(chan struct{}, 1), make(chan struct{}, 1)
}

func (n *Node) inquire() {
	i := &n.inquiries
	if len(i.asked) == 0 && len(i.underWay) == 0 {
		return
	}
	n.host.Marker.Enter(perf.Inspect)
	defer n.host.Marker.Leave()
	for range min(len(i.asked), MaxInquiries-len(i.underWay)) {
		i.underWay = append(i.underWay, <-i.asked)
	}
	due := i.underWay
	i.underWay = nil // an answer may ask again
	for _, step := range due {
		if !step() {
			i.underWay = append(i.underWay, step)
		}
	}
}

// follow runs a function once shards have answered some questions.
func (n *Node) follow(then func(), questions ...*shard.Question) {
	n.inquiries.underWay = append(n.inquiries.underWay, func() bool {
		done := answered(questions)
		if done {
			then()
		}
		return done
	})
}

func answered(questions []*shard.Question) bool {
	return !slices.ContainsFunc(questions, func(q *shard.Question) bool { return !q.Done() })
}

// tryOrder gives a shard an order, unless that would take room from those that close connections.
func (n *Node) tryOrder(w *worker, order shard.Order) error {
	o := w.Orders.Take(2 * n.config.MaxConnections)
	if o == nil {
		return fmt.Errorf("%w: a shard has too many messages waiting", core.ErrLimit)
	}
	order.Tick, order.Data = n.host.Tick(), o.Data
	*o = order
	w.Orders.Send(o)
	return nil
}

// ask puts a question to a player's shard.
func (n *Node) ask(p *Player, q *shard.Question) error {
	l, err := n.liveLink(p)
	if err != nil {
		return err
	}
	if len(n.inquiries.underWay) >= MaxInquiries {
		return fmt.Errorf("%w: the node is answering MaxInquiries (%d) questions", core.ErrLimit, MaxInquiries)
	}
	q.Link = l.id
	return n.tryOrder(l.worker, shard.Order{Kind: shard.Ask, Question: q})
}

func (n *Node) liveLink(p *Player) (*link, error) {
	l, err := n.linkOf(p)
	if err == nil && (l.closed || l.isAway()) {
		err = notConnected(l.name)
	}
	return l, err
}

func notConnected(name string) error { return fmt.Errorf("player %q is %w", name, ErrNotConnected) }
