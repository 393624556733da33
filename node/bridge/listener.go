package bridge

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/repnode/repnode/internal/crash"
	"github.com/repnode/repnode/internal/logs"
)

// Listener is where games connect. It hands out one at a time, and refuses others until that one's link ends.
type Listener struct {
	socket  net.Listener
	key     string
	log     *slog.Logger
	lock    *flock.Flock // of a Unix socket
	games   chan *Conn
	seat    chan struct{} // full while a game is attached
	stop    context.CancelFunc
	running sync.WaitGroup
}

const (
	minKeyBytes = 16
	maxGreeting = 64 // a connection is closed if it has not attached by the time that so many more have come
	// A game that restarts at once can say Hello before the end of its last link has been read.
	seatTime = 500 * time.Millisecond
)

// ErrWeakKey is returned for a key that is too short for TCP.
var ErrWeakKey = fmt.Errorf("TCP needs a key of at least %d bytes, such as openssl rand -hex 16 prints", minKeyBytes)

// ListenTLS listens on TCP. A game must know the key.
func ListenTLS(addr string, certificate tls.Certificate, key string, log *slog.Logger) (*Listener, error) {
	if len(key) < minKeyBytes {
		return nil, ErrWeakKey
	}
	socket, err := tls.Listen("tcp", addr, &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12})
	if err != nil {
		return nil, err
	}
	return newListener(socket, nil, key, log), nil
}

func newListener(socket net.Listener, lock *flock.Flock, key string, log *slog.Logger) *Listener {
	ctx, stop := context.WithCancel(context.Background())
	l := &Listener{
		socket: socket, key: key, log: crash.Logger(logs.Limit(cmp.Or(log, slog.Default()))), lock: lock,
		games: make(chan *Conn), seat: make(chan struct{}, 1), stop: stop,
	}
	l.running.Go(func() { l.run(ctx) })
	return l
}

// Addr returns the address that games connect to.
func (l *Listener) Addr() net.Addr { return l.socket.Addr() }

// run makes room for a new connection by closing the oldest, so that silent ones keep no game waiting.
func (l *Listener) run(ctx context.Context) {
	var evictions []func()
	for ctx.Err() == nil {
		socket, err := l.socket.Accept()
		if err != nil {
			if ctx.Err() == nil { // as when out of descriptors
				l.log.Warn("no game can connect", "error", err)
				time.Sleep(time.Second)
			}
			continue
		}
		stay, evict := context.WithCancel(ctx)
		if evictions = append(evictions, evict); len(evictions) > maxGreeting {
			evictions[0]()
			evictions = evictions[1:]
		}
		l.running.Go(func() {
			if c, err := l.greet(stay, socket); err != nil {
				l.log.Warn("a game was refused", "from", socket.RemoteAddr(), "error", err)
			} else {
				l.handOver(ctx, c)
			}
		})
	}
}

var errAttached = errors.New("another game is attached to this node")

// greet returns a game that has the seat. Until then, the end of ctx closes the socket.
func (l *Listener) greet(ctx context.Context, socket net.Conn) (*Conn, error) {
	keep := context.AfterFunc(ctx, func() { _ = socket.Close() })
	defer keep()
	c, err := Greet(socket, l.key)
	if err != nil {
		return nil, err
	}
	if !l.takeSeat(ctx) {
		c.turnAway(errAttached)
		return nil, errAttached
	}
	if c.release = func() { <-l.seat }; !keep() {
		c.turnAway(net.ErrClosed)
		return nil, net.ErrClosed
	}
	return c, nil
}

func (l *Listener) takeSeat(ctx context.Context) bool {
	select {
	case l.seat <- struct{}{}:
		return true
	case <-ctx.Done():
	case <-time.After(seatTime):
	}
	select { // after a pause of the process, both may have been ready
	case l.seat <- struct{}{}:
		return true
	default:
		return false
	}
}

func (l *Listener) handOver(ctx context.Context, c *Conn) {
	select {
	case l.games <- c:
	case <-ctx.Done():
		c.turnAway(errInterrupted)
	}
}

// Accept waits for a game, which must then be given to a Bridge.
func (l *Listener) Accept(ctx context.Context) (*Conn, error) {
	select {
	case c := <-l.games:
		return c, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Close stops listening, and removes a Unix socket's file. A game that was accepted stays connected.
func (l *Listener) Close() error {
	l.stop()
	err := l.socket.Close()
	if l.running.Wait(); l.lock != nil {
		err = errors.Join(err, l.lock.Unlock())
	}
	return err
}
