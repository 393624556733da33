//go:build e2e && linux

package limits

import (
	"fmt"
	"math"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/schema"
)

// Tile is an object of a board.
type Tile struct {
	Pos          schema.Vec3 `rep:"position,step=0.25"`
	Index, Round int32
}

// board is a square world with this many tiles a side. Player number k stands on tile k.
type board int

const (
	spacing  = 20
	reach    = 2.5 // tiles; none is within the hysteresis past it
	overseer = -1  // the player who sees all
)

func (b board) tiles() int { return int(b * b) }

func (b board) tile(index, round int) Tile {
	x, y := index%int(b), index/int(b)
	return Tile{schema.Vec3{X: float32(x * spacing), Y: float32(y * spacing), Z: float32(round % 4)}, int32(index), int32(round)}
}

func (b board) sees(player, index int) bool {
	return player == overseer || math.Hypot(float64(player%int(b)-index%int(b)), float64(player/int(b)-index/int(b))) <= reach
}

func (b board) scope(player int) (count int) {
	if player == overseer {
		return b.tiles()
	}
	for index := max(0, player-3*int(b)); index < min(b.tiles(), player+3*int(b)); index++ {
		if b.sees(player, index) {
			count++
		}
	}
	return count
}

// serve fills a node with tiles. The command "round" changes them all.
func (b board) serve(s *server, config node.Config) *core.Class[Tile] {
	s.listen(config)
	tiles, err := core.Register[Tile](s.World(), core.Settings{Cull: reach * spacing})
	require.NoError(s.t, err)
	for index := range b.tiles() {
		if _, err := tiles.Spawn(new(b.tile(index, 0))); err != nil {
			require.NoError(s.t, err, "tile %d", index)
		}
	}
	s.OnJoin(func(p *node.Player) {
		number, err := strconv.Atoi(p.Name)
		require.NoError(s.t, err)
		view := core.View{At: b.tile(number, 0).Pos}
		if number == overseer {
			view = core.View{Range: 1000}
		}
		require.NoError(s.t, p.SetViews(view))
	})
	round := 0
	s.commands["round"] = func() any {
		round++
		for _, tile := range tiles.All() {
			*tile = b.tile(int(tile.Index), round)
		}
		return round
	}
	return tiles
}

// watch returns a function that waits until each player mirrors just its tiles, as they are in a round.
func (b board) watch(y *party) func(round int) {
	mirrors, scopes := map[*player]*client.Class[Tile]{}, map[*player]int{}
	for _, p := range y.players {
		mirror, err := client.Mirror(p.Client, client.Hooks[Tile]{})
		require.NoError(y.t, err)
		mirrors[p], scopes[p] = mirror, b.scope(p.number)
	}
	return func(round int) {
		y.until(func(p *player) string {
			if has := mirrors[p].Len(); has != scopes[p] {
				return fmt.Sprintf("it has %d tiles of %d", has, scopes[p])
			}
			seen := map[int32]bool{}
			for _, tile := range mirrors[p].All() {
				if index := int(tile.Index); *tile != b.tile(index, round) || !b.sees(p.number, index) || seen[tile.Index] {
					return fmt.Sprintf("it has %v in round %d", *tile, round)
				}
				seen[tile.Index] = true
			}
			return ""
		})
	}
}

func (b board) play(c *child, y *party) {
	await := b.watch(y)
	await(0)
	await(c.ask("round"))
}

func TestObjects(t *testing.T) {
	for name, c := range map[string]struct {
		board
		setting, memory int
	}{"default": {256, 0, 512 * mib}, "most": {1024, node.MostObjects, 4 * gib}} {
		t.Run(name, func(t *testing.T) {
			child := start(t, c.memory, func(s *server) {
				tiles := c.serve(s, node.Config{MaxObjects: c.setting, TickRate: 10})
				s.refuses(fmt.Sprintf("MaxObjects (%d)", c.tiles()), func() error { return second(tiles.Spawn(new(Tile))) })
				s.tick()
			})
			c.play(child, child.join(spread(16, c.tiles()-1)...))
		})
	}
}

