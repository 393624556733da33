package node_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/schema"
)

var seed = flag.Uint64("seed", 1, "fixes the luck of every link")

var (
	lossy = nodetest.Link{RoundTrip: 80 * time.Millisecond, Jitter: 60 * time.Millisecond, Loss: 0.1, Duplicate: 0.05}
	// perfect is for tests that count bytes or ticks: what a step sends arrives within that step.
	perfect = nodetest.Link{}
)

// The classes and the message that most tests need.
type (
	Pawn struct {
		Pos    schema.Vec3 `rep:"position,step=0.25"`
		Health uint8
		Ammo   uint16 `rep:"owner"`
	}
	Score  struct{ Points int32 }
	Bag    struct{ Items []int32 }
	Marker struct{ Target schema.Handle }
	Mural  struct {
		Version int32
		Pixels  []byte
	}
	Note struct {
		N    int32
		Data []byte
	}
)

// far is well past the default cull distance.
const far = 10 * core.DefaultCull

func at(x float32) schema.Vec3 { return schema.Vec3{X: x} }

// noise returns n bytes that follow from the stream.
func noise(stream byte, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{stream}).Read(data)
	return data
}

// upTo returns 0 to n-1.
func upTo(n int) []int32 {
	all := make([]int32, n)
	for i := range all {
		all[i] = int32(i)
	}
	return all
}

// game is a match that fails its test on any error.
type game struct {
	*nodetest.Match
	t      *testing.T
	world  *core.World
	faults []error
	left   map[string]*node.Reason
}

func newGame(t *testing.T) *game { return newGameWith(t, node.Config{}) }

func newGameWith(t *testing.T, config node.Config) *game { return newGameAt(t, config, 1) }

func newGameAt(t *testing.T, config node.Config, firstTick uint64) *game {
	t.Helper()
	g := &game{t: t, left: map[string]*node.Reason{}}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("replay with -seed %d", *seed)
		}
	})
	config.OnFault = func(fault error) { g.faults = append(g.faults, fault) }
	var err error
	g.Match, err = nodetest.New(nodetest.Config{Config: config, Seed: *seed, FirstTick: firstTick})
	g.ok(err)
	g.world = g.World()
	g.OnLeave(func(p *node.Player, why *node.Reason) { g.left[p.Name] = why })
	return g
}

func (g *game) ok(errs ...error) {
	g.t.Helper()
	for _, err := range errs {
		require.NoError(g.t, err)
	}
}

// settle runs for long enough that whatever was going to be sent has arrived.
func (g *game) settle() { g.Run(2 * time.Second) }

func (g *game) until(what string, done func() bool) {
	g.t.Helper()
	require.True(g.t, g.Until(time.Minute, done), "never happened: %s", what)
}

// ticks runs n ticks, and the function before each.
func (g *game) ticks(n int, before func(i int)) {
	for i := range n {
		before(i)
		g.Step()
	}
}

// took returns the virtual time that passes until something happens.
func (g *game) took(what string, done func() bool) time.Duration {
	g.t.Helper()
	start := g.Now()
	g.until(what, done)
	return g.Now() - start
}

func (g *game) count(c perf.Counter) int { return int(g.Stats().Counters[c]) }

func (g *game) group(group *core.Group, err error) *core.Group {
	g.t.Helper()
	g.ok(err)
	return group
}

// player is both ends of a connection.
type player struct {
	*nodetest.Client
	g    *game
	seat *node.Player
}

// connect starts a client's handshake.
func (g *game) connect(name string, link nodetest.Link) *player {
	g.t.Helper()
	c, err := g.Connect(name, link)
	g.ok(err)
	return &player{Client: c, g: g}
}

// join returns a player who looks from the origin, and has been sent no object or message yet.
func (g *game) join(name string, link nodetest.Link) *player {
	g.t.Helper()
	p := g.connect(name, link)
	g.until(name+" joins", p.Joined)
	for seat := range g.world.Players() {
		if seat.Name == name {
			p.seat = seat
		}
	}
	p.lookFrom(0)
	return p
}

func (p *player) lookFrom(x float32) {
	p.g.t.Helper()
	p.g.ok(p.seat.SetViews(core.View{At: at(x)}))
}

// own returns the client's handle for one of the node's.
func (p *player) own(h core.Handle) schema.Handle { return p.Resolve(h.ID()) }

func (p *player) has(h core.Handle) bool { return p.Has(p.own(h)) }

// sees requires that the player comes to have just these objects.
func (p *player) sees(want ...core.Handle) {
	p.g.t.Helper()
	p.g.settle()
	p.g.ok(p.Err())
	for _, h := range want {
		require.True(p.g.t, p.has(h), "%s lacks %v", p.Player(), h)
	}
	require.Equal(p.g.t, len(want), p.Len(), "the number of objects that %s has", p.Player())
}

// cost returns the bytes, packet headers aside, that the player gets because of an action.
func (p *player) cost(action func()) int {
	const header = 4
	p.g.settle()
	before := p.Stats()
	action()
	p.g.settle()
	after := p.Stats()
	return int(after.Bytes-before.Bytes) - header*int(after.Packets-before.Packets)
}

// ends requires that the connection ends for this cause, and returns the text that the client got.
func (p *player) ends(cause fmt.Stringer) string {
	p.g.t.Helper()
	p.g.until("the connection ends", func() bool { return p.Err() != nil })
	return requireCause(p.g.t, p.Err(), cause)
}

