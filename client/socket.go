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
	dial    func(context.Context) (net.Conn, error)
	conn    net.Conn // replaced only under the link's lock
	start   time.Time
	arrived chan arrival
	spent   chan []byte
	first   arrival // taken from arrived while waiting
	timer   *time.Timer
}

type arrival struct {
	datagram []byte
	at       time.Duration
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
	return Dialer{}.Dial(ctx, joinString)
}

// CheckJoin returns what is wrong with the form of a join string, if anything is.
func CheckJoin(joinString string) error {
	_, err := secure.ParseJoin(joinString)
	return err
}

// Dialer is Dial with a socket of the game's own.
type Dialer struct {
	// Open opens a UDP socket that is connected to addr. By default it is net.Dialer's DialContext.
	Open func(ctx context.Context, network, addr string) (net.Conn, error)
}

// Dial is as the package's.
func (d Dialer) Dial(ctx context.Context, joinString string) (*Client, error) {
	join, err := secure.ParseJoin(joinString)
	if err != nil {
		return nil, err
	}
	if d.Open == nil {
		d.Open = new(net.Dialer).DialContext
	}
	s := &socket{start: time.Now(), timer: time.NewTimer(0), arrived: make(chan arrival, queueLength), spent: make(chan []byte, 16)}
	s.dial = func(ctx context.Context) (net.Conn, error) {
		conn, err := d.Open(ctx, "udp", join.Addr)
		if udp, ok := conn.(*net.UDPConn); ok && err == nil {
			_ = udp.SetReadBuffer(1 << 20)        // the system's default only loses more of a burst
			join.Addr = udp.RemoteAddr().String() // so that dialling again never waits for a name
		}
		return conn, err
	}
	c, err := newClient(join, s.send)
	if err != nil {
		return nil, err
	}
	if s.conn, err = s.dial(ctx); err != nil {
		return nil, fmt.Errorf("joining: %w", err)
	}
	c.socket = s
	go s.read(s.conn, &c.link)
	for c.Update() == nil && c.catalog == nil {
		if !s.wait(ctx, pollInterval) {
			c.fail(&Reason{Cause: Left})
			return nil, errors.Join(fmt.Errorf("joining: %w (%s)", context.Cause(ctx), c.link.handshake.Stalled()), c.Close())
		}
	}
	if c.reason != nil {
		return nil, c.reason
	}
	return c, nil
}

// redial takes a new socket if it can, since the old one may be bound to a network that is gone.
func (s *socket) redial(l *link) {
	conn, err := s.dial(context.Background())
	if err != nil {
		return
	}
	l.sending.Lock()
	old := s.conn
	s.conn = conn
	l.sending.Unlock()
	_ = old.Close() // nothing on it is of use
	go s.read(conn, l)
}

func (s *socket) now() time.Duration { return time.Since(s.start) }

// send treats a datagram that the system refuses as one that the network lost.
func (s *socket) send(datagram []byte) { _, _ = s.conn.Write(datagram) }

// read queues datagrams until the socket is closed.
func (s *socket) read(conn net.Conn, l *link) {
	buffer := make([]byte, secure.MaxDatagram+1)
	for {
		_ = conn.SetReadDeadline(time.Now().Add(keepAlive)) // if it fails, so does Read
		n, err := conn.Read(buffer)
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
		case s.arrived <- arrival{append(datagram[:0], buffer[:n]...), s.now()}:
		default:
		}
	}
}

// wait blocks until there is something for Update to do, and reports false if ctx ended first.
func (s *socket) wait(ctx context.Context, longest time.Duration) bool {
	s.timer.Reset(longest)
	select {
	case s.first = <-s.arrived:
	case <-s.timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// receiveNext takes in the next datagram, and reports whether there was one.
func (c *Client) receiveNext() bool {
	s := c.socket
	a := s.first
	if s.first = (arrival{}); a.datagram == nil {
		select {
		case a = <-s.arrived:
		default:
			return false
		}
	}
	c.receive(s.now(), a.at, a.datagram)
	select {
	case s.spent <- a.datagram:
	default:
	}
	return true
}
