package web

import (
	"context"
	"errors"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/perf"
)

const (
	// patience is how long a connection lasts while the node sends no data on it. A session draws
	// some at least every 100 ms.
	patience = 10 * time.Second
	// Connections that are not admitted yet: in all, and from one source.
	maxWaiting, maxWaitingPerSource = 1024, 64
)

var (
	errFull    = errors.New("the node has no room for another connection")
	errCrowded = errors.New("too many connections are coming from this address")
)

// lobby counts connections from before their TLS handshake to their end. Any goroutine may use it.
type lobby struct {
	most     int
	patience time.Duration

	mu            sync.Mutex
	open, waiting int
	sources       map[netip.Addr]int // of those that wait
	throttle      secure.Throttle
	sweptAt       time.Time
}

func newLobby(most int, patience time.Duration) *lobby {
	return &lobby{most: most, patience: patience, sources: map[netip.Addr]int{}, throttle: secure.NewThrottle()}
}

// seat is a connection's place in the lobby. Whoever has the connection closes it when ctx ends, and
// calls leave if it closes first.
type seat struct {
	lobby *lobby
	ctx   context.Context
	leave context.CancelFunc

	admitted atomic.Bool
	servedAt atomic.Int64 // by perf.Now

	// Under the lobby's lock.
	waiting bool
	source  netip.Addr
}

// seatKey finds a connection's seat in the context of its requests.
type seatKey struct{}

// enter seats a connection. Its address is zero if a proxy has yet to tell it.
func (l *lobby) enter(ctx context.Context, from netip.Addr) (*seat, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open >= l.most || l.waiting >= maxWaiting {
		return nil, errFull
	}
	s := &seat{lobby: l, waiting: true}
	if from.IsValid() {
		if err := s.charge(from); err != nil {
			return nil, err
		}
	}
	l.open, l.waiting = l.open+1, l.waiting+1
	s.ctx, s.leave = context.WithCancel(ctx)
	s.servedAt.Store(int64(perf.Now()))
	go s.watch()
	return s, nil
}

// charge counts the seat against its source. The lobby is locked.
func (s *seat) charge(from netip.Addr) error {
	l, now, source := s.lobby, time.Now(), secure.SourceOf(from)
	if now.Sub(l.sweptAt) > time.Second {
		l.sweptAt = now
		l.throttle.Expire(now)
	}
	if !s.waiting || l.sources[source] >= maxWaitingPerSource || !l.throttle.Allow(now, from) {
		return errCrowded
	}
	l.sources[source]++
	s.source = source
	return nil
}

// identify gives a proxied connection its address, once.
func (s *seat) identify(from netip.Addr) error {
	s.lobby.mu.Lock()
	defer s.lobby.mu.Unlock()
	return s.charge(from)
}

// serve notes that the node has sent data, and so has a session here.
func (s *seat) serve(now time.Duration) {
	if s.servedAt.Store(int64(now)); !s.admitted.Swap(true) {
		s.lobby.mu.Lock()
		defer s.lobby.mu.Unlock()
		s.stopWaiting()
	}
}

// stopWaiting makes room for another to wait. The lobby is locked.
func (s *seat) stopWaiting() {
	l := s.lobby
	if !s.waiting {
		return
	}
	s.waiting, l.waiting = false, l.waiting-1
	if l.sources[s.source]--; l.sources[s.source] <= 0 {
		delete(l.sources, s.source)
	}
}

// watch frees the seat when the connection ends, or the node has no use for it.
func (s *seat) watch() {
	l := s.lobby
	for s.ctx.Err() == nil {
		left := time.Duration(s.servedAt.Load()) + l.patience - perf.Now()
		if left <= 0 {
			s.leave()
		}
		select {
		case <-s.ctx.Done():
		case <-time.After(left):
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	s.stopWaiting()
	l.open--
}
