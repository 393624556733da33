package bots

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/repnode/repnode/bench/scene"
	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

// bot is a real client behind a simulated link.
type bot struct {
	crowd  *crowd
	player int
	client *client.Manual
	born   time.Duration // its first frame, which sends its first datagram

	roundTrip time.Duration
	up, down  *nodetest.Wire
	socket    *socket // nil if datagrams go by the pipe

	classes []func(into map[uint64]scene.Look) // each lists its instances
	roots   int
	hits    uint32
}

func newBot(c *crowd, player int, invite Invite) (*bot, error) {
	seed, stream := c.setup.Spec.Seed, 2*uint64(player)+1 // the scene has stream 0
	b := &bot{
		crowd: c, player: player, roundTrip: invite.RoundTrip,
		up: nodetest.NewWire(seed, stream), down: nodetest.NewWire(seed, stream+1),
	}
	var err error
	if b.client, err = client.NewManual(invite.Join, b.send); err != nil {
		return nil, err
	}
	err = errors.Join(
		mirror[scene.Actor](b), mirror[scene.Loot](b), mirror[scene.Soldier](b), mirror[scene.Weapon](b),
		mirror[scene.Vehicle](b), mirror[scene.Projectile](b), mirror[scene.Beacon](b), mirror[scene.Scoreboard](b),
		client.Handle(b.client.Client, b.onShot), client.Handle(b.client.Client, b.onHit),
	)
	if err == nil && c.setup.Addr != "" {
		b.socket, err = dial(c.setup.Addr)
	}
	return b, err
}

// mirror has the bot keep a class, and check each state of it that arrives.
func mirror[T any, S interface {
	*T
	scene.State
}](b *bot) error {
	roots := 1
	if S(new(T)).Look().Class == scene.ClassWeapon {
		roots = 0
	}
	class, err := client.Mirror(b.client.Client, client.Hooks[T]{
		Spawn: func(h schema.Handle, value *T) {
			b.roots += roots
			b.check(h, S(value).Look())
			if j := b.crowd.joiner; j != nil && j.bot == b {
				j.got(S(value).Look().Pos)
			}
		},
		Change:  func(h schema.Handle, value, _ *T, _ client.Fields) { b.check(h, S(value).Look()) },
		Despawn: func(schema.Handle, *T, client.Departure) { b.roots -= roots },
	})
	b.classes = append(b.classes, func(into map[uint64]scene.Look) {
		for h, value := range class.All() {
			into[h.ID()] = S(value).Look()
		}
	})
	return err
}

func (b *bot) check(h schema.Handle, got scene.Look) {
	c := b.crowd
	info, _ := b.client.Info(h)
	then, err := c.model.at(info.Tick)
	if err == nil {
		err = c.model.compare(then, b.player, h.ID(), got)
	}
	c.report.Checked++
	c.fault(b, err)
}

func (b *bot) onShot(on schema.Handle, shot scene.Shot) {
	if b.crowd.report.Messages++; uint64(shot.Soldier) != on.ID() {
		b.crowd.fault(b, fmt.Errorf("the shot of object %d came on object %d", shot.Soldier, on.ID()))
	}
}

func (b *bot) onHit(_ schema.Handle, hit scene.Hit) {
	b.crowd.report.Messages++
	if b.hits++; hit.Number != b.hits {
		b.crowd.fault(b, fmt.Errorf("reliable message %d came in place of %d", hit.Number, b.hits))
	}
}

func (b *bot) auditHits() error {
	if sent := b.crowd.model.world.Players[b.player].Hits; b.hits != sent {
		return fmt.Errorf("it has had %d reliable messages of %d", b.hits, sent)
	}
	return nil
}

func (b *bot) blame(err error) string { return fmt.Sprintf("client %d: %v", b.player, err) }

func (b *bot) link() nodetest.Link { return nodetest.Link{RoundTrip: b.roundTrip, Loss: b.crowd.loss} }

// post puts a datagram from the node on its way to the client.
func (b *bot) post(at time.Duration, datagram []byte) { b.down.Send(b.link(), at, datagram) }

func (b *bot) send(datagram []byte) {
	b.crowd.report.BytesUp += uint64(len(datagram))
	b.up.Send(b.link(), b.crowd.now, datagram)
}

// frame applies what has arrived, answers, and hands on what reaches the node by its next tick.
func (b *bot) frame(tickAt time.Duration) {
	c := b.crowd
	b.born = cmp.Or(b.born, c.now)
	if b.socket != nil {
		b.socket.drain(func(datagram []byte) { b.post(tickAt, datagram) })
	}
	b.down.Deliver(c.now, func(_ time.Duration, datagram []byte) { b.client.Deliver(c.now-b.born, datagram) })
	if c.setup.Spec.Mixed && b.client.Joined() {
		c.fault(b, client.Send(b.client.Client, scene.Input{Aim: float32(c.now.Seconds()), Buttons: uint8(b.hits)}))
	}
	c.fault(b, b.client.Step(c.now-b.born))
	b.up.Deliver(tickAt+scene.TickLength, func(_ time.Duration, datagram []byte) {
		if b.socket != nil {
			b.socket.write(datagram)
		} else {
			c.answers = c.answers.Add(b.player, datagram)
		}
	})
}
