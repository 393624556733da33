// Package server runs the royale on a node.
//
// A client only ever asks. The server moves each fighter by one input a tick, checks every shot
// against where its targets were when the shooter saw them, and every use against its own state.
package server

import (
	"cmp"
	"errors"
	"log/slog"
	"math"
	"math/rand/v2"
	"time"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/examples/royale"
	"github.com/repnode/repnode/node"
)

// Config is a game's settings.
type Config struct {
	Actors    int           // that move: creatures make up what the players do not
	Loot      int           // scattered at the start of each round
	SquadSize int           // default 4
	Round     time.Duration // that the zone takes to close; default 2 minutes
	Seed      uint64
	OnError   func(error) // hears of calls that the world refused; by default they are logged
}

// ResumeTime is for the node's Config. The fighter of a player who has dropped stands for this long,
// and can be shot.
const ResumeTime = 30 * time.Second

// GuestClaim is true in the token of a player who may be one more than a squad's size, and lands beside it.
// So someone who joins squads that bots have filled still has company.
const GuestClaim = "guest"

// scoresPerTick keeps the scoreboard from crowding out the fight.
const scoresPerTick = 2

// Game is a royale. It belongs to its node's goroutine.
type Game struct {
	config Config
	node   *node.Node
	world  *core.World
	random *rand.Rand

	fighters    *core.Class[royale.Fighter]
	inventories *core.Class[royale.Inventory]
	weapons     *core.Class[royale.Weapon]
	creatures   *core.Class[creature]
	loot        *core.Class[royale.Loot]
	doors       *core.Class[door]
	scores      *core.Class[royale.Score]
	zones       *core.Class[royale.Zone]
	kills       node.Message[royale.Kill]
	results     node.Message[royale.RoundOver]

	players []*player
	squads  []*squad
	zone    royale.Zone
	now     time.Duration
	began   time.Duration // the round
}

// New sets up the game on a node that has not ticked yet, and takes over the node's callbacks.
func New(n *node.Node, config Config) (*Game, error) {
	config.SquadSize, config.Round = cmp.Or(config.SquadSize, 4), cmp.Or(config.Round, 2*time.Minute)
	if config.OnError == nil {
		config.OnError = func(err error) { slog.Error("the royale went wrong", "error", err) }
	}
	g := &Game{config: config, node: n, world: n.World(), random: rand.New(rand.NewPCG(config.Seed, 0))}
	err := errors.Join(
		register(g, &g.fighters, core.Settings{Predicted: true, Rewind: longestRewind}),
		register(g, &g.inventories, core.Settings{OwnerOnly: true}),
		register(g, &g.weapons, core.Settings{Route: core.Indirect}),
		register(g, &g.creatures, core.Settings{Name: "Creature", Rewind: longestRewind}),
		register(g, &g.loot, core.Settings{Dormant: true, Cull: 60}),
		register(g, &g.doors, core.Settings{Name: "Door", Dormant: true, Cull: 100}),
		register(g, &g.scores, core.Settings{Route: core.Always, Push: true, PerTick: scoresPerTick}),
		register(g, &g.zones, core.Settings{Name: royale.ZoneClass, Route: core.Always, PollRate: 10}),
		declare(n, &g.kills),
		declare(n, &g.results),
		node.HandleInput(n, func(from *node.Player, in node.Input[royale.Command]) { g.report(g.act(playerOf(from), in)) }),
		node.Handle(n, node.Reliable, func(from *node.Player, _ core.Handle, u royale.Use) { g.report(g.use(playerOf(from), u.Target)) }),
	)
	if err != nil {
		return nil, err
	}
	n.OnJoin(func(p *node.Player) {
		if err := g.join(p); err != nil {
			g.report(errors.Join(err, n.Kick(p, "the island has no room")))
		}
	})
	n.OnLeave(func(p *node.Player, _ *node.Reason) { g.report(g.leave(playerOf(p))) })
	n.OnTick(g.Tick)
	_, err = g.zones.Spawn(&g.zone)
	return g, errors.Join(err, g.buildVillages(), g.startRound())
}

func register[T any](g *Game, class **core.Class[T], settings core.Settings) (err error) {
	*class, err = core.Register[T](g.world, settings)
	return err
}

func declare[T any](n *node.Node, message *node.Message[T]) (err error) {
	*message, err = node.Declare[T](n, node.Reliable)
	return err
}

// Tick is the game's step. A host that sets an OnTick function of its own must call it from there.
func (g *Game) Tick(dt time.Duration) {
	g.now += dt
	g.report(g.herd())
	g.report(g.closeZone(dt))
	g.report(g.judgeRound())
}

func (g *Game) report(err error) {
	if err != nil {
		g.config.OnError(err)
	}
}

func (g *Game) anyYaw() float32 { return (2*g.random.Float32() - 1) * math.Pi }

func (g *Game) anywhere() royale.Point {
	return royale.Point{X: g.random.Float32() * royale.IslandSize, Y: g.random.Float32() * royale.IslandSize}
}
