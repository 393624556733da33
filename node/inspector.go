package node

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/grid"
	"github.com/repnode/repnode/shard"
)

// Inspector asks a node questions from another goroutine. They are answered between ticks, so each call waits for a
// few of those, or until its context ends; once the node begins to close, it returns [ErrClosed]. Never call it from
// the goroutine that runs the node.
type Inspector struct{ node *Node }

// Inspector returns the node's inspector. Any goroutine may call it.
func (n *Node) Inspector() Inspector { return Inspector{n} }

// await hands the owner an inquiry, and waits until that has called reply or failed.
func await[T any](ctx context.Context, i Inspector, step func(reply func(T, error)) (done bool, err error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	var none T
	outcomes, asked := make(chan outcome, 1), i.node.inquiries.asked
	reply := func(value T, err error) { outcomes <- outcome{value, err} }
	for {
		select {
		case asked <- func() bool {
			if ctx.Err() != nil {
				return true
			}
			done, err := step(reply)
			if err != nil {
				reply(none, err)
			}
			return done || err != nil
		}:
			asked = nil
		case o := <-outcomes:
			return o.value, o.err
		case <-i.node.inquiries.ended:
			return none, ErrClosed
		case <-ctx.Done():
			return none, fmt.Errorf("waiting for the node to tick: %w", context.Cause(ctx))
		}
	}
}

// about is await for a question of one step about one player.
func about[T any](ctx context.Context, i Inspector, name string, ask func(p *Player, reply func(T, error)) error) (T, error) {
	return await(ctx, i, func(reply func(T, error)) (bool, error) {
		if p, ok := i.node.byName.Load(name); ok {
			return true, ask(p, reply)
		}
		return true, notConnected(name)
	})
}

// inTurn runs a function while it holds a place in a queue of one.
func inTurn[T any](ctx context.Context, queue chan struct{}, run func() (T, error)) (none T, err error) {
	select {
	case queue <- struct{}{}:
		defer func() { <-queue }()
		return run()
	case <-ctx.Done():
		return none, fmt.Errorf("waiting for another inspector: %w", context.Cause(ctx))
	}
}

// Explain is [Node.Explain], by a player's name and an object's id.
func (i Inspector) Explain(ctx context.Context, player string, object uint64) (Explanation, error) {
	return about(ctx, i, player, func(p *Player, reply func(Explanation, error)) error {
		return i.node.Explain(p, i.node.host.Resolve(object), reply)
	})
}

// SetChecksums is [Node.SetChecksums], by a player's name.
func (i Inspector) SetChecksums(ctx context.Context, player string, on bool) error {
	_, err := about(ctx, i, player, func(p *Player, reply func(struct{}, error)) error {
		reply(struct{}{}, i.node.SetChecksums(p, on))
		return nil
	})
	return err
}

// Scope is how a player's link is doing, and the first MaxScoped roots that it has in scope.
type Scope = shard.Scope

// The most objects that one answer lists.
const (
	MaxScoped   = 1024
	MaxMapped   = 4096
	maxUnplaced = 256
)

// Scope returns what a player has in scope.
func (i Inspector) Scope(ctx context.Context, player string) (*Scope, error) {
	q := &shard.Question{Scope: &Scope{Objects: make([]shard.Scoped, 0, MaxScoped)}}
	return about(ctx, i, player, func(p *Player, reply func(*Scope, error)) error {
		err := i.node.ask(p, q)
		if err == nil {
			i.node.follow(func() {
				if q.Connected {
					reply(q.Scope, nil)
				} else {
					reply(nil, notConnected(player))
				}
			}, q)
		}
		return err
	})
}

// Area is a rectangle on the ground. The zero Area is everywhere.
type Area = grid.Area

// Map is what is in an area of the world.
type Map struct {
	Tick    uint64        `json:"tick"` // at which it was finished
	YUp     bool          `json:"yUp"`
	Classes []MappedClass `json:"classes"` // by number

	Total    int             `json:"total"` // roots in the area
	OneIn    int             `json:"oneIn"` // of them are in Objects, so that those are at most MaxMapped
	Objects  []core.Sighting `json:"objects"`
	Unplaced []core.Sighting `json:"unplaced"` // the first roots that have no position
	Cells    []MappedCell    `json:"cells"`    // of the grid, that those objects are in

	Players []MappedPlayer `json:"players"` // all of them
}

// MappedClass is a class, and the cull distance that its objects start with.
type MappedClass struct {
	Name string  `json:"name"`
	Cull float32 `json:"cull"`
}

// MappedCell is a cell, and about how many objects it has in the area.
type MappedCell struct {
	grid.Cell
	Objects int `json:"objects"`
}

// MappedPlayer is a player, and its views.
type MappedPlayer struct {
	Name  string     `json:"name"`
	Views []core.Eye `json:"views"`
}

// Map returns what is in an area. It reads 16,384 objects a tick, so a large world takes a few seconds.
func (i Inspector) Map(ctx context.Context, area Area) (*Map, error) {
	const edge = math.MaxFloat32
	n, survey := i.node, core.Survey{Area: cmp.Or(area, Area{MinX: -edge, MinY: -edge, MaxX: edge, MaxY: edge})}
	m, err := inTurn(ctx, n.inquiries.surveying, func() (*Map, error) {
		survey.Sightings, survey.Unplaced = make([]core.Sighting, 0, MaxMapped), make([]core.Sighting, 0, maxUnplaced)
		return await(ctx, i, func(reply func(*Map, error)) (bool, error) {
			done := n.host.Survey(&survey)
			if done {
				reply(n.mapOf(&survey), nil)
			}
			return done, nil
		})
	})
	if err == nil {
		m.countCells()
	}
	return m, err
}

func (n *Node) mapOf(s *core.Survey) *Map {
	m := &Map{Tick: n.host.Tick() - 1, YUp: n.config.YUp, Total: s.Total, OneIn: s.OneIn, Objects: s.Sightings, Unplaced: s.Unplaced}
	for number, class := range n.catalog.Classes {
		m.Classes = append(m.Classes, MappedClass{class.Name, n.host.Cull(number)})
	}
	m.Players = make([]MappedPlayer, 0, len(n.byPlayer))
	for p := range n.host.Players() {
		m.Players = append(m.Players, MappedPlayer{n.byPlayer[p].name, n.host.Eyes(p)})
	}
	return m
}

func (m *Map) countCells() {
	places := map[grid.Cell]int{}
	for _, o := range m.Objects {
		if o.Cell == (grid.Cell{}) {
			continue
		}
		if _, ok := places[o.Cell]; !ok {
			places[o.Cell], m.Cells = len(m.Cells), append(m.Cells, MappedCell{Cell: o.Cell})
		}
		m.Cells[places[o.Cell]].Objects += m.OneIn
	}
}
