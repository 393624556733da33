// Package client is a player's side of a connection: it mirrors the objects that the node says the
// player sees, and sends and receives messages.
//
// A Client belongs to one goroutine. The mirror changes, and hooks and handlers run, only inside
// [Client.Update], [Client.Run] and [Client.Close]. What it shows of a root object and its subobjects
// is always what the node published at one tick, and that tick only rises.
//
// The node sends its schema, and Go types are bound to it by name: classes, fields and messages that
// only one side has are left out, so a client outlives patches of the game.
package client

import (
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/internal/wire"
)

// Reason is why a connection ended: a Cause, and a Text that may be empty. It is the error that a
// closed Client returns, and fit to print.
type Reason = wire.Reason

// Cause is the kind of a Reason.
type Cause = wire.Cause

// The causes in a Reason.
const (
	Left         = wire.Left         // by Close
	TimedOut     = wire.TimedOut     // one end fell silent
	Kicked       = wire.Kicked       // by the game
	Replaced     = wire.Replaced     // the same player joined again
	Shutdown     = wire.Shutdown     // the node stopped
	Refused      = wire.Refused      // the node did not admit the player
	Overloaded   = wire.Overloaded   // the client could not keep up
	Incompatible = wire.Incompatible // the two ends cannot understand each other
)

// Timeout is how long a client waits for a silent node, unless the node's own time-out is longer.
const Timeout = 10 * time.Second

// Client is one player's connection to a node.
type Client struct {
	link    link
	socket  *socket // nil for a Manual client
	now     time.Duration
	reason  *Reason // why it is closing or closed
	closed  bool
	closeBy time.Duration
	busy    bool // hooks may be running

	welcome wire.Welcome
	catalog *rep.Catalog // nil until the welcome
	space   *rep.Space   // a pointer, so that it is a rep.Resolver without an allocation
	mirror  mirror
	memory  rep.Allowance
	lent    int // bytes that only a Foreign client's events still point to

	classes    map[string]*typedClass
	handlers   map[string]*handler
	byNumber   []*handler
	sendTypes  map[reflect.Type]sendType
	unreliable [][]byte
	levels     map[string]bool
	stats      Stats
	sent       atomic.Uint64 // bytes; a socket's reader sends too

	clock     clock
	inputs    inputStream
	extension wire.Writer // scratch

	greeted  bool          // on this connection
	resumeBy time.Duration // while it is resuming
	onResume func()
	tap      func(now time.Duration, connection uint32, packet []byte)
}

// Stats is what a client has counted.
type Stats struct {
	Packets, Bytes uint64 // received, after decryption
	BytesSent      uint64 // in datagrams
	Late           uint64 // packets whose state was older than what the mirror had
	Updates        uint64 // times that a root object appeared or changed
	Cancelled      uint64 // messages whose object was not there
}

func newClient(join secure.Join, send func([]byte)) (*Client, error) {
	c := &Client{
		space: new(rep.NewSpace()), classes: map[string]*typedClass{}, handlers: map[string]*handler{},
		sendTypes: map[reflect.Type]sendType{}, levels: map[string]bool{},
	}
	c.mirror.init(c)
	c.limitMemory()
	c.link.send = func(datagram []byte) {
		c.sent.Add(uint64(len(datagram)))
		send(datagram)
	}
	return c, c.link.restart(0, join)
}

// Err returns why the connection ended, as a *Reason, or nil if it has not.
func (c *Client) Err() error {
	if c.reason == nil {
		return nil
	}
	return c.reason
}

// Player returns the name under which the node knows the player.
func (c *Client) Player() string { return c.welcome.Player }

// Tick returns the newest of the node's ticks that the client has heard of.
func (c *Client) Tick() uint64 {
	if !c.greeted {
		return c.welcome.Tick
	}
	return c.link.tick
}

// TickRate returns the node's ticks a second.
func (c *Client) TickRate() int { return c.welcome.TickRate }

// Stats returns the client's counts.
func (c *Client) Stats() Stats {
	c.stats.BytesSent = c.sent.Load()
	return c.stats
}

// closeTime is the most that Close waits for what is reliable.
const closeTime = 5 * time.Second

// leave begins to close the connection, once what is reliable has been delivered.
func (c *Client) leave() {
	if c.reason == nil {
		c.reason, c.closeBy = &Reason{Cause: Left}, c.now+closeTime
	}
}

// fail closes the connection at once, and tells the node why.
func (c *Client) fail(reason *Reason) {
	if c.closed {
		return
	}
	if c.reason == nil {
		c.reason = reason
	}
	c.closed = true
	c.link.sayGoodbye(c.reason)
}

func (c *Client) incompatible(format string, args ...any) error {
	c.fail(&Reason{Cause: Incompatible, Text: wire.Printable(fmt.Sprintf(format, args...))})
	return c.reason
}

// step does what is due at this time, after any datagrams were taken in.
func (c *Client) step(now time.Duration) {
	c.now = now
	switch l := &c.link; {
	case c.closed:
	case now-l.heardAt > c.patienceWithSilence():
		c.timeOut(&Reason{Cause: TimedOut, Text: l.silence(c.patienceWithSilence())})
	case c.reason != nil && (l.channels.Backlog() == 0 || now >= c.closeBy):
		c.flush()
		c.fail(c.reason)
	default:
		c.mirror.retryDeferred()
		c.drainChannels()
		c.keepTime()
		c.flush()
	}
}

func (c *Client) nodeTimeout() time.Duration {
	return time.Duration(c.welcome.TimeoutMillis) * time.Millisecond
}

// patienceWithSilence is at least the node's. For a client that can resume it is at most that, or the
// node would have stopped waiting before the client began to try.
func (c *Client) patienceWithSilence() time.Duration {
	switch {
	case !c.greeted:
		return Timeout
	case c.welcome.Resume != "":
		return min(Timeout, max(c.nodeTimeout(), time.Second))
	default:
		return max(Timeout, c.nodeTimeout())
	}
}

// keepTime moves the clock on. Inputs are made first, of what the player last saw.
func (c *Client) keepTime() {
	if !c.clock.on || !c.greeted {
		return
	}
	if c.clock.advance(c.now, c.link.tick); c.inputs.update != nil {
		c.inputs.update()
	}
	c.clock.advanceRender()
}

// writeTiming adds pings and inputs to a packet.
func (c *Client) writeTiming(p *wire.Packer) {
	if !c.greeted {
		return
	}
	if c.inputs.write(c, p); c.clock.wantsPing(c.now) {
		c.clock.pingedAt = c.now
		c.extension.Reset()
		wire.StampOf(c.now).Write(&c.extension)
		p.Extension(wire.PingExtension, &c.extension)
	}
}

func (c *Client) flush() {
	if !c.closed {
		c.link.flush(c.now, c.unreliable, c.writeTiming)
		c.unreliable = c.unreliable[:0]
	}
}
