package node

import (
	"cmp"
	"context"
	"slices"

	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/shard"
)

// Expense is the bytes a second that go on one thing: a field of a class, or with no Class something else.
type Expense struct {
	Class string  `json:"class,omitzero"`
	Item  string  `json:"item"`
	Rate  float64 `json:"rate"`
}

// The items of an Expense that are not fields.
const (
	headsItem      = "(names and ends)" // of a class's records and motion codes
	reliableItem   = "reliable messages"
	bulkItem       = "bulk messages"
	unreliableItem = "unreliable messages"
	controlItem    = "large objects and control"
	extensionsItem = "clock and checksums"
	framingItem    = "headers and encryption"
)

// Spending watches a second of ticks, and returns what the bytes to a player went on, largest first; with no name,
// those to all players. It reads back up to four packets of each batch that a shard sends, so past that it is an estimate.
func (i Inspector) Spending(ctx context.Context, player string) ([]Expense, error) {
	n, rate := i.node, i.node.Status().TickRate
	answers, err := inTurn(ctx, n.inquiries.weighing, func() ([]*shard.Question, error) {
		return await(ctx, i, func(reply func([]*shard.Question, error)) (done bool, err error) {
			if !answered(n.inquiries.scales) {
				return false, nil
			}
			scales, err := n.weigh(player, rate)
			if n.inquiries.scales = scales; err == nil {
				n.follow(func() { reply(scales, nil) }, scales...)
			}
			return true, err
		})
	})
	return expensesOf(answers, rate), err
}

// weigh asks a player's shard, or with no name all shards. It returns the questions that were put, even with an error.
func (n *Node) weigh(player string, ticks int) (put []*shard.Question, err error) {
	question := func() *shard.Question {
		return &shard.Question{Link: shard.Everyone, Scale: &shard.Scale{Ticks: ticks}}
	}
	if player != "" {
		p, ok := n.byName.Load(player)
		if !ok {
			return nil, notConnected(player)
		}
		q := question()
		if err := n.ask(p, q); err != nil {
			return nil, err
		}
		return append(put, q), nil
	}
	for _, w := range n.workers {
		if w.links == 0 {
			continue
		}
		q := question()
		if err := n.tryOrder(w, shard.Order{Kind: shard.Ask, Question: q}); err != nil {
			return put, err
		}
		put = append(put, q)
	}
	return put, nil
}

func expensesOf(answers []*shard.Question, tickRate int) (all []Expense) {
	rates := map[Expense]float64{}
	for _, q := range answers {
		scale := q.Scale
		add := func(class, item string, bits int) {
			if bits > 0 {
				rates[Expense{Class: class, Item: item}] += float64(bits) / 8 * float64(tickRate) / float64(scale.Ticks)
			}
		}
		for layout, weights := range scale.Classes {
			add(layout.Name, headsItem, weights.Heads)
			for field, bits := range weights.Fields {
				add(layout.Name, layout.Fields[field].Name, bits)
			}
		}
		add("", reliableItem, scale.Channels[wire.ReliableChannel])
		add("", bulkItem, scale.Channels[wire.BulkChannel])
		add("", controlItem, scale.Channels[wire.ControlChannel])
		add("", unreliableItem, scale.Unreliable)
		add("", extensionsItem, scale.Extensions)
		add("", framingItem, scale.Framing)
	}
	for e, rate := range rates {
		all = append(all, Expense{e.Class, e.Item, rate})
	}
	slices.SortFunc(all, func(a, b Expense) int {
		return cmp.Or(cmp.Compare(b.Rate, a.Rate), cmp.Compare(a.Class, b.Class), cmp.Compare(a.Item, b.Item))
	})
	return all
}
