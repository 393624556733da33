package node

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/repnode/repnode/netio"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/pool"
	"github.com/repnode/repnode/shard"
)

// udp is a node's socket and goroutines: the event loop, the handshaker and one for each shard.
type udp struct {
	socket  *netio.Socket
	stop    chan struct{}
	senders sync.WaitGroup
	served  chan struct{} // closed when the event loop has ended, with err
	err     error
	busy    time.Duration // the event loop's, when the owner last asked
}

const handshakeRoom = 4096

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
	u := &udp{socket: socket, stop: make(chan struct{}), served: make(chan struct{})}
	n.addr, n.live = socket.Addr().String(), true
	n.addShard = func(to *Node) {
		w := to.newWorker(socket.NewSender().Send)
		u.senders.Go(func() { u.runShard(w) })
	}
	for range n.config.Shards {
		n.addShard(n)
	}
	handshakes, wake := pool.NewPipe[netio.Datagram](handshakeRoom), make(chan struct{}, 1)
	u.senders.Go(func() { u.runGate(n.router, handshakes, wake) })
	go u.serve(n.router, handshakes, wake)
	return u, nil
}

// dialable returns addr, with loopback in place of a wildcard.
func dialable(addr string) string {
	if at, err := netip.ParseAddrPort(addr); err == nil && at.Addr().IsUnspecified() {
		return fmt.Sprintf("127.0.0.1:%d", at.Port())
	}
	return addr
}

func (u *udp) serve(r *router, handshakes *pool.Pipe[netio.Datagram], wakeGate chan struct{}) {
	defer close(u.served)
	var fed []chan struct{}
	u.err = u.socket.Serve(func(batch []netio.Datagram) {
		fed = fed[:0]
		for _, d := range batch {
			wake := wakeGate
			if w := r.toShard(d); w != nil {
				wake = w.wake
			} else {
				r.enqueue(handshakes, d)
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

func (u *udp) runGate(r *router, handshakes *pool.Pipe[netio.Datagram], wake chan struct{}) {
	sender, reply := u.socket.NewSender(), make([]netio.Datagram, 1)
	for {
		select {
		case <-u.stop:
			return
		case <-wake:
		}
		for range handshakeRoom {
			d := handshakes.Receive()
			if d == nil {
				break
			}
			if reply[0] = (netio.Datagram{Path: d.Path, Data: r.toGate(time.Now(), *d)}); len(reply[0].Data) > 0 {
				r.tally.Add(perf.SendFailed, sender.Send(reply))
			}
			handshakes.Release(d)
		}
	}
}

// runShard steps a shard whenever it is woken, until the node stops and the last client has been told.
func (u *udp) runShard(w *worker) {
	timer := time.NewTimer(shard.IdleInterval)
	defer timer.Stop()
	stop := u.stop
	for {
		w.Step(perf.Now())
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

func (u *udp) close() error {
	close(u.stop)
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
