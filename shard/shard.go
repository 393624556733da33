// Package shard does the work of each connection: scope, priority, packets, acks and rate.
//
// A [Shard] owns some of a node's connections and belongs to one goroutine. It reads frames, and
// meets other goroutines only at its pipes. It has no socket and no clock of its own: [Shard.Step]
// is handed the time. A tick reads in this order:
//
//	news.go     what happened to objects, taken to the connections that hold them
//	gather.go   which objects each connection must look at again
//	scope.go    whether it is to have one
//	choose.go   which changes are due, and in what form
//	priority.go which go first, if not all fit
//	write.go    the packets
//	flight.go   what their acks, or their loss, mean
//
// question.go and the files that it names look at all this without changing it, and audit.go checks it.
//
// A game has no need of this package.
package shard

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/grid"
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/pool"
)

// Config is what a shard is made with. node.Config documents the limits.
type Config struct {
	Frames *frame.Reader
	Tally  *perf.Tally
	Meter  *Meter
	Marker perf.Marker
	// Send hands datagrams to the network, and returns how many it could not.
	Send func(batch []secure.Datagram) (failed int)
	// Unroute is told of each connection id that the shard is done with.
	Unroute func(id uint32)

	MaxConnections int
	MaxBacklog     int
	ByteRate       int
	Timeout        time.Duration
}

// Shard is a set of connections.
type Shard struct {
	Datagrams *pool.Pipe[secure.Datagram] // from the event loop
	Tunnelled *pool.Pipe[secure.Datagram] // from other transports, which take turns
	Orders    *pool.Pipe[Order]           // from the world's owner
	Events    *pool.Pipe[Event]           // to it
	Due       atomic.Uint64               // the newest tick that it is to send; the owner writes it

	FirstSegment uint16 // as in wire.NewChannels

	config  Config
	catalog *rep.Catalog
	conns   []*conn
	byID    map[uint32]*conn
	byLink  map[Link]*conn
	stock   []*word             // that no connection has
	holders pool.Chunked[*slot] // by object index: the first of the slots that hold it

	now       time.Duration
	frame     *frame.Frame // pinned, during a step
	seen      uint64       // the tick of the frame before it; zero while asleep
	wroteAt   time.Duration
	turn      uint32 // counts the times that it has written to all
	waiting   *Order // for a frame that is not published yet
	urgent    bool   // something is to be sent before the next tick
	anyDone   bool
	agesAsked [len(wire.Ages)]uint32 // in which of the last ticks; the newest is bit 0
	stopwatch perf.Stopwatch
	classBits []int // sent since the meter was last posted to
	posts     uint

	questions         []*Question
	postbag, spareBag postbag

	// Scratch, shared by all connections.
	everyone []uint32 // objects that each must look at
	orphans  []uint32 // dependents that are to be flushed
	flipped  bool     // some object came into a scope or left it
	finds    grid.Finds
	finders  []finder
	batch    []uint32 // their finds
	batchFor []*conn  // of each

	asks     asm.Asks
	touched  []*word
	ending   []ending
	custom   customScratch
	plan     []*word
	claims   []claim
	perClass []int
	chosen   []*word

	bundle, visited []*slot
	recordBits      [maxBundle]int // of a bundle
	shared          sharedRecords
	encoder         wire.Encoder
	decoder         wire.Decoder
	rows            map[*rep.Layout]rep.Rows
	packer          wire.Packer
	senders         []*conn // of each packet
	arrivals        []arrival
	sealed          []byte
	outgoing        []secure.Datagram
}

// IdleInterval is how often a shard that has connections must be stepped while no frames come.
const IdleInterval = 50 * time.Millisecond

// New returns a shard with no connections.
func New(config Config) *Shard {
	const room = 1024 // so that scratch space does not allocate each time that a tick sets a record
	s := &Shard{
		finds: grid.NewFinds(), batch: make([]uint32, 0, room), batchFor: make([]*conn, 0, room), finders: make([]finder, 0, room),
		touched: make([]*word, 0, room), plan: make([]*word, 0, room), visited: make([]*slot, 0, room), arrivals: make([]arrival, 0, room),
		Datagrams: pool.NewPipe[secure.Datagram](datagramRoom),
		Tunnelled: pool.NewPipe[secure.Datagram](datagramRoom),
		Orders:    pool.NewPipe[Order](OrderRoom + 2*config.MaxConnections),
		Events:    pool.NewPipe[Event]((messagesPerTick+runsPerTick)*config.MaxConnections + 2*eventReserve),
		config:    config,
		byID:      map[uint32]*conn{},
		byLink:    map[Link]*conn{},
		rows:      map[*rep.Layout]rep.Rows{},
	}
	s.shared.bytes, s.packer.Pad = make([]byte, 0, 16*room), true
	for _, bag := range []*postbag{&s.postbag, &s.spareBag} {
		*bag = postbag{make([]letter, 0, room), make([]byte, 0, 16*room)}
	}
	s.Datagrams.Stock(room/4, func(d *secure.Datagram) { d.Data = make([]byte, 0, 128) })
	s.Events.Stock(room/16, func(*Event) {})
	return s
}

