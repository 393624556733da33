package bridge

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// Listener is where games connect. It hands out one at a time, and refuses others until that one's link ends.
type Listener struct {
	socket   net.Listener
	key      string
	log      *slog.Logger
	lock     *flock.Flock // of a Unix socket
	games    chan *Conn
	attached atomic.Bool
	stop     context.CancelFunc
	running  sync.WaitGroup
}

const (
	minKeyBytes = 16
	maxGreeting = 16 // connections that have not yet said Hello
)

// ErrWeakKey is returned for a key that is too short for TCP.
var ErrWeakKey = fmt.Errorf("TCP needs a key of at least %d bytes, such as openssl rand -hex 16 prints", minKeyBytes)

// ListenUnix listens on a Unix socket with these permissions. It takes the place of a socket file that
// nothing listens on, and of no other file. The key may be empty.
func ListenUnix(path string, mode fs.FileMode, key string, log *slog.Logger) (_ *Listener, err error) {
	switch most := len(syscall.RawSockaddrUnix{}.Path) - 1; {
	case len(path) > most:
		return nil, fmt.Errorf("%s has %d bytes, and a socket's path can have %d", path, len(path), most)
	case strings.HasPrefix(path, "@"):
		return nil, fmt.Errorf("%s would be an abstract socket, which has no permissions", path)
	}
	// Without the lock, two nodes could both find a socket stale, and the second remove the first's.
	lock := flock.New(path + ".lock")
	if locked, err := lock.TryLock(); err != nil || !locked {
		return nil, cmp.Or(err, fmt.Errorf("another node is listening on %s", path))
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, lock.Unlock())
		}
	}()
	if err := removeStale(path); err != nil {
		return nil, err
	}
	socket, err := (&net.ListenConfig{Control: startPrivate}).Listen(context.Background(), "unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, mode); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return newListener(socket, lock, key, log), nil
}

func removeStale(path string) error {
	switch info, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().Type() != fs.ModeSocket:
		return fmt.Errorf("%s exists, and is not a socket", path)
	}
	switch probe, err := net.DialTimeout("unix", path, time.Second); {
	case err == nil:
		return errors.Join(fmt.Errorf("another program is listening on %s", path), probe.Close())
	case errors.Is(err, syscall.ECONNREFUSED):
		return os.Remove(path)
	default:
		return fmt.Errorf("%s may be in use: %w", path, err)
	}
}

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
	l := &Listener{socket: socket, key: key, log: cmp.Or(log, slog.Default()), lock: lock, games: make(chan *Conn), stop: stop}
	l.running.Go(func() { l.run(ctx) })
	return l
}

// Addr returns the address that games connect to.
func (l *Listener) Addr() net.Addr { return l.socket.Addr() }

func (l *Listener) run(ctx context.Context) {
	room := make(chan struct{}, maxGreeting)
	for ctx.Err() == nil {
		room <- struct{}{}
		socket, err := l.socket.Accept()
		if err == nil {
			l.running.Go(func() {
				defer func() { <-room }()
				l.greet(ctx, socket)
			})
			continue
		}
		if <-room; ctx.Err() == nil { // as when out of descriptors
			l.log.Warn("no game can connect", "error", err)
			time.Sleep(time.Second)
		}
	}
}

var errAttached = errors.New("another game is attached to this node")

func (l *Listener) greet(ctx context.Context, socket net.Conn) {
	keep := context.AfterFunc(ctx, func() { _ = socket.Close() })
	c, err := Greet(socket, l.key)
	if keep(); err == nil && !l.attached.CompareAndSwap(false, true) {
		err = errAttached
		c.turnAway(err)
	}
	if err != nil {
		l.log.Warn("a game was refused", "from", socket.RemoteAddr(), "error", err)
		return
	}
	c.release = func() { l.attached.Store(false) }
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
