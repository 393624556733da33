// Package node is what a game embeds: a world, the shards that replicate it, and the tick loop.
//
// The goroutine that calls [Node.Run] or [Node.Step] owns the world. Every callback but Config.Admit
// runs on it, and no method of a Node or its World may be called from another unless it says so. Before
// the first tick a game registers its classes and messages; after that they are fixed.
//
// A panic in a callback ends the process, as [Guard] says.
//
// docs/guide.md shows how things are done, and docs/guarantees.md states what is guaranteed.
package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/crash"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/shard"
)

// Node replicates one world to its players.
type Node struct {
	config   Config
	host     *core.Host
	keys     Keys
	router   *router
	addr     string
	clock    func() time.Time     // for tokens
	now      func() time.Duration // as shards are told it
	addShard func(to *Node)       // of this node's transport
	udp      *udp                 // nil unless it has a socket of its own
	live     bool                 // its ticks keep real time
	inner    bool                 // it is a gallery's

	running context.Context // ends when its goroutines are to: at the end of Close, or in a crash
	halt    context.CancelFunc

	workers []*worker
	spread  bool // connections over all shards, rather than filling few

	catalog     rep.Catalog
	catalogJSON json.RawMessage // nil until the first tick
	handlers    []handler       // by message number; nil for those that go to clients
	decoder     wire.Decoder

	links    map[shard.Link]*link
	byPlayer map[*Player]*link
	byName   *xsync.MapOf[string, *Player] // the handshake reads it too
	lastLink shard.Link
	guests   int // join strings that a development node has logged

	input    wire.Input // scratch
	steering []*link    // that have sent inputs
	away     []*link

	feeds      []*feed
	recordings []*Recording
	galleries  []*gallery
	playback   *Playback

	hooks           hooks
	tally           *perf.Tally
	receivedAt      uint64        // the last tick in which Receive was called
	startedAt       time.Duration // when it first was
	closeReason     *Reason
	timeline        timeline
	pace            pace
	board           board
	inquiries       inquiries
	desyncs         atomic.Pointer[[]Desync] // the last few; the slice never changes
	meter           shard.Meter
	guarded         bool // the owner is inside own
	closing, closed bool
}

type hooks struct {
	tick        func(time.Duration)
	join        func(*Player)
	rejoin      func(*Player)
	leave       func(*Player, *Reason)
	drop        func(*Player)
	desync      func(*Player, Desync)
	spawnFailed func(*Player, core.Handle, string)
	control     func(*Player, wire.Control, wire.Note)
	input       func(from *Player, message []byte, in Input[struct{}]) (wellFormed bool)
}

// worker is a shard, as the owner sees it.
type worker struct {
	*shard.Shard
	number        int
	steppingSince atomic.Int64 // by perf.Now; zero while its goroutine sleeps
	wake          chan struct{}
	lastTurn      perf.Sample
	links         int
	used          bool
	overrunAt     shard.Link // the newest link, when all of its were last closed
}

// signal wakes a goroutine, unless it is already to wake.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// ErrClosed is returned by a node that was closed.
var ErrClosed = errors.New("the node is closed")

// New returns a node that is listening. Players wait in the handshake until its first tick.
func New(config Config) (*Node, error) {
	n, err := newNode(config, 1, time.Now, perf.Now)
	if err != nil {
		return nil, err
	}
	if config.SpentFile != "" {
		if n.router.spent, err = openSpentFile(config.SpentFile, n.router.gate, n.config.Logger); err != nil {
			return nil, fmt.Errorf("%w %s: %w", ErrSpentFile, config.SpentFile, err)
		}
	}
	n.running, n.halt = context.WithCancel(crash.Context)
	if n.udp, err = listen(n, config); err != nil {
		n.halt()
		return nil, errors.Join(err, n.router.spent.close())
	}
	return n, nil
}

func newNode(config Config, firstTick uint64, clock func() time.Time, now func() time.Duration) (*Node, error) {
	n := &Node{
		clock: clock, now: now, tally: new(perf.Tally), spread: config.Shards != 0 || len(config.ShardCPUs) > 0,
		pace:  pace{stride: 1, cores: runtime.GOMAXPROCS(0)},
		links: map[shard.Link]*link{}, byPlayer: map[*Player]*link{}, byName: xsync.NewMapOf[string, *Player](),
	}
	if err := config.complete(); err != nil {
		return nil, err
	}
	n.config, n.timeline.profile = config, perf.NewProfile()
	n.inquiries.open()
	n.board.tickRate.Store(int64(config.TickRate))
	n.catalog.MaxObjectBytes, n.catalog.MaxMessageBytes = config.MaxObjectBytes, config.MaxMessageBytes
	n.host = core.NewHost(core.HostConfig{
		FirstTick: firstTick, TickRate: config.TickRate, MaxObjects: config.MaxObjects, MaxObjectBytes: config.MaxObjectBytes,
		Hysteresis: config.Hysteresis, YUp: config.YUp, CheckWrites: config.CheckWrites, OnFault: config.OnFault,
	})
	var err error
	if n.keys, err = keysOf(config); err != nil {
		return nil, err
	}
	n.router, err = newRouter(n)
	return n, err
}

func (n *Node) newWorker(send func([]secure.Datagram) int) *worker {
	c := &n.config
	w := &worker{number: len(n.workers), wake: make(chan struct{}, 1), Shard: shard.New(shard.Config{
		Frames: n.host.Exchange().NewReader(), Tally: n.tally, Send: send, Unroute: n.router.routes.Delete,
		Meter: &n.meter, Marker: perf.NewMarker(strconv.Itoa(len(n.workers))),
		MaxConnections: c.MaxConnections, MaxBacklog: c.MaxBacklog, ByteRate: c.ByteRate, Timeout: c.Timeout,
	})}
	n.workers = append(n.workers, w)
	return w
}

// World returns the world that the node replicates.
func (n *Node) World() *core.World { return n.host.World }

// Addr returns the address that the node listens on.
func (n *Node) Addr() string { return n.addr }

// OnTick sets the game's step. It runs in each tick after joins, leaves and messages; dt is the
// length of a tick.
func (n *Node) OnTick(step func(dt time.Duration)) { n.hooks.tick = step }

// OnJoin sets what is done for a new player.
func (n *Node) OnJoin(join func(*Player)) { n.hooks.join = join }

// OnRejoin sets what is done when a new connection takes over or resumes a player who is in the match. The player
// keeps its objects, views and groups, but the new client has had none of its messages.
func (n *Node) OnRejoin(rejoin func(*Player)) { n.hooks.rejoin = rejoin }

// OnLeave sets what is done when a player's connection has ended. The player is in the world until it
// returns.
func (n *Node) OnLeave(leave func(*Player, *Reason)) { n.hooks.leave = leave }

// OnSpawnFailed sets what is done when a client reports that its factory could not make an object.
// The text is the client's own.
func (n *Node) OnSpawnFailed(failed func(p *Player, object core.Handle, text string)) {
	n.hooks.spawnFailed = failed
}

// freeze fixes the catalog, at the first tick.
func (n *Node) freeze() {
	if n.catalogJSON != nil {
		return
	}
	n.catalog.Classes = n.host.Freeze()
	n.catalogJSON = mustMarshal(&n.catalog)
	n.meter.ClassBits = make([]atomic.Uint64, len(n.catalog.Classes))
	n.pinOwner()
	n.inviteGuest()
}

func mustMarshal(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("node: %T is not fit for JSON: %v", v, err))
	}
	return data
}
