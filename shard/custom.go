package shard

import (
	"slices"

	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/pool"
	"github.com/repnode/repnode/schema"
)

// customScratch is what the game's nodes and filters are handed.
type customScratch struct {
	eyes         []schema.Vec3
	handles, all []schema.Handle // of one node, and of every one
	candidates   []frame.Candidate
	asked        []*guarded
}

func (c *conn) onlooker() frame.Onlooker {
	scratch := &c.shard.custom
	scratch.eyes = scratch.eyes[:0]
	for i := range c.views {
		scratch.eyes = append(scratch.eyes, c.views[i].At)
	}
	return c.shard.frame.NewOnlooker(c.player, scratch.eyes)
}

// added is the objects that custom nodes gave for a connection.
type added struct {
	round   uint32
	rounds  pool.Table[uint32] // by index: the last round in which it was given
	indices []uint32
	handles []schema.Handle // as they were last given
}

func (a *added) has(index uint32) bool {
	_, ok := a.rounds.Get(index)
	return ok
}

// askNodes nominates the objects that custom nodes have begun or ceased to give.
func (c *conn) askNodes() {
	f, a, scratch := c.shard.frame, &c.added, &c.shard.custom
	scratch.all = scratch.all[:0]
	for _, node := range f.Nodes {
		scratch.handles = node.Gather(c.onlooker(), scratch.handles[:0])
		for _, h := range scratch.handles {
			if index, ok := f.Find(h); ok && c.shard.exists(f.Object(index)) {
				scratch.all = append(scratch.all, h)
			}
		}
	}
	if !slices.Equal(scratch.all, a.handles) {
		a.handles = append(a.handles[:0], scratch.all...)
		c.followNodes()
	}
	c.custom = len(a.indices)+c.guards.places.Len() > 0
}

func (c *conn) followNodes() {
	f, a := c.shard.frame, &c.added
	a.round ^= 1
	for _, h := range a.handles {
		index, _ := f.Space.Index(h)
		// One that was born since the last look may have the index of one that was given then.
		if known := a.has(index); !known || f.Object(index).Born > c.shard.seen {
			c.nominate(index)
			if !known {
				a.indices = append(a.indices, index)
			}
		}
		a.rounds.Put(index, a.round)
	}
	a.indices = slices.DeleteFunc(a.indices, func(index uint32) bool {
		round, _ := a.rounds.Get(index)
		if round != a.round {
			a.rounds.Delete(index)
			c.nominate(index)
		}
		return round != a.round
	})
}

// guards is the objects that are in a connection's scope unless their class's filter hides them.
// They have no slots while hidden, so that the numbers of other slots give nothing away.
type guards struct {
	byClass [][]guarded
	places  pool.Table[uint32] // by index
}

type guarded struct {
	index        uint32
	shown, asked bool
}

// guard narrows want by the class's filter. An object is hidden until the filter has been asked.
func (c *conn) guard(index uint32, want bool) bool {
	f, g := c.shard.frame, &c.guards
	class := f.Class(index).Number
	if !want || f.Filters[class] == nil {
		g.drop(class, index)
		return want
	}
	if shown, ok := g.shows(class, index); ok {
		return shown
	}
	g.byClass = pool.Resize(g.byClass, len(f.Filters))
	g.places.Put(index, uint32(len(g.byClass[class])))
	g.byClass[class] = append(g.byClass[class], guarded{index: index})
	c.custom = true
	return false
}

// shows returns the filter's last answer, if the object is guarded.
func (g *guards) shows(class int, index uint32) (shown, ok bool) {
	place, ok := g.places.Get(index)
	return ok && g.byClass[class][place].shown, ok
}

func (g *guards) drop(class int, index uint32) {
	place, ok := g.places.Get(index)
	if !ok {
		return
	}
	list := g.byClass[class]
	list[place] = list[len(list)-1]
	g.places.Put(list[place].index, place)
	g.places.Delete(index)
	g.byClass[class] = list[:len(list)-1]
}

// askFilters puts all guarded objects to their filters, or only the new ones. It nominates those
// whose answer changed.
func (c *conn) askFilters(all bool) {
	f, scratch := c.shard.frame, &c.shard.custom
	for class, list := range c.guards.byClass {
		scratch.candidates, scratch.asked = scratch.candidates[:0], scratch.asked[:0]
		for i := range list {
			if g := &list[i]; all || !g.asked {
				at, _ := f.Position(g.index)
				scratch.asked = append(scratch.asked, g)
				scratch.candidates = append(scratch.candidates,
					frame.Candidate{Object: f.Handle(g.index), Position: at, Owner: f.Object(g.index).Owner})
			}
		}
		if len(scratch.asked) == 0 {
			continue
		}
		f.Filters[class].Hide(c.onlooker(), scratch.candidates)
		for i, g := range scratch.asked {
			if g.asked = true; g.shown == scratch.candidates[i].Hidden {
				g.shown = !g.shown
				c.nominate(g.index)
			}
		}
	}
}
