package nodetest

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"time"
)

// Dial opens a real UDP socket that behaves as if the link lay between it and the address, for
// client.Dialer. It runs on real time and real luck.
func (l Link) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil || l == (Link{}) {
		return conn, err
	}
	s := &slowConn{Conn: conn, arrived: make(chan []byte, 1024), closed: make(chan struct{})}
	s.up = newDelay(l, func(datagram []byte) { _, _ = conn.Write(datagram) }) // as good as lost, if it fails
	s.down = newDelay(l, func(datagram []byte) {
		select {
		case s.arrived <- bytes.Clone(datagram):
		default:
		}
	})
	go s.read()
	return s, nil
}

// delay is a Wire on real time.
type delay struct {
	sync.Mutex
	link  Link
	wire  *Wire
	start time.Time
	timer *time.Timer
}

func newDelay(link Link, deliver func([]byte)) *delay {
	d := &delay{link: link, wire: NewWire(rand.Uint64(), 0), start: time.Now()}
	d.timer = time.AfterFunc(time.Hour, func() {
		d.Lock()
		defer d.Unlock()
		d.wire.Deliver(time.Since(d.start), func(_ time.Duration, datagram []byte) { deliver(datagram) })
		d.arm()
	})
	d.timer.Stop()
	return d
}

func (d *delay) send(datagram []byte) {
	d.Lock()
	defer d.Unlock()
	d.wire.Send(d.link, time.Since(d.start), datagram)
	d.arm()
}

func (d *delay) arm() {
	if len(d.wire.flying) > 0 {
		d.timer.Reset(d.wire.flying[0].arrival - time.Since(d.start))
	}
}

type slowConn struct {
	net.Conn
	up, down *delay
	arrived  chan []byte
	deadline time.Time // the reader's
	closed   chan struct{}
	once     sync.Once
}

func (s *slowConn) read() {
	for buffer := make([]byte, 2048); ; {
		if n, err := s.Conn.Read(buffer); err == nil {
			s.down.send(buffer[:n])
		} else if errors.Is(err, net.ErrClosed) {
			return
		}
	}
}

func (s *slowConn) Write(datagram []byte) (int, error) {
	s.up.send(datagram)
	return len(datagram), nil
}

func (s *slowConn) SetReadDeadline(t time.Time) error {
	s.deadline = t
	return nil
}

func (s *slowConn) Read(buffer []byte) (int, error) {
	var expired <-chan time.Time
	if !s.deadline.IsZero() {
		expired = time.After(time.Until(s.deadline))
	}
	select {
	case datagram := <-s.arrived:
		return copy(buffer, datagram), nil
	case <-expired:
		return 0, os.ErrDeadlineExceeded
	case <-s.closed:
		return 0, net.ErrClosed
	}
}

// Close waits for what is on its way out, which a real link would go on carrying.
func (s *slowConn) Close() error {
	s.once.Do(func() {
		close(s.closed)
		time.Sleep((s.up.link.RoundTrip+s.up.link.Jitter)/2 + time.Millisecond)
	})
	return s.Conn.Close()
}
