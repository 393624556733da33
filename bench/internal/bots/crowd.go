package bots

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	"github.com/repnode/repnode/bench/scene"
)

// crowd is all the bots. It belongs to Serve's goroutine.
type crowd struct {
	pipe
	setup   Setup
	model   *model
	bots    []*bot
	joiner  *joiner
	loss    float64
	now     time.Duration // on the bots' clock
	answers Batch
	report  Report
}

// Serve runs bots for the Remote at the other end of the pipes, until that closes them.
func Serve(in io.Reader, out io.Writer) error {
	c := &crowd{pipe: newPipe(in, out)}
	defer c.hangUp()
	for {
		kind, err := c.in.ReadByte()
		switch {
		case err != nil:
		case kind == kindOrder:
			err = c.serveOrder()
		case kind == kindTick && c.model != nil:
			err = c.serveTick()
		default:
			err = errors.New("bots take their input from repnode bench, and this is not that")
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.EPIPE) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (c *crowd) hangUp() {
	for _, b := range c.bots {
		if b.socket != nil {
			b.socket.close()
		}
	}
}

func (c *crowd) serveOrder() error {
	var order Order
	if err := c.decoder.Decode(&order); err != nil {
		return err
	}
	if err := c.obey(order); err != nil {
		c.report.Failure = err.Error()
	}
	report := c.report
	for _, b := range c.bots {
		report.Updates += b.client.Stats().Updates
		if b.client.Joined() {
			report.Joined++
		}
	}
	if order.Audit {
		report.Unsettled = c.audit()
	}
	return c.writeValue(report)
}

func (c *crowd) obey(order Order) error {
	if order.Setup != nil {
		c.setup, c.model = *order.Setup, newModel(order.Setup.Spec, order.Setup.LongestDelay)
	}
	if order.Start != 0 {
		c.model.start, c.loss = order.Start, c.setup.Loss
	}
	if order.Stop != 0 {
		c.model.stop, c.loss = order.Stop, 0
	}
	for _, invite := range order.Invites {
		b, err := newBot(c, len(c.bots), invite)
		if err != nil {
			return fmt.Errorf("client %d: %w", len(c.bots), err)
		}
		if c.bots = append(c.bots, b); b.player == c.setup.Spec.Conns {
			c.joiner = &joiner{bot: b}
		}
	}
	return nil
}

func (c *crowd) serveTick() error {
	tickAt, sent, err := c.readTick()
	if err != nil {
		return err
	}
	if c.setup.Addr != "" {
		// Bots that have fallen behind go on from the newest tick, as the node does.
		if c.in.Buffered() == 0 {
			time.Sleep(min(time.Until(c.setup.Epoch.Add(tickAt+halfTick)), halfTick))
			c.round(tickAt)
		}
		return nil
	}
	for player, datagram := range sent.All() {
		c.bots[player].post(tickAt, datagram)
	}
	c.answers = c.answers[:0]
	c.round(tickAt)
	return c.writeTick(tickAt, c.answers)
}

const halfTick = scene.TickLength / 2

// round is one frame of every bot, halfway between two of the node's ticks.
func (c *crowd) round(tickAt time.Duration) {
	c.now = tickAt + halfTick
	c.report.Rounds++
	for _, b := range c.bots {
		b.frame(tickAt)
		c.report.Visible += uint64(b.roots)
	}
	if c.joiner != nil && c.report.Arrival == nil {
		c.report.Arrival = c.joiner.arrival()
	}
}

// fault notes that a bot met something that should never happen.
func (c *crowd) fault(b *bot, err error) {
	if err != nil && c.report.Wrong == "" {
		c.report.Wrong = b.blame(err)
	}
}

func (c *crowd) audit() string {
	final, err := c.model.at(c.model.stop)
	if err != nil {
		return err.Error()
	}
	census := c.model.census(final)
	for _, b := range c.bots {
		if err := cmp.Or(census.audit(b), b.auditHits()); err != nil {
			return b.blame(err)
		}
	}
	return ""
}
