//go:build e2e && linux

package soak

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/schema"
)

const pingInterval = 1000 // ms

// player is an honest client, on a goroutine of its own.
type player struct {
	name, join string
	room       int
	addr       netip.Addr
	line       atomic.Pointer[line]

	stop    context.CancelFunc
	ended   chan struct{} // closed with err set
	err     error
	resumes atomic.Int32
	pongs   atomic.Int32
	hurry   atomic.Bool  // the next ping is not to wait for its time
	stamp   atomic.Int64 // the newest in the mirror

	mu     sync.Mutex
	mirror map[uint64]thing // by id, as the hooks tell it
	fault  error

	// Its goroutine's.
	age            int64 // of the oldest state that this tick replaced
	pinged, ponged uint32
	pingedAt       int64
}

// dial joins, and plays until the connection ends or the player is stopped. Each tick that it hears of, it
// tells aged how old its mirror had grown.
func (p *player) dial(ctx context.Context, node netip.AddrPort, aged func(millis int64)) error {
	c, err := client.Dialer{Open: func(context.Context, string, string) (net.Conn, error) {
		l := newLine(p.addr, node)
		p.line.Store(l)
		return l, nil
	}}.Dial(ctx, p.join)
	if err != nil {
		return err
	}
	p.mirror, p.ended = map[uint64]thing{}, make(chan struct{})
	p.hook(c)
	ctx, p.stop = context.WithCancel(context.Background())
	go func() {
		defer close(p.ended)
		p.err = c.Run(ctx, func() {
			if p.age > 0 {
				aged(p.age)
			}
			if p.age = 0; p.pinged == p.ponged && (p.hurry.Swap(false) || millis()-p.pingedAt > pingInterval) {
				p.pinged, p.pingedAt = p.pinged+1, millis()
				_ = client.Send(c, ping{p.pinged}) // it fails only once Run is about to
			}
		})
	}()
	return nil
}

func (p *player) hook(c *client.Client) {
	must(client.Mirror(c, client.Hooks[thing]{
		Spawn: p.see,
		Change: func(h schema.Handle, t, old *thing, _ client.Fields) {
			p.age = max(p.age, millis()-old.Stamp, 1)
			if t.Stamp < old.Stamp {
				p.blame("%s went back in time", t.Name)
			}
			p.see(h, t)
		},
		Despawn: func(h schema.Handle, _ *thing, _ client.Departure) {
			p.mu.Lock()
			defer p.mu.Unlock()
			delete(p.mirror, h.ID())
		},
	}))
	check(client.Handle(c, func(_ schema.Handle, m pong) {
		if p.ponged++; m.N != p.ponged || m.N != p.pinged {
			p.blame("pong %d came for ping %d", m.N, p.pinged)
		}
		p.pongs.Add(1)
	}))
	c.OnResume(func() {
		p.ponged = p.pinged // what was on its way is lost
		p.resumes.Add(1)
	})
}

func (p *player) see(h schema.Handle, t *thing) {
	if int(t.Room) != p.room {
		p.blame("it was sent %s, of another room", t.Name)
	}
	p.stamp.Store(max(p.stamp.Load(), t.Stamp))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.mirror[h.ID()] = *t
}

func (p *player) blame(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = fmt.Errorf(format, args...)
}

// mirrors reports whether the player has exactly those of the node's things that are in its room.
func (p *player) mirrors(all map[uint64]thing) bool {
	want := maps.Clone(all)
	maps.DeleteFunc(want, func(_ uint64, t thing) bool { return int(t.Room) != p.room })
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(want) > 0 && maps.Equal(want, p.mirror)
}

func (p *player) gone() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// leave closes the client, and returns what went wrong in its life.
func (p *player) leave() error {
	p.stop()
	<-p.ended
	if err := errors.Join(p.err, p.fault); err != nil {
		return fmt.Errorf("%s: %w", p.name, err)
	}
	return nil
}