func requireCause(t *testing.T, err error, cause fmt.Stringer) (text string) {
	t.Helper()
	var reason *client.Reason
	require.ErrorAs(t, err, &reason)
	require.Equal(t, cause.String(), reason.Cause.String(), "%v", reason)
	return reason.Text
}

// class is the node's side of a class.
type class[T any] struct {
	*core.Class[T]
	g *game
}

func register[T any](g *game, settings core.Settings) class[T] {
	g.t.Helper()
	c, err := core.Register[T](g.world, settings)
	g.ok(err)
	return class[T]{c, g}
}

func (c class[T]) spawned(h core.Handle, err error) core.Handle {
	c.g.t.Helper()
	c.g.ok(err)
	return h
}

func (c class[T]) spawn(value T) core.Handle { return c.spawned(c.Spawn(&value)) }

func (c class[T]) spawnIn(root core.Handle, value T) core.Handle {
	return c.spawned(c.SpawnIn(root, &value))
}

func (c class[T]) spawnStatic(id uint64, value T) core.Handle {
	return c.spawned(c.SpawnStatic(id, &value))
}

func (c class[T]) spawnMany(n int, value func(i int) T) (all []core.Handle) {
	for i := range n {
		all = append(all, c.spawn(value(i)))
	}
	return all
}

// polls counts each object's polls from now on.
func (c class[T]) polls() map[core.Handle]int {
	counts := map[core.Handle]int{}
	c.BeforePoll(func(h core.Handle, _ *T) { counts[h]++ })
	return counts
}

// replica is a client's side of a class, and a record of what its hooks heard.
type replica[T any] struct {
	*client.Class[T]
	p        *player
	spawns   []uint64 // ids, in order
	changes  map[uint64]int
	despawns []despawn[T]
}

type despawn[T any] struct {
	id   uint64
	why  client.Departure
	last T
}

func mirror[T any](p *player) *replica[T] { return mirrorWith(p, client.Hooks[T]{}) }

func mirrorWith[T any](p *player, hooks client.Hooks[T]) *replica[T] {
	p.g.t.Helper()
	r, own := &replica[T]{p: p, changes: map[uint64]int{}}, hooks
	hooks.Spawn = func(h schema.Handle, value *T) {
		if r.spawns = append(r.spawns, h.ID()); own.Spawn != nil {
			own.Spawn(h, value)
		}
	}
	hooks.Change = func(h schema.Handle, value, old *T, fields client.Fields) {
		if r.changes[h.ID()]++; own.Change != nil {
			own.Change(h, value, old, fields)
		}
	}
	hooks.Despawn = func(h schema.Handle, value *T, why client.Departure) {
		if r.despawns = append(r.despawns, despawn[T]{h.ID(), why, *value}); own.Despawn != nil {
			own.Despawn(h, value, why)
		}
	}
	var err error
	r.Class, err = client.Mirror(p.Client.Client, hooks)
	p.g.ok(err)
	return r
}

// get returns the client's instance of one of the node's objects, or nil.
func (r *replica[T]) get(h core.Handle) *T { return r.Get(r.p.own(h)) }

// shows requires that the client's instance comes to have this value.
func (r *replica[T]) shows(h core.Handle, want T) {
	r.p.g.t.Helper()
	r.p.g.settle()
	r.p.g.ok(r.p.Err())
	require.Equal(r.p.g.t, &want, r.get(h))
}

func declare[T any](g *game, delivery node.Delivery) node.Message[T] {
	g.t.Helper()
	m, err := node.Declare[T](g.Node, delivery)
	g.ok(err)
	return m
}

// inbox is the messages of one type that one end has had.
type inbox[T any] struct {
	got  []T
	on   []uint64 // the id of each one's object
	from []string // the name of each one's sender, on the node
}

// listen gathers a client's messages.
func listen[T any](p *player) *inbox[T] {
	p.g.t.Helper()
	in := new(inbox[T])
	p.g.ok(client.Handle(p.Client.Client, func(on schema.Handle, message T) {
		require.True(p.g.t, on.IsZero() || p.Has(on), "a message came for %v, which the client lacks", on)
		in.got, in.on = append(in.got, message), append(in.on, on.ID())
	}))
	return in
}

// accept gathers the node's messages.
func accept[T any](g *game, delivery node.Delivery) *inbox[T] {
	g.t.Helper()
	in := new(inbox[T])
	g.ok(node.Handle(g.Node, delivery, func(from *node.Player, on core.Handle, message T) {
		in.got, in.on, in.from = append(in.got, message), append(in.on, on.ID()), append(in.from, from.Name)
	}))
	return in
}

func send[T any](p *player, message T) error { return client.Send(p.Client.Client, message) }

func sendOn[T any](p *player, on core.Handle, message T) error {
	return client.SendOn(p.Client.Client, p.own(on), message)
}

func numbers(notes []Note) (all []int32) {
	for _, note := range notes {
		all = append(all, note.N)
	}
	return all
}

func newKeys(t *testing.T) node.Keys {
	t.Helper()
	keys, err := node.GenerateKeys()
	require.NoError(t, err)
	return keys
}

func joinString(t *testing.T, keys node.Keys, addr string, claims node.Claims) string {
	t.Helper()
	join, err := node.JoinString(keys, addr, claims)
	require.NoError(t, err)
	return join
}
