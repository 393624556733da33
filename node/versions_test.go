package node_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/schema"
)

// Two versions of one class.
type (
	itemV1 struct{ Kind, Removed uint8 }
	itemV2 struct {
		Added string
		Kind  uint8
	}
	heroV1 struct {
		Pos     schema.Vec3 `rep:"position,step=0.5"`
		Removed []string
		Level   uint8
		Title   string
		Items   []itemV1
	}
	heroV2 struct {
		Added float32     `rep:"angle"`
		Rank  uint8       `rep:"name=Level"`
		Pos   schema.Vec3 `rep:"position,step=0.25"`
		Title string      `rep:"token"`
		Items []itemV2
	}
)

// across replicates a value of the node's version of a class to a client that has another.
func across[OnNode, OnClient any](t *testing.T, value OnNode) (class[OnNode], core.Handle, *replica[OnClient]) {
	g := newGame(t)
	c := register[OnNode](g, core.Settings{Name: "Hero", Route: core.Always})
	return c, c.spawn(value), mirrorWith(g.connect("ada", lossy), client.Hooks[OnClient]{Name: "Hero"})
}

func TestOlderClientSkipsAddedFieldsAndLeavesRemovedOnesZero(t *testing.T) {
	heroes, h, seen := across[heroV2, heroV1](t, heroV2{1, 2, at(0.25), "the bold", []itemV2{{"new", 3}}})
	seen.shows(h, heroV1{at(0.25), nil, 2, "the bold", []itemV1{{Kind: 3}}})

	heroes.Get(h).Added = 2
	heroes.g.settle()
	require.Empty(t, seen.changes, "the client has no such field")
	heroes.g.ticks(41, func(i int) { hero := heroes.Get(h); hero.Pos, hero.Added = at(float32(i)), float32(i) })
	seen.shows(h, heroV1{at(40), nil, 2, "the bold", []itemV1{{Kind: 3}}})
}

func TestNewerClientSkipsRemovedFieldsAndLeavesAddedOnesZero(t *testing.T) {
	heroes, h, seen := across[heroV1, heroV2](t, heroV1{at(0.5), []string{"old"}, 2, "the bold", []itemV1{{3, 4}}})
	seen.shows(h, heroV2{0, 2, at(0.5), "the bold", []itemV2{{Kind: 3}}})
	heroes.Get(h).Level = 3
	seen.shows(h, heroV2{0, 3, at(0.5), "the bold", []itemV2{{Kind: 3}}})
}

func TestNewerClientMayHaveWiderTypes(t *testing.T) {
	type narrow struct {
		A int8
		B uint32
		C float32
		D [1]uint8
		E map[uint8]int16
	}
	type wide struct {
		A int32
		B int64
		C float64
		D [2]uint64
		E map[int]int
	}
	_, h, seen := across[narrow, wide](t, narrow{-128, math.MaxUint32, 0.5, [1]uint8{255}, map[uint8]int16{255: -1}})
	seen.shows(h, wide{-128, math.MaxUint32, 0.5, [2]uint64{255}, map[int]int{255: -1}})
}

func TestOlderClientMayHaveANarrowerTypeThatHoldsTheRange(t *testing.T) {
	type wide struct {
		A int64 `rep:"min=0,max=255"`
	}
	type narrow struct{ A uint8 }
	_, h, seen := across[wide, narrow](t, wide{255})
	seen.shows(h, narrow{255})
}

func TestClassesThatOnlyOneSideHasAreSkipped(t *testing.T) {
	g := newGame(t)
	unknown := register[Pawn](g, core.Settings{})
	root := unknown.spawn(Pawn{})
	scores := register[Score](g, core.Settings{})
	known, child := scores.spawn(Score{1}), scores.spawnIn(root, Score{2})
	ada := g.connect("ada", lossy)
	seen, absent := mirror[Score](ada), mirror[Bag](ada)
	g.ticks(60, func(i int) { unknown.Get(root).Pos = at(float32(i)) })
	g.ok(g.world.SetRoute(root, core.Always))
	seen.shows(known, Score{1})
	seen.shows(child, Score{2})
	require.Zero(t, absent.Len())
}

func TestMessagesCrossVersionsBothWays(t *testing.T) {
	g := newGame(t)
	notes, unknown := declare[Note](g, node.Reliable), declare[Bag](g, node.Reliable)
	accepted := accept[Note](g, node.Reliable)
	ada := g.join("ada", lossy)
	g.ok(unknown.Broadcast(Bag{upTo(9)}), notes.Broadcast(Note{-7, []byte("removed")}))
	type nodesNote = Note

	type Note struct {
		Added string
		N     int64
	}
	heard, absent := listen[Note](ada), listen[Score](ada)
	g.ok(send(ada, Note{"added", -8}))
	require.ErrorContains(t, send(ada, Score{}), "Score: the node has no handler")
	require.ErrorContains(t, send(ada, Note{N: 1 << 40}), "field N is out of range")
	ada.sees()
	require.Equal(t, []Note{{N: -7}}, heard.got)
	require.Equal(t, []nodesNote{{N: -8}}, accepted.got)
	require.Empty(t, absent.got)
}

// refusedByName requires that both ends learn which field of what does not fit.
func (p *player) refusedByName(what, field string) {
	p.g.t.Helper()
	text := p.ends(client.Incompatible)
	require.Contains(p.g.t, text, what)
	require.Contains(p.g.t, text, "field "+field)
	p.g.until("the node is told", func() bool { return p.g.left["ada"] != nil })
	require.Equal(p.g.t, text, requireCause(p.g.t, p.g.left["ada"], node.Incompatible))
}

func misfit[OnNode, OnClient any](t *testing.T) {
	type sent struct{ Loot OnNode }
	type held struct{ Loot OnClient }
	_, _, seen := across[sent, held](t, sent{})
	seen.p.refusedByName("class Hero", "Loot")
	require.Empty(t, seen.spawns)
}

func TestFieldThatNoLongerFitsRefusesTheConnectionByName(t *testing.T) {
	t.Run("narrower", misfit[uint16, uint8])
	t.Run("unsigned", misfit[int8, uint64])
	t.Run("signed", misfit[uint64, int64])
	t.Run("float to integer", misfit[float32, int32])
	t.Run("string to integer", misfit[string, int32])
	t.Run("shorter vector", misfit[schema.Vec3, schema.Vec2])
	t.Run("list to map", misfit[[]int32, map[int32]int32])
	t.Run("narrower element", misfit[[]int32, []int16])
	t.Run("element to struct", misfit[[]int32, []itemV1])
	t.Run("another key", misfit[map[string]bool, map[int32]bool])
}

func TestMessageFieldThatNoLongerFitsRefusesTheConnectionByName(t *testing.T) {
	type nodesNote = Note
	type Note struct{ N string }
	for name, use := range map[string]func(*player) error{
		"received": func(p *player) error { return client.Handle(p.Client.Client, func(schema.Handle, Note) {}) },
		"sent":     func(p *player) error { return send(p, Note{}) },
	} {
		t.Run(name, func(t *testing.T) {
			g := newGame(t)
			declare[nodesNote](g, node.Reliable)
			accept[nodesNote](g, node.Reliable)
			ada := g.join("ada", lossy)
			requireCause(t, use(ada), client.Incompatible)
			ada.refusedByName("message Note", "N")
		})
	}
}
