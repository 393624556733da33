// Package nodetest runs a real node and real clients in memory, on virtual time, over links that can
// be as bad as a test likes. It needs no sockets and never sleeps, and a seed fixes all that happens.
//
// Everything runs on the caller's goroutine, inside [Match.Step].
package nodetest

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/node"
)

// Config is a node's settings, and the match's.
type Config struct {
	node.Config
	Seed      uint64
	FirstTick uint64 // by default 1
	// FirstSegment is where reliable channels start to count, at both ends. They wrap at 65,536.
	FirstSegment uint16
	// Frames is how many times in a tick each client is updated, evenly spaced; by default once.
	Frames int
}

// Match is a node and its clients.
type Match struct {
	*node.Node
	// Stalled, if set, says whether a shard is to miss its next step, as if its core were busy.
	Stalled func(shard int) bool
	// Sniff, if set, is shown each datagram that either end sends, whether or not it arrives.
	Sniff func(datagram []byte)

	manual   *node.Manual
	seed     uint64
	segment  uint16
	frames   int
	arrivals []arrival
	now      time.Duration
	nodeNow  time.Duration // which lags that while the node reads what arrived between ticks
	clients  []*Client
	byAddr   map[netip.AddrPort]*Client
	ports    uint64
	err      error
}

// Client is a client of a Match.
type Client struct {
	*client.Client
	// A test may change these at any time.
	Link       Link
	Deaf, Mute bool // all is lost on the way to it; on the way from it
	// Pace, if not zero, is how fast its own clock runs: 2 is a speed hack.
	Pace float64
	// OnFrame, if set, runs after each of its updates, as a game's drawing would.
	OnFrame func()
	// Offered is the bytes of all datagrams that the node has sent it, whether or not they arrived.
	Offered int

	manual   *client.Manual
	addr     netip.AddrPort
	up, down *Wire
	own      time.Duration // by its own clock
	ended    bool
	now      time.Duration
}

// New returns a match with no clients. It has one shard unless the config says otherwise.
func New(config Config) (*Match, error) {
	m := &Match{seed: config.Seed, segment: config.FirstSegment, frames: max(config.Frames, 1), byAddr: map[netip.AddrPort]*Client{}}
	config.Shards = max(config.Shards, 1)
	var err error
	m.manual, err = node.NewManual(node.ManualConfig{Config: config.Config, FirstTick: config.FirstTick, FirstSegment: m.segment, Send: m.send})
	if err != nil {
		return nil, err
	}
	m.Node = m.manual.Node
	return m, nil
}

func (m *Match) send(_ int, batch []node.Datagram) {
	for _, d := range batch {
		m.sniff(d.Data)
		if c := m.byAddr[d.Path.Remote]; c != nil {
			if c.Offered += len(d.Data); !c.Deaf {
				c.down.Send(c.Link, m.nodeNow, d.Data)
			}
		}
	}
}

func (m *Match) sniff(datagram []byte) {
	if m.Sniff != nil {
		m.Sniff(datagram)
	}
}

// Connect adds a client for a player. It joins over the next few steps.
func (m *Match) Connect(player string, link Link) (*Client, error) {
	join, err := m.Invite(player, nil)
	if err != nil {
		return nil, err
	}
	return m.ConnectWith(join, link)
}

// ConnectWith is Connect with a join string of the test's own.
func (m *Match) ConnectWith(join string, link Link) (*Client, error) {
	c := &Client{Link: link, now: m.now}
	var err error
	if c.manual, err = client.NewManual(join, func(datagram []byte) { m.sniff(datagram); c.send(datagram) }); err != nil {
		return nil, err
	}
	c.manual.SetFirstSegment(m.segment)
	m.Move(c)
	c.Client, c.up, c.down = c.manual.Client, NewWire(m.seed, 2*m.ports), NewWire(m.seed, 2*m.ports+1)
	m.clients = append(m.clients, c)
	return c, nil
}

func (c *Client) send(datagram []byte) {
	if !c.Mute {
		c.up.Send(c.Link, c.now, datagram)
	}
}

// Move gives a client a new address, as a phone that leaves its Wi-Fi gets.
func (m *Match) Move(c *Client) {
	delete(m.byAddr, c.addr)
	m.ports++
	c.addr = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, byte(m.ports >> 16), byte(m.ports >> 8), byte(m.ports)}), 1)
	m.byAddr[c.addr] = c
}

