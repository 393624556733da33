package node

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/repnode/repnode/internal/crash"
	"github.com/repnode/repnode/netio"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/pool"
	"github.com/repnode/repnode/shard"
)

// udp is a node's socket and goroutines: the event loop, the handshaker and one for each shard.
type udp struct {
	socket  *netio.Socket
	gate    gateway
	stop    <-chan struct{}
	senders sync.WaitGroup
	served  chan struct{} // closed when the event loop has ended, with err
	err     error
	busy    time.Duration // the event loop's, when the owner last asked

	// tunnelling makes all tunnels one producer of each pipe that they feed. Nothing else takes it.
	tunnelling sync.Mutex
}

// gateway is what waits for the handshaker.
type gateway struct {
	datagrams *pool.Pipe[netio.Datagram] // from the event loop
	tunnelled *pool.Pipe[netio.Datagram] // from tunnels, under the lock
	waiting   atomic.Int32               // in both
	wake      chan struct{}
}

const (
	handshakeRoom = 4096
	// behindAt is how many waiting datagrams make the handshaker turn busy sources away.
	behindAt = handshakeRoom / 4
)

// enqueue passes a datagram to the handshaker by one of its pipes, and returns what wakes it.
func (g *gateway) enqueue(r *router, pipe *pool.Pipe[netio.Datagram], d netio.Datagram) chan struct{} {
	if r.enqueue(pipe, d) {
		g.waiting.Add(1)
	}
	return g.wake
}

func listen(n *Node, config Config) (*udp, error) {
	addr := cmp.Or(config.Addr, ":7777")
	if config.Keys == nil {
		addr = cmp.Or(config.Addr, "127.0.0.1:0")
	}
	socket, err := netio.Listen(addr)
	if err != nil {
		return nil, err
	}
	if config.Keys == nil && !socket.Addr().Addr().IsLoopback() {
		_ = socket.Close() // it was never used
		return nil, fmt.Errorf("a node without keys listens only on loopback, and %q is not: make keys with repnode keygen", addr)
	}
	u := &udp{socket: socket, stop: n.running.Done(), served: make(chan struct{})}
	n.addr, n.live = socket.Addr().String(), true
	n.addShard = func(to *Node) {
		out := u.newOutlet(n.router)
		w := to.newWorker(out.send)
		u.senders.Go(func() {
			defer out.close()
			crash.Attend(func() {
				if cpus := n.config.ShardCPUs; len(cpus) > 0 && to == n {
					defer n.pin("ShardCPUs", cpus[w.number%len(cpus)])()
				}
				u.runShard(w)
			}, w.abandon)
		})
	}
	for range n.config.Shards {
		n.addShard(n)
	}
	u.gate = gateway{datagrams: pool.NewPipe[netio.Datagram](handshakeRoom), tunnelled: pool.NewPipe[netio.Datagram](handshakeRoom), wake: make(chan struct{}, 1)}
	u.senders.Go(func() { crash.Guard(func() { u.runGate(n.router) }) })
	go u.serve(n.router)
	return u, nil
}

// dialable returns addr, with loopback in place of a wildcard.
func dialable(addr string) string {
	if at, err := netip.ParseAddrPort(addr); err == nil && at.Addr().IsUnspecified() {
		return fmt.Sprintf("127.0.0.1:%d", at.Port())
	}
	return addr
}

func (u *udp) serve(r *router) {
	defer close(u.served)
	perf.Label("socket", perf.Receive.String())
	var fed []chan struct{}
	u.err = u.socket.Serve(func(batch []netio.Datagram) {
		fed = fed[:0]
		for _, d := range batch {
			var wake chan struct{}
			if w := r.toShard(d); w != nil {
				wake = w.wake
			} else {
				wake = u.gate.enqueue(r, u.gate.datagrams, d)
			}
			if !slices.Contains(fed, wake) {
				fed = append(fed, wake)
			}
		}
		for _, wake := range fed {
			signal(wake)
		}
	})
}

func (u *udp) runGate(r *router) {
	perf.Label("gate", "handshake")
	out, reply := u.newOutlet(r), make([]netio.Datagram, 1)
	defer out.close()
	answer := func(from *pool.Pipe[netio.Datagram]) bool {
		d := from.Receive()
		if d == nil {
			return false
		}
		r.gate.SetBehind(u.gate.waiting.Add(-1) >= behindAt)
		if reply[0] = (netio.Datagram{Path: d.Path, Data: r.toGate(time.Now(), *d)}); len(reply[0].Data) > 0 {
			r.tally.Add(perf.SendFailed, out.send(reply))
		}
		from.Release(d)
		return true
	}
	for {
		select {
		case <-u.stop:
			return
		case <-u.gate.wake:
		}
		for range handshakeRoom { // by turns, so that a flood of one kind does not shut out the other
			if direct, tunnelled := answer(u.gate.datagrams), answer(u.gate.tunnelled); !direct && !tunnelled {
				break
			}
		}
	}
}

// runShard steps a shard whenever it is woken, until the node stops and the last client has been told.
func (u *udp) runShard(w *worker) {
	timer := time.NewTimer(shard.IdleInterval)
	defer timer.Stop()
	stop := u.stop
	for !crash.Begun() {
		now := perf.Now()
		w.steppingSince.Store(int64(now))
		w.Step(now)
		w.steppingSince.Store(0)
		switch {
		case !w.Idle():
			timer.Reset(shard.IdleInterval)
		case stop == nil:
			return
		default:
			timer.Stop()
		}
		select {
		case <-w.wake:
		case <-timer.C:
		case <-stop:
			stop = nil
		}
	}
}

// close waits for the goroutines of a node that has halted.
func (u *udp) close() error {
	u.senders.Wait()
	err := u.socket.Close()
	<-u.served
	return cmp.Or(u.err, err)
}

// failure returns why the event loop ended, if it has.
func (u *udp) failure() error {
	select {
	case <-u.served:
		return fmt.Errorf("reading the socket: %w", cmp.Or(u.err, ErrClosed))
	default:
		return nil
	}
}

// reading returns how long the event loop has worked since the last call.
func (u *udp) reading() time.Duration {
	was := u.busy
	u.busy = u.socket.Busy()
	return u.busy - was
}
