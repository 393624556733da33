package node_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/schema"
)

// patience only keeps a failing test from hanging.
const patience = 20 * time.Second

// server is a node on loopback. The test's goroutine steps it and updates its clients.
type server struct {
	*node.Node
	t        *testing.T
	notes    node.Message[Note]
	accepted []Note
	players  map[string]*node.Player
	left     map[string]*node.Reason
	clients  []*client.Client
}

func newServer(t *testing.T, config node.Config) *server {
	t.Helper()
	if config.Logger = slog.New(slog.DiscardHandler); config.Addr == "" {
		config.Addr = "127.0.0.1:0"
	}
	n, err := node.New(config)
	require.NoError(t, err)
	s := &server{Node: n, t: t, players: map[string]*node.Player{}, left: map[string]*node.Reason{}}
	s.notes, err = node.Declare[Note](n, node.Reliable)
	require.NoError(t, err)
	require.NoError(t, node.Handle(n, node.Reliable, func(_ *node.Player, _ core.Handle, note Note) { s.accepted = append(s.accepted, note) }))
	n.OnJoin(func(p *node.Player) { s.players[p.Name] = p })
	n.OnLeave(func(p *node.Player, why *node.Reason) { s.left[p.Name] = why })
	t.Cleanup(s.shutDown)
	return s
}

// poll runs step until done.
func poll(t *testing.T, what string, step func(), done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(2 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "never happened: %s", what)
		step()
	}
}

func (s *server) tick() { require.NoError(s.t, s.Step()) }

func (s *server) update() {
	for _, c := range s.clients {
		_ = c.Update() // tests look at Err
	}
}

func (s *server) until(what string, done func() bool) {
	s.t.Helper()
	poll(s.t, what, func() { s.tick(); s.update() }, done)
}

// blocking makes a call that needs the other end to go on meanwhile.
func (s *server) blocking(call func() error, meanwhile func()) error {
	s.t.Helper()
	result := make(chan error, 1)
	go func() { result <- call() }()
	poll(s.t, "the call returns", meanwhile, func() bool { return len(result) == 1 })
	return <-result
}

func (s *server) shutDown() {
	require.NoError(s.t, s.blocking(s.Close, s.update))
	for _, c := range s.clients {
		s.update()
		_ = c.Close() // nobody is left to confirm anything
	}
}

func (s *server) invite(name string) string {
	join, err := s.Invite(name, nil)
	require.NoError(s.t, err)
	return join
}

func (s *server) dial(join string) (c *client.Client, err error) {
	s.t.Helper()
	err = s.blocking(func() (err error) {
		c, err = client.Dial(s.t.Context(), join)
		return err
	}, s.tick)
	if err == nil {
		s.clients = append(s.clients, c)
	}
	return c, err
}

func (s *server) join(name string) *client.Client {
	s.t.Helper()
	c, err := s.dial(s.invite(name))
	require.NoError(s.t, err)
	return c
}

func (s *server) refuses(join, why string) {
	s.t.Helper()
	require.Contains(s.t, requireCause(s.t, second(s.dial(join)), client.Refused), why)
}

func (s *server) ends(c *client.Client) error {
	s.t.Helper()
	s.until("the client is closed", func() bool { return c.Err() != nil })
	return c.Err()
}

func (s *server) loses(name string) error {
	s.t.Helper()
	s.until(name+" leaves", func() bool { return s.left[name] != nil })
	return s.left[name]
}

// hears requires that a client's message reaches the node.
func (s *server) hears(c *client.Client) {
	s.t.Helper()
	had := len(s.accepted)
	require.NoError(s.t, client.Send(c, Note{}))
	s.until("the message arrives", func() bool { return len(s.accepted) > had })
}

func (s *server) socket() net.Conn {
	conn, err := net.Dial("udp", s.Addr())
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func hear(t *testing.T, c *client.Client) *[]Note {
	heard := new([]Note)
	require.NoError(t, client.Handle(c, func(_ schema.Handle, note Note) { *heard = append(*heard, note) }))
	return heard
}

func TestUDPCarriesStateAndMessages(t *testing.T) {
	t.Parallel()
	for name, addr := range map[string]string{"IPv4": "127.0.0.1:0", "IPv6": "[::1]:0"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			probe, err := net.ListenPacket("udp", addr)
			if err != nil {
				t.Skipf("this machine has no %s loopback: %v", name, err)
			}
			require.NoError(t, probe.Close())

			s := newServer(t, node.Config{Addr: addr})
			scores, err := core.Register[Score](s.World(), core.Settings{})
			require.NoError(t, err)
			value := &Score{1}
			h, err := scores.Spawn(value)
			require.NoError(t, err)
			ada := s.join("ada")
			require.Equal(t, "ada", ada.Player())
			seen, err := client.Mirror(ada, client.Hooks[Score]{})
			require.NoError(t, err)
			heard := hear(t, ada)

			note := Note{1, noise(1, 5000)}
			require.NoError(t, errors.Join(s.notes.Multicast(h, note), client.Send(ada, note)))
			s.until("both arrive", func() bool { return len(*heard) == 1 && len(s.accepted) == 1 })
			require.Equal(t, []Note{note, note}, append(s.accepted, *heard...))
			value.Points = 2
			s.until("the change arrives", func() bool { return seen.Get(ada.Resolve(h.ID())).Points == 2 })
		})
	}
}