// Joined reports whether the node has admitted the client.
func (c *Client) Joined() bool { return c.manual.Joined() }

// SetTap has a function see each packet that reaches the client, as docs/protocol.md describes it, so that
// it can be played to another decoder. The time is by the client's own clock, the packet is valid during the
// call, and the connection's id changes when the client resumes.
func (c *Client) SetTap(tap func(now time.Duration, connection uint32, packet []byte)) {
	c.manual.SetTap(tap)
}

// Err returns the first error of the node's Step, which only a replay can have.
func (m *Match) Err() error { return m.err }

// Now returns the virtual time since the match was made.
func (m *Match) Now() time.Duration { return m.now }

// Step runs one tick. The node takes each datagram at the time that it arrives, then ticks and sends;
// and before the next tick each client is updated.
func (m *Match) Step() {
	m.toNode()
	m.manual.SetTime(m.now)
	m.err = cmp.Or(m.err, m.manual.Step())
	m.stepShards()
	m.toClients()
}

// Overload has the node send only one tick in so many, as it would by itself on a machine that is too slow. One
// is every tick.
func (m *Match) Overload(stride int) { m.manual.Overload(stride) }

// Stall lets the time of one tick pass without the game running it.
func (m *Match) Stall() {
	m.toNode()
	m.stepShards()
	m.toClients()
}

type arrival struct {
	at time.Duration
	node.Datagram
}

func (m *Match) toNode() {
	m.arrivals = m.arrivals[:0]
	for _, c := range m.clients {
		// Nothing is sent on these wires meanwhile, so their bytes stay as they are.
		c.up.Deliver(m.now, func(at time.Duration, datagram []byte) {
			m.arrivals = append(m.arrivals, arrival{at, node.Datagram{Path: node.Path{Remote: c.addr}, Data: datagram}})
		})
	}
	slices.SortStableFunc(m.arrivals, func(a, b arrival) int { return cmp.Compare(a.at, b.at) })
	for i, a := range m.arrivals {
		m.nodeNow = max(m.nodeNow, a.at)
		if m.manual.Deliver(m.nodeNow, a.Datagram); i+1 == len(m.arrivals) || m.arrivals[i+1].at > a.at {
			m.stepShards()
		}
	}
	m.nodeNow = m.now
}

func (m *Match) stepShards() {
	for shard := range m.manual.Shards() {
		if m.Stalled == nil || !m.Stalled(shard) {
			m.manual.StepShard(shard, m.nodeNow)
		}
	}
}

func (m *Match) toClients() {
	tick := time.Second / time.Duration(m.TickRate())
	start := m.now
	for frame := range time.Duration(m.frames) {
		m.now = start + tick*(2*frame+1)/time.Duration(2*m.frames)
		for _, c := range m.clients {
			c.update(m.now)
		}
	}
	m.clients = slices.DeleteFunc(m.clients, func(c *Client) bool {
		ended := c.ended && len(c.up.flying) == 0
		if ended {
			delete(m.byAddr, c.addr)
		}
		return ended
	})
	m.now = start + tick
}

// advance moves the client on to a time, and returns that by its own clock.
func (c *Client) advance(now time.Duration) time.Duration {
	c.now, c.own = now, c.own+time.Duration(float64(now-c.now)*cmp.Or(c.Pace, 1))
	return c.own
}

func (c *Client) update(now time.Duration) {
	c.down.Deliver(now, func(at time.Duration, datagram []byte) {
		c.manual.Deliver(c.advance(max(c.now, at)), datagram)
	})
	if c.ended = c.manual.Step(c.advance(now)) != nil; c.OnFrame != nil && !c.ended {
		c.OnFrame()
	}
}

// Run steps the match for a span of virtual time.
func (m *Match) Run(span time.Duration) {
	m.Until(span, func() bool { return false })
}

// Until steps the match until done returns true, and reports whether it did within the limit.
func (m *Match) Until(limit time.Duration, done func() bool) bool {
	for end := m.now + limit; !done(); m.Step() {
		if m.now >= end {
			return false
		}
	}
	return true
}
