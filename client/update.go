package client

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Update applies all that has arrived, runs hooks and handlers, and sends what is queued. It never
// blocks: call it once a frame. Once the connection has ended it returns why.
func (c *Client) Update() error {
	s := c.socket
	if s == nil || c.busy {
		return c.Err()
	}
	c.busy = true
	defer func() { c.busy = false }()
	for range queueLength {
		if !c.receiveNext() {
			break
		}
	}
	c.step(s.now())
	// A hook that called Close left the waiting to this call.
	for c.reason != nil && !c.closed {
		s.wait(context.Background(), pollInterval)
		c.receiveNext()
		c.step(s.now())
	}
	if c.closed {
		_ = s.conn.Close() // it can only have been closed before
	}
	return c.Err()
}

// Flush sends queued messages now, rather than at the next Update.
func (c *Client) Flush() {
	if c.socket != nil {
		c.now = c.socket.now()
	}
	c.flush()
}

// Run calls Update as datagrams arrive, and then step, unless it is nil, once for each new tick. It
// returns why the connection ended, or closes the client and returns nil when ctx does.
func (c *Client) Run(ctx context.Context, step func()) error {
	if c.socket == nil {
		return errors.New("a Manual client is stepped by its driver")
	}
	for tick := c.Tick(); c.socket.wait(ctx, c.patience()); {
		if err := c.Update(); err != nil {
			return err
		}
		if step != nil && c.Tick() != tick {
			tick = c.Tick()
			step()
			c.Flush()
		}
	}
	return c.Close()
}

// patience returns how long Run can wait for a datagram. Inputs must leave on time.
func (c *Client) patience() time.Duration {
	if c.inputs.update == nil {
		return pollInterval
	}
	return min(pollInterval, time.Second/time.Duration(2*c.TickRate()))
}

// Close delivers reliable messages that are on their way, for up to 5 s, and tells the node that the
// player has left. It returns an error if some were not delivered.
//
// In nodetest it only begins that, and the match goes on stepping.
func (c *Client) Close() error {
	if c.closed {
		_ = c.Update() // frees the socket; the game has had the reason
		return nil
	}
	if c.Flush(); c.socket == nil || c.busy {
		c.leave()
		return nil
	}
	c.leave()
	_ = c.Update() // which returns that the player left
	if backlog := c.link.channels.Backlog(); backlog > 0 {
		return fmt.Errorf("the node did not confirm the last %d bytes of reliable messages", backlog)
	}
	return nil
}