// stall runs only one end, for well over a time-out of a second.
func stall(otherEnd func()) {
	for range 160 {
		otherEnd()
		time.Sleep(10 * time.Millisecond)
	}
}

func TestUDPKeepsAliveThroughAStalledGame(t *testing.T) {
	t.Parallel()
	s := newServer(t, node.Config{Timeout: time.Second})
	ada := s.join("ada")
	stall(s.update)
	had := ada.Stats().Packets
	poll(t, "the node is heard though it does not tick", s.update, func() bool { return ada.Stats().Packets > had })
	s.hears(ada)
	require.Empty(t, s.left)
}

func TestUDPKeepsAliveThroughAStalledClient(t *testing.T) {
	t.Parallel()
	s := newServer(t, node.Config{Timeout: time.Second})
	ada := s.join("ada")
	stall(s.tick)
	s.hears(ada)
	require.Empty(t, s.left)
}

func TestUDPTimesOutASilentClient(t *testing.T) {
	t.Parallel()
	s := newServer(t, node.Config{Timeout: time.Second})
	conn, buffer, start := s.socket(), make([]byte, 2000), time.Now()
	ada, err := client.NewManual(s.invite("ada"), func(datagram []byte) { _, _ = conn.Write(datagram) })
	require.NoError(t, err)
	poll(t, "ada joins", func() {
		s.tick()
		require.NoError(t, errors.Join(ada.Step(time.Since(start)), conn.SetReadDeadline(time.Now().Add(5*time.Millisecond))))
		if n, err := conn.Read(buffer); err == nil {
			ada.Deliver(time.Since(start), buffer[:n])
		}
	}, ada.Joined)
	requireCause(t, s.loses("ada"), node.TimedOut)
}

func TestUDPDialGivesUpWithItsContext(t *testing.T) {
	t.Parallel()
	s := newServer(t, node.Config{}) // it never ticks, so nobody is admitted
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, second(client.Dial(ctx, s.invite("ada"))), context.DeadlineExceeded)
}

func TestUDPTellsBothEndsWhyAConnectionEnded(t *testing.T) {
	t.Parallel()
	s := newServer(t, node.Config{MaxBacklog: 2000})
	kicked, overloaded, misfit := s.join("kicked"), s.join("overloaded"), s.join("misfit")
	require.NoError(t, s.Kick(s.players["kicked"], "be\nnice\x1b"))
	require.NoError(t, s.notes.Send(s.players["overloaded"], Note{Data: noise(1, 5000)}))
	type Note struct{ N bool }
	require.Error(t, client.Send(misfit, Note{}))

	require.EqualError(t, s.ends(kicked), "kicked: be nice")
	requireCause(t, s.loses("kicked"), node.Kicked)
	requireCause(t, s.ends(overloaded), client.Overloaded)
	requireCause(t, s.loses("overloaded"), node.Overloaded)
	requireCause(t, s.ends(misfit), client.Incompatible)
	require.Contains(t, requireCause(t, s.loses("misfit"), node.Incompatible), "field N")
}

func TestUDPRefusesBadSpentAndExpiredTokens(t *testing.T) {
	t.Parallel()
	keys, strangers := newKeys(t), newKeys(t)
	strangers.NodePublic = keys.NodePublic
	s := newServer(t, node.Config{Keys: &node.Keys{Node: keys.Node, TokenKeys: keys.TokenKeys}, Match: "m"})
	sign := func(keys node.Keys, match string, life time.Duration) string {
		return joinString(t, keys, s.Addr(), node.Claims{Player: "ada", Match: match, Expires: time.Now().Add(life)})
	}
	good := sign(keys, "m", time.Hour)
	ada, err := s.dial(good)
	require.NoError(t, err)

	s.refuses(good, "already been used")
	s.refuses(sign(keys, "m", -time.Hour), "expired")
	s.refuses(sign(keys, "other", time.Hour), `for match "other"`)
	s.refuses(sign(strangers, "m", time.Hour), "does not trust")
	require.GreaterOrEqual(t, s.Stats().Counters[perf.Refused], uint64(4))
	require.ErrorContains(t, second(s.Invite("bob", nil)), "token.key")
	s.hears(ada)
}

