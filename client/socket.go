package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/repnode/repnode/internal/secure"
)

// socket is a client's UDP socket, and the goroutine that reads it.
type socket struct {
	conn    *net.UDPConn
	start   time.Time
	arrived chan []byte
	spent   chan []byte
	first   []byte // taken from arrived while waiting
	timer   *time.Timer
}

const (
	// queueLength is how many datagrams can wait for Update.
	queueLength = 1024
	// pollInterval is the longest that Run goes without an Update, which resends need.
	pollInterval = 50 * time.Millisecond
)

// Dial joins a node with a join string, and returns once the node has admitted the player and sent its
// schema. No object or message reaches the game before its first Update, so it can set hooks and
// handlers after this. A refusal or a time-out is a *Reason.
func Dial(ctx context.Context, joinString string) (*Client, error) {
	join, err := secure.ParseJoin(joinString)
	if err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "udp", join.Addr)
	if err != nil {
		return nil, fmt.Errorf("joining: %w", err)
	}
	s := &socket{
		conn: conn.(*net.UDPConn), start: time.Now(), timer: time.NewTimer(0),
		arrived: make(chan []byte, queueLength), spent: make(chan []byte, 16),
	}
	_ = s.conn.SetReadBuffer(1 << 20) // the system's default only loses more of a burst
	c, err := newClient(join, s.send)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	c.socket = s
	go s.read(&c.link)
	for c.Update() == nil && c.catalog == nil {
		if !s.wait(ctx) {
			c.fail(&Reason{Cause: Left})
			return nil, errors.Join(fmt.Errorf("joining: %w (%s)", context.Cause(ctx), c.link.handshake.Stalled()), c.Close())
		}
	}
	if c.reason != nil {
		return nil, c.reason
	}
	return c, nil
}

func (s *socket) now() time.Duration { return time.Since(s.start) }

// send treats a datagram that the system refuses as one that the network lost.
func (s *socket) send(datagram []byte) { _, _ = s.conn.Write(datagram) }

// read queues datagrams until the socket is closed.
func (s *socket) read(l *link) {
	buffer := make([]byte, secure.MaxDatagram+1)
	for {
		_ = s.conn.SetReadDeadline(time.Now().Add(keepAlive)) // if it fails, so does Read
		n, err := s.conn.Read(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		l.keepAlive(s.now() - keepAlive)
		if err != nil { // a deadline, or an ICMP error that anyone could have forged
			continue
		}
		var datagram []byte
		select {
		case datagram = <-s.spent:
		default:
		}
		select {
		case s.arrived <- append(datagram[:0], buffer[:n]...):
		default:
		}
	}
}

// wait blocks until there is something for Update to do, and reports false if ctx ended first.
func (s *socket) wait(ctx context.Context) bool {
	s.timer.Reset(pollInterval)
	select {
	case s.first = <-s.arrived:
	case <-s.timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (s *socket) next() (datagram []byte) {
	if datagram, s.first = s.first, nil; datagram == nil {
		select {
		case datagram = <-s.arrived:
		default:
		}
	}
	return datagram
}

func (s *socket) recycle(datagram []byte) {
	select {
	case s.spent <- datagram:
	default:
	}
}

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
		datagram := s.next()
		if datagram == nil {
			break
		}
		c.receive(s.now(), datagram)
		s.recycle(datagram)
	}
	c.step(s.now())
	// A hook that called Close left the waiting to this call.
	for c.reason != nil && !c.closed {
		if s.wait(context.Background()); s.first != nil {
			c.receive(s.now(), s.next())
		}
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
	for tick := c.Tick(); c.socket.wait(ctx); {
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

// Close delivers reliable messages that are on their way, for up to 5 s, and tells the node that the
// player has left. It returns an error if some were not delivered.
//
// On a Manual client it only begins that, and the driver goes on stepping.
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
