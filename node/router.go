package node

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/pool"
	"github.com/repnode/repnode/shard"
)

// router takes each datagram to its connection's shard, or else to the gate.
type router struct {
	routes     *xsync.MapOf[uint32, *worker] // by connection id; any goroutine
	gate       *secure.Gate                  // the handshake's goroutine
	spent      *spentFile                    // the same; nil without Config.SpentFile
	admissions *pool.Pipe[secure.Admission]  // from that to the owner
	secrets    *xsync.MapOf[string, Claims]  // to resume with; the owner writes, the handshake reads
	tally      *perf.Tally
	tunnels    *xsync.MapOf[uint64, *Tunnel] // by number; any goroutine
	lastTunnel atomic.Uint64
}

func newRouter(n *Node) (*router, error) {
	r := &router{
		routes: xsync.NewMapOf[uint32, *worker](), admissions: pool.NewPipe[secure.Admission](2 * MostConnections),
		secrets: xsync.NewMapOf[string, Claims](), tally: n.tally, tunnels: xsync.NewMapOf[uint64, *Tunnel](),
	}
	admit, most := n.config.Admit, n.config.MaxConnections
	var err error
	r.gate, err = secure.NewGate(secure.GateConfig{
		Key: n.keys.Node, TokenKeys: n.keys.TokenKeys, Match: n.config.Match,
		Resume: r.secrets.Load,
		OnSpend: func(token SpentTokens) {
			if r.spent != nil {
				r.spent.add(token)
			}
		},
		InUse: func(id uint32) bool { return r.route(id) != nil },
		Admit: func(claims Claims) error {
			spectator, _, err := spectating(claims)
			if err != nil {
				return err
			}
			if n.turnsAway(claims.Player) {
				return errDraining
			}
			// Refused here, a player keeps the token. The owner has the last word.
			if _, present := n.byName.Load(claims.Player); !present && !spectator && n.byName.Size() >= most {
				return errors.New(full(most))
			}
			if admit == nil {
				return nil
			}
			return n.askAdmit(admit, claims)
		},
	})
	if err == nil {
		r.gate.Inherit(n.config.SpentTokens)
	}
	return r, err
}

func full(most int) string { return fmt.Sprintf("the node has MaxConnections (%d) players", most) }

func (r *router) route(id uint32) *worker {
	w, _ := r.routes.Load(id)
	return w
}

// shardOf returns the shard that has a datagram's connection, or nil.
func (r *router) shardOf(datagram []byte) *worker {
	if id, ok := secure.ConnID(datagram); ok {
		return r.route(id)
	}
	return nil
}

// toShard queues a datagram for its shard and returns that shard, or nil if it has none.
func (r *router) toShard(d secure.Datagram) *worker {
	w := r.shardOf(d.Data)
	if w != nil {
		r.enqueue(w.Datagrams, d)
	}
	return w
}

func (r *router) enqueue(pipe *pool.Pipe[secure.Datagram], d secure.Datagram) (queued bool) {
	if queued = copyInto(pipe, d); !queued {
		r.tally.Add(perf.QueueFull, 1)
	}
	return queued
}

// copyInto sends a copy of a datagram, and reports whether there was room.
func copyInto(pipe *pool.Pipe[secure.Datagram], d secure.Datagram) bool {
	copied := pipe.Take(0)
	if copied != nil {
		copied.Path, copied.Data = d.Path, append(copied.Data[:0], d.Data...)
		pipe.Send(copied)
	}
	return copied != nil
}

// toGate takes a handshake one step on, and returns the reply if there is one.
func (r *router) toGate(now time.Time, d secure.Datagram) []byte {
	reply, admitted, err := r.gate.Handle(now, d)
	if err != nil {
		r.tally.Add(shard.DropReason(err), 1)
	}
	if admitted == nil {
		return reply
	}
	if a := r.admissions.Take(0); a != nil {
		*a = *admitted
		r.admissions.Send(a)
	} else {
		r.tally.Add(perf.QueueFull, 1)
	}
	return reply
}