func TestUDPAdmitHookSeesTheGamesClaims(t *testing.T) {
	t.Parallel()
	s := newServer(t, node.Config{Admit: func(claims node.Claims) error {
		if claims.Game["team"] != "red" {
			return errors.New(claims.Player + " has no team")
		}
		return nil
	}})
	s.refuses(s.invite("bob"), "bob has no team")
	join, err := s.Invite("ada", map[string]any{"team": "red"})
	require.NoError(t, err)
	require.NoError(t, second(s.dial(join)))
	require.Equal(t, map[string]any{"team": "red"}, s.players["ada"].Claims)
	require.Len(t, s.players, 1)
}

func TestUDPFullNodeTakesOnlyThoseWhoAreInIt(t *testing.T) {
	t.Parallel()
	s := newServer(t, node.Config{MaxConnections: 1})
	old, bobs := s.join("ada"), s.invite("bob")
	s.refuses(bobs, "MaxConnections")

	fresh := s.join("ada")
	requireCause(t, s.ends(old), client.Replaced)
	s.hears(fresh)
	require.Empty(t, s.left)

	require.NoError(t, s.blocking(fresh.Close, s.tick))
	requireCause(t, s.loses("ada"), node.Left)
	require.NoError(t, second(s.dial(bobs)), "a refusal does not spend the token")
}

func TestUDPPortInUseIsAnErrorUntilItsNodeCloses(t *testing.T) {
	s := newServer(t, node.Config{})
	require.ErrorIs(t, second(node.New(node.Config{Addr: s.Addr()})), syscall.EADDRINUSE)
	require.NoError(t, s.Close())
	require.ErrorIs(t, s.Step(), node.ErrClosed)
	newServer(t, node.Config{Addr: s.Addr()})
}

func TestUDPNodeWithoutKeysListensOnlyOnLoopback(t *testing.T) {
	for _, addr := range []string{":0", "0.0.0.0:0"} {
		require.ErrorContains(t, second(node.New(node.Config{Addr: addr})), "only on loopback")
	}
}

func TestUDPCountsAndDropsMalformedDatagrams(t *testing.T) {
	t.Parallel()
	s := newServer(t, node.Config{})
	ada, conn := s.join("ada"), s.socket()
	const hello, data = 1, 4
	for _, datagram := range [][]byte{{}, {0}, {hello}, {data, 1, 2}, make([]byte, 100), make([]byte, 1500), append([]byte{data}, noise(1, 50)...)} {
		require.NoError(t, second(conn.Write(datagram)))
	}
	s.until("all are counted", func() bool {
		counters := s.Stats().Counters
		return counters[perf.Malformed] == 6 && counters[perf.UnknownConnection] == 1
	})
	s.hears(ada)
}

func TestUDPCloseDeliversWhatIsReliableBothWays(t *testing.T) {
	t.Parallel()
	s := newServer(t, node.Config{})
	ada, bob := s.join("ada"), s.join("bob")
	heard := hear(t, bob)
	for i := range int32(200) {
		require.NoError(t, client.Send(ada, Note{i, noise(1, 200)}))
	}
	require.NoError(t, s.blocking(ada.Close, s.tick))
	requireCause(t, s.loses("ada"), node.Left)
	require.Equal(t, upTo(200), numbers(s.accepted))

	for _, note := range s.accepted {
		require.NoError(t, s.notes.Broadcast(note))
	}
	require.NoError(t, s.blocking(s.Close, s.update))
	poll(t, "bob is told", s.update, func() bool { return bob.Err() != nil })
	requireCause(t, bob.Err(), client.Shutdown)
	requireCause(t, s.left["bob"], node.Shutdown)
	require.Equal(t, upTo(200), numbers(*heard))
}

func TestUDPRunLeavesNoGoroutineBehind(t *testing.T) {
	before := runtime.NumGoroutine()
	s := newServer(t, node.Config{TickRate: 100, Shards: 3})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	join, ran := s.invite("ada"), make(chan error)
	go func() { ran <- s.Run(ctx) }()

	ada, err := client.Dial(t.Context(), join)
	require.NoError(t, err)
	requireCause(t, second(client.Dial(t.Context(), join)), client.Refused)
	requireCause(t, ada.Run(t.Context(), stop), client.Shutdown)
	require.NoError(t, <-ran)
	poll(t, "all goroutines end", func() {}, func() bool { return runtime.NumGoroutine() <= before })
}
