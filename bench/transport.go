package bench

import (
	"cmp"
	"log/slog"
	"net/netip"
	"sync"
	"time"

	"github.com/repnode/repnode/bench/internal/bots"
	"github.com/repnode/repnode/bench/scene"
	"github.com/repnode/repnode/node"
)

// transport is how a node's ticks are run and its datagrams reach the bots.
type transport interface {
	// tick runs one tick with step, and returns when the next is due. It allocates nothing.
	tick(step func() error) error
	// catchUp returns when a tick is due, after a pause that was not the node's.
	catchUp() error
	// missed returns how many ticks have been left out so far.
	missed() int
	close() error
}

func nodeConfig(p plan) node.Config {
	return node.Config{
		TickRate: scene.TickRate, Shards: p.shards, ByteRate: node.MostByteRate,
		MaxObjects: node.MostObjects, MaxConnections: p.Players(),
		Logger: slog.New(slog.DiscardHandler),
	}
}

// memory runs ticks back to back on virtual time, in turn with the bots.
type memory struct {
	node    *node.Manual
	bots    *bots.Remote
	now     time.Duration
	inbound bots.Batch
	sent    []bots.Batch // by the handshake, and then by each shard

	wakes    []chan struct{} // of the shards' goroutines; none if there is one shard
	stepping sync.WaitGroup
}

func newMemory(p plan, config node.Config, crowd *bots.Remote) (*memory, error) {
	m := &memory{bots: crowd, sent: make([]bots.Batch, 1+p.shards)}
	var err error
	if m.node, err = node.NewManual(node.ManualConfig{Config: config, Send: m.send}); err != nil {
		return nil, err
	}
	for shard := range p.shards {
		const roomPerPlayer = 8 << 10 // so that the batch does not grow while allocations are counted
		m.sent[1+shard] = make(bots.Batch, 0, (p.Players()/p.shards+1)*roomPerPlayer)
		if p.shards > 1 {
			m.wakes = append(m.wakes, make(chan struct{}, 1))
			go m.runShard(shard, m.wakes[shard])
		}
	}
	return m, nil
}

// A bot's number is in its made-up address, and each has its own so that handshakes are not rationed.
func pathOf(bot int) node.Path {
	return node.Path{Remote: netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 1, byte(bot >> 8), byte(bot)}), uint16(1+bot))}
}

func botAt(path node.Path) int { return int(path.Remote.Port()) - 1 }

func (m *memory) send(shard int, datagrams []node.Datagram) {
	batch := m.sent[1+shard]
	for _, d := range datagrams {
		batch = batch.Add(botAt(d.Path), d.Data)
	}
	m.sent[1+shard] = batch
}

func (m *memory) tick(step func() error) (err error) {
	for bot, datagram := range m.inbound.All() {
		m.node.Deliver(m.now, node.Datagram{Path: pathOf(bot), Data: datagram})
	}
	m.stepShards()
	if err := step(); err != nil {
		return err
	}
	m.stepShards()
	if err := m.bots.Tick(m.now, m.sent...); err != nil {
		return err
	}
	for i := range m.sent {
		m.sent[i] = m.sent[i][:0]
	}
	m.now += scene.TickLength
	m.inbound, err = m.bots.Answers()
	return err
}

func (m *memory) stepShards() {
	if m.wakes == nil {
		m.node.StepShard(0, m.now)
		return
	}
	m.stepping.Add(len(m.wakes))
	for _, wake := range m.wakes {
		wake <- struct{}{}
	}
	m.stepping.Wait()
}

func (m *memory) runShard(shard int, wake <-chan struct{}) {
	for range wake {
		m.node.StepShard(shard, m.now)
		m.stepping.Done()
	}
}

func (m *memory) catchUp() error { return nil }
func (m *memory) missed() int    { return 0 }

func (m *memory) close() error {
	for _, wake := range m.wakes {
		close(wake)
	}
	return nil
}

// loopback runs ticks in real time, on a socket, and never waits for the bots.
type loopback struct {
	node    *node.Node
	bots    *bots.Remote
	epoch   time.Time
	due     time.Duration // the next tick
	skipped int
}

func newLoopback(config node.Config, crowd *bots.Remote) (*loopback, error) {
	n, err := node.New(config)
	if err != nil {
		return nil, err
	}
	_, err = n.Wait() // the first is due at once
	return &loopback{node: n, bots: crowd, epoch: time.Now()}, err
}

// tick is the loop of Node.Run, with the bots told in between.
func (l *loopback) tick(step func() error) error {
	if err := step(); err != nil {
		return err
	}
	return cmp.Or(l.bots.Tick(l.due), l.wait())
}

func (l *loopback) wait() error {
	missed, err := l.node.Wait()
	l.due, l.skipped = l.due+time.Duration(1+missed)*scene.TickLength, l.skipped+missed
	return err
}

// catchUp waits twice, since the first may return at once for a tick that is already late.
func (l *loopback) catchUp() error { return cmp.Or(l.wait(), l.wait()) }

func (l *loopback) missed() int { return l.skipped }

func (l *loopback) close() error { return l.node.Close() }
