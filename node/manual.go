package node

import (
	"cmp"
	"time"
)

// manual is a node with no socket, no goroutines and no clock, for simulators and benchmarks. Its
// driver delivers the datagrams, calls Step for each tick, and steps the shards. Times are since the
// node was made.
type manual struct {
	*Node
	send   func(shard int, batch []Datagram)
	start  time.Time
	time   time.Duration
	shards []*worker
}

// manualConfig is the settings of a Manual node. Addr is not used.
type manualConfig struct {
	Config
	// Send takes datagrams, which are valid during the call, from a shard or from the handshake (-1).
	Send      func(shard int, batch []Datagram)
	FirstTick uint64 // by default 1
	// FirstSegment is where reliable channels start to count, to test their wrap. Unless it is zero, only
	// a client.Manual that is told the same can join.
	FirstSegment uint16
}

// NewManual returns a node that does nothing by itself.
func NewManual(config ManualConfig) (*Manual, error) {
	m := &Manual{send: config.Send, start: time.Now()}
	var err error
	clock, now := func() time.Time { return m.start.Add(m.time) }, func() time.Duration { return m.time }
	if m.Node, err = newNode(config.Config, cmp.Or(config.FirstTick, 1), clock, now); err != nil {
		return nil, err
	}
	m.addr = "manual.invalid:1"
	m.addShard = func(to *Node) {
		number := len(m.shards)
		m.shards = append(m.shards, to.newWorker(func(batch []Datagram) int {
			m.send(number, batch)
			return 0
		}))
		m.shards[number].FirstSegment = config.FirstSegment
	}
	for range m.config.Shards {
		m.addShard(m.Node)
	}
	return m, nil
}

// SetTime tells the node the time of its next Step. Deliver does too.
func (m *manual) SetTime(now time.Duration) { m.time = now }

// Deliver hands the node a datagram. A shard reads it at its next step.
func (m *manual) Deliver(now time.Duration, d Datagram) {
	if m.time = now; m.router.toShard(d) != nil {
		return
	}
	if reply := m.router.toGate(m.clock(), d); len(reply) > 0 {
		m.send(-1, []Datagram{{Path: d.Path, Data: reply}})
	}
}

// Shards returns the number of shards. Spectators can add to it.
func (m *manual) Shards() int { return len(m.shards) }

// StepShard lets a shard read what was delivered, and replicate the newest tick if it has not yet.
// Each shard may be stepped by a goroutine of its own.
func (m *manual) StepShard(shard int, now time.Duration) { m.shards[shard].Step(now) }
