package server

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/examples/royale"
	"github.com/repnode/repnode/examples/royale/bot"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

// settle is long enough for a request to arrive and its outcome to come back, over the arena's links.
const settle = time.Second

var poorLink = nodetest.Link{RoundTrip: 60 * time.Millisecond, Jitter: 20 * time.Millisecond, Loss: 0.03, Duplicate: 0.02}

// arena is a game on virtual time. Tests set the scene on the server, and then act and look only
// through clients.
type arena struct {
	*nodetest.Match
	t    *testing.T
	game *Game
	link nodetest.Link // of those who join
}

// newArena fails the test if the game ever writes to a dormant object without Edit.
func newArena(t *testing.T, config Config) *arena {
	return newArenaOn(t, node.Config{CheckWrites: true, ResumeTime: ResumeTime}, config)
}

func newArenaOn(t *testing.T, on node.Config, config Config) *arena {
	on.OnFault = func(err error) { t.Error(err) }
	match, err := nodetest.New(nodetest.Config{Config: on, Seed: 1})
	require.NoError(t, err)
	if config.Round = cmp.Or(config.Round, time.Hour); config.OnError == nil {
		config.OnError = on.OnFault
	}
	game, err := New(match.Node, config)
	require.NoError(t, err)
	return &arena{match, t, game, poorLink}
}

// guest is a client, and what it has been told.
type guest struct {
	*nodetest.Client
	*bot.Mirror
	steer   func() royale.Command
	server  *player
	kills   []royale.Kill
	results []royale.RoundOver
}

func (a *arena) connect(name string) *nodetest.Client { return a.joined(a.Connect(name, a.link)) }

func (a *arena) joined(c *nodetest.Client, err error) *nodetest.Client {
	require.NoError(a.t, err)
	require.True(a.t, a.Until(10*time.Second, c.Joined))
	return c
}

func always(command royale.Command) func() royale.Command {
	return func() royale.Command { return command }
}

func (a *arena) guest(c *nodetest.Client) *guest {
	g := &guest{Client: c, steer: always(royale.Command{})}
	var err error
	g.Mirror, err = bot.NewMirror(c.Client, func() royale.Command { return g.steer() })
	require.NoError(a.t, err)
	require.NoError(a.t, client.Handle(c.Client, func(_ schema.Handle, k royale.Kill) { g.kills = append(g.kills, k) }))
	require.NoError(a.t, client.Handle(c.Client, func(_ schema.Handle, r royale.RoundOver) { g.results = append(g.results, r) }))
	return g
}

// join adds a player who stands still at a point.
func (a *arena) join(name string, x, y float32) *guest {
	g := a.guest(a.connect(name))
	require.True(a.t, a.Until(5*time.Second, g.Ready))
	g.server = a.game.players[len(a.game.players)-1]
	a.place(g, royale.Point{X: x, Y: y})
	return g
}

func (a *arena) place(g *guest, at royale.Point) {
	g.server.fighter.Pos = at
	a.Run(settle)
}

// hold gives a command in each tick of a span, and then lets go.
func (a *arena) hold(g *guest, command royale.Command, span time.Duration) {
	g.steer = always(command)
	a.Run(span)
	g.steer = always(royale.Command{Yaw: command.Yaw})
	a.Run(settle)
}

func (a *arena) use(g *guest, target schema.Handle) {
	require.NoError(a.t, client.Send(g.Client.Client, royale.Use{Target: target}))
	a.Run(settle)
}

func (g *guest) fighter(name string) *royale.Fighter {
	_, f := find(g.Fighters, func(f *royale.Fighter) bool { return f.Name == name })
	return f
}

func (g *guest) score(name string) *royale.Score {
	_, s := find(g.Scores, func(s *royale.Score) bool { return s.Name == name })
	return s
}

func (g *guest) self() *royale.Fighter {
	self, _ := g.Self()
	return self
}

func (g *guest) inventory() royale.Inventory {
	_, inventory := g.Self()
	return *inventory
}

func find[T any](class *client.Class[T], match func(*T) bool) (schema.Handle, *T) {
	for h, value := range class.All() {
		if match(value) {
			return h, value
		}
	}
	return schema.Handle{}, nil
}

func anything[T any](*T) bool { return true }