func TestOnePlayerCanSeeTheMostObjects(t *testing.T) {
	const world board = 1024
	start(t, 4*gib, func(s *server) {
		s.virtual = true
		world.serve(s, node.Config{MaxObjects: node.MostObjects, ByteRate: 64 * mib})
		world.watch(s.join(overseer))(0)
		fmt.Println("= done")
	})
}

func TestConnections(t *testing.T) {
	const world board = 256
	t.Run("default", func(t *testing.T) {
		c := start(t, 384*mib, func(s *server) {
			world.serve(s, node.Config{TickRate: 10}) // the clients need the cores too
			s.tick()
		})
		party := c.join(spread(node.DefaultConnections, world.tiles()-1)...)
		require.EqualError(t, second(c.dial(overseer)), "refused: the node has MaxConnections (1024) players")
		world.play(c, party)
	})
	t.Run("most", func(t *testing.T) { // so many sockets in real time would take a machine of their own
		start(t, gib, func(s *server) {
			s.virtual = true
			world.serve(s, node.Config{MaxConnections: node.MostConnections, Shards: 2})
			await := world.watch(s.join(spread(node.MostConnections, world.tiles()-1)...))
			await(0)
			extra := s.join(overseer).players[0]
			s.match.Until(time.Minute, func() bool { return extra.Err() != nil })
			require.EqualError(t, extra.Err(), "refused: the node has MaxConnections (4096) players")
			await(s.commands["round"]().(int))
			fmt.Println("= done")
		})
	})
}

func TestTickRate(t *testing.T) {
	const world board = 32
	c := start(t, 128*mib, func(s *server) {
		world.serve(s, node.Config{TickRate: node.MostTickRate})
		s.refuses("TickRate is 241", func() error { return s.SetTickRate(node.MostTickRate + 1) })
		s.OnTick(func(time.Duration) {
			if s.commands["stop"] != nil {
				s.commands["round"]()
			}
		})
		s.commands["stop"] = func() any {
			delete(s.commands, "stop")
			return s.commands["round"]()
		}
		s.tick()
	})
	party := c.join(spread(32, world.tiles()-1)...)
	await, first, began := world.watch(party), party.players[0].Tick(), time.Now()
	party.until(func(p *player) string {
		if p.TickRate() != node.MostTickRate || p.Tick() < first+2*node.MostTickRate {
			return fmt.Sprintf("it is at tick %d, at %d a second", p.Tick(), p.TickRate())
		}
		return ""
	})
	t.Logf("%d ticks in %v", party.players[0].Tick()-first, time.Since(began))
	await(c.ask("stop"))
}

// The players are spread over the world, and so are the indices of what they see.
func TestMemoryPerConnectionFollowsWhatItSees(t *testing.T) {
	const batch = 128
	var costs []int
	for _, world := range []board{64, 1024} {
		t.Run(fmt.Sprint(world.tiles()), func(t *testing.T) {
			c := start(t, 3*gib, func(s *server) {
				s.virtual = true
				world.serve(s, node.Config{MaxObjects: node.MostObjects})
				// The first batch warms up what all share. The second stands beside it, and so sees as much.
				join := func(shift int) int {
					numbers := spread(batch, world.tiles()-2)
					for i := range numbers {
						numbers[i] += shift
					}
					world.watch(s.join(numbers...))(0)
					return liveHeap()
				}
				before := join(0)
				fmt.Println("=", (join(1)-before)/batch)
				runtime.KeepAlive(s)
			})
			cost, err := strconv.Atoi(c.first)
			require.NoError(t, err)
			t.Logf("%d bytes for each connection, at both ends", cost)
			costs = append(costs, cost)
		})
	}
	if len(costs) == 2 { // a child has neither
		assert.Less(t, costs[1], costs[0]*3/2, "a world 256 times the size")
	}
}

func second[T any](_ T, err error) error { return err }
