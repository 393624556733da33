package node

import (
	"errors"
	"net/netip"

	"github.com/repnode/repnode/internal/crash"
	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/netio"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/pool"
)

// Tunnel carries one client's datagrams inside a connection of another protocol. To the node it is an
// address like any other: handshake, encryption and limits are those of UDP. Package web is built on
// it. Any goroutine may open and use one.
type Tunnel struct {
	udp    *udp
	router *router
	path   Path
	send   func(datagram []byte) (dropped int)
}

// OpenTunnel returns a tunnel to a client, whose real address is what handshakes are rationed by.
//
// The node calls send, maybe from several goroutines at once, with a datagram that is valid during the
// call. It must not block, and returns how many datagrams it has dropped instead.
func (n *Node) OpenTunnel(client netip.AddrPort, send func(datagram []byte) (dropped int)) (*Tunnel, error) {
	switch {
	case n.udp == nil:
		return nil, errors.New("a manual node has no tunnels: its driver delivers all datagrams")
	case !client.IsValid():
		return nil, errors.New("a tunnel needs its client's address")
	}
	remote := netip.AddrPortFrom(client.Addr().Unmap(), client.Port())
	t := &Tunnel{n.udp, n.router, Path{Remote: remote, Tunnel: n.router.lastTunnel.Add(1)}, send}
	n.router.tunnels.Store(t.path.Tunnel, t)
	return t, nil
}

// Deliver hands the node a copy of a datagram from the client.
func (t *Tunnel) Deliver(datagram []byte) {
	if len(datagram) > secure.MaxDatagram {
		t.router.tally.Add(perf.Malformed, 1)
		return
	}
	d, w := Datagram{Path: t.path, Data: datagram}, t.router.shardOf(datagram)
	t.udp.tunnelling.Lock()
	defer t.udp.tunnelling.Unlock()
	if w == nil {
		signal(t.udp.gate.enqueue(t.router, t.udp.gate.tunnelled, d))
		return
	}
	t.router.enqueue(w.Tunnelled, d)
	signal(w.wake)
}

// Close makes the node forget the tunnel, though a call to send may be under way. The client's session
// lasts until it times out, and can go on by another path.
func (t *Tunnel) Close() { t.router.tunnels.Delete(t.path.Tunnel) }

const outletRoom = 8192

// outlet is how a shard or the handshaker sends, and belongs to its goroutine. What is for tunnels goes
// through a pipe to a relay goroutine, so that the sender meets none of their locks, and wakes one
// goroutine rather than one for each client.
type outlet struct {
	socket  *netio.Sender
	relayed *pool.Pipe[Datagram]
	wake    chan struct{}
}

func (u *udp) newOutlet(r *router) *outlet {
	o := &outlet{u.socket.NewSender(), pool.NewPipe[Datagram](outletRoom), make(chan struct{}, 1)}
	u.senders.Go(func() { crash.Guard(func() { o.relay(r) }) })
	return o
}

// send overwrites the batch, though not its bytes.
func (o *outlet) send(batch []Datagram) (failed int) {
	direct := 0
	for i := range batch {
		d := &batch[i]
		if d.Path.Tunnel == 0 {
			if direct < i {
				batch[direct] = *d
			}
			direct++
		} else if !copyInto(o.relayed, *d) {
			failed++
		}
	}
	if direct < len(batch) {
		signal(o.wake)
	}
	return failed + o.socket.Send(batch[:direct])
}

func (o *outlet) relay(r *router) {
	for range o.wake {
		for d := o.relayed.Receive(); d != nil; d = o.relayed.Receive() {
			dropped := 1
			if t, open := r.tunnels.Load(d.Path.Tunnel); open {
				dropped = t.send(d.Data)
			}
			r.tally.Add(perf.SendFailed, dropped)
			o.relayed.Release(d)
		}
	}
}

// close ends the relay, once it has passed on all that was sent.
func (o *outlet) close() { close(o.wake) }