// Idle reports whether the shard needs no step until it is sent an order.
func (s *Shard) Idle() bool { return len(s.conns) == 0 && s.waiting == nil }

// Step does all that is due: it reads what has arrived and, if there is a new frame, runs a tick.
func (s *Shard) Step(now time.Duration) {
	s.now = now
	s.stopwatch.Start()
	defer s.config.Marker.Leave()
	s.receive(s.Datagrams)
	s.receive(s.Tunnelled)
	if s.waiting == nil {
		s.waiting = s.Orders.Receive()
	}
	if !s.Idle() {
		s.config.Frames.Wake()
		if s.frame = s.config.Frames.Pin(); s.frame != nil && !s.rests() {
			s.run()
		}
		s.config.Frames.Unpin()
		s.frame = nil
	}
	if s.Idle() {
		s.config.Frames.Sleep()
		s.seen, s.stopwatch.Sample = 0, perf.Sample{}
	}
}

func (s *Shard) run() {
	f := s.frame
	if s.seen == 0 {
		s.seen = f.Tick - 1
	}
	ticks := f.Tick > s.seen
	if ticks {
		s.gather()
	}
	s.config.Marker.Phase(perf.Write)
	s.obey()
	if ticks {
		s.flushEndings()
	}
	if ticks || s.urgent || s.now-s.wroteAt >= 2*IdleInterval {
		s.writeAll(ticks)
	}
	if s.anyDone {
		s.conns, s.anyDone = slices.DeleteFunc(s.conns, (*conn).remove), false
	}
	if ticks {
		s.config.Frames.Done(f.Tick, s.wantedAges())
		s.report()
		s.post()
		s.seen = f.Tick
	}
	if len(s.questions) > 0 {
		s.answer(ticks)
	}
}

func (s *Shard) gather() {
	s.config.Marker.Phase(perf.Gather)
	if s.frame.Forgotten > s.seen {
		for _, c := range s.conns {
			c.abort(&wire.Reason{Cause: wire.Overloaded, Text: "its shard fell too far behind the game"})
		}
	}
	s.prefetchNews()
	s.readNews()
	s.gatherFor(s.conns)
	s.stopwatch.Lap(perf.Gather)
}

// batchBytes is how much is written before it is sealed and sent, so that it stays in cache and the
// first players do not wait for the last.
const batchBytes = 32 << 10

func (s *Shard) writeAll(ticks bool) {
	idle := s.now-s.wroteAt >= 2*IdleInterval
	for i, c := range s.conns {
		if ticks {
			prefetchWrites(s.conns[i:])
		}
		if ticks || idle || c.urgent {
			c.write(ticks)
		}
		if s.packer.Len() > 8*batchBytes {
			s.send()
		}
	}
	if ticks || idle {
		s.emptyPostbag()
	}
	s.send()
	if s.urgent = false; ticks || idle {
		s.wroteAt, s.turn = s.now, s.turn+1
	}
}

func (s *Shard) send() {
	s.stopwatch.Lap(perf.Write)
	s.config.Marker.Phase(perf.Seal)
	count, plain := s.packer.Count(), s.packer.Len()/8
	s.sealed = slices.Grow(s.sealed[:0], plain+count*secure.Overhead)
	for i, c := range s.senders {
		prefetchSeals(s.senders[i:])
		start := len(s.sealed)
		s.sealed = c.session.Seal(s.sealed, s.packer.Packet(i))
		s.outgoing = append(s.outgoing, secure.Datagram{Path: c.session.Path(), Data: s.sealed[start:]})
	}
	s.stopwatch.Lap(perf.Seal)
	s.config.Marker.Phase(perf.Send)
	s.transmit()
	s.config.Tally.Add(perf.PacketsOut, count)
	s.config.Tally.Add(perf.BytesOut, plain)
	if len(s.questions) > 0 {
		s.weigh()
	}
	s.packer.Reset()
	s.senders = s.senders[:0]
	s.stopwatch.Lap(perf.Send)
	s.config.Marker.Phase(perf.Write)
}

func (s *Shard) transmit() {
	if len(s.outgoing) > 0 {
		s.config.Tally.Add(perf.SendFailed, s.config.Send(s.outgoing))
		s.outgoing = s.outgoing[:0]
	}
}

// report tells the owner how the tick went.
func (s *Shard) report() {
	if e := s.Events.Take(eventReserve); e != nil {
		*e = Event{Kind: Ticked, Tick: s.frame.Tick, Sample: s.stopwatch.Sample, Data: e.Data}
		e.Sample[perf.Wall] = s.stopwatch.Last()
		s.Events.Send(e)
	}
	s.stopwatch.Sample = perf.Sample{}
}
