package web

import (
	"context"
	"sync"
	"time"

	"github.com/repnode/repnode/pool"
)

const (
	// outboxRoom is the most packets that a shard makes for one client in a tick.
	outboxRoom = 256
	// staleAfter is how much older than the newest a datagram can be and still be worth sending.
	staleAfter = 100 * time.Millisecond
)

// outbox is what waits to be written to one client. It keeps only the newest: to the shard the rest was
// lost, so it sends the state as it is by then, and what is reliable again. Any goroutine may put, and
// one waits and takes.
type outbox struct {
	mu     sync.Mutex
	queue  pool.Queue[letter]
	filled chan struct{}
}

type letter struct {
	at       time.Duration
	datagram []byte
}

func newOutbox() *outbox { return &outbox{filled: make(chan struct{}, 1)} }

// put adds a copy of a datagram, and returns how many older ones gave way.
func (o *outbox) put(now time.Duration, datagram []byte) (dropped int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for q := &o.queue; q.Len() == outboxRoom || q.Len() > 0 && now-q.At(0).at > staleAfter; q.Pop(1) {
		dropped++
	}
	l := o.queue.Push()
	l.at, l.datagram = now, append(l.datagram[:0], datagram...)
	select {
	case o.filled <- struct{}{}:
	default:
	}
	return dropped
}

// wait returns true once there is something to take, which there then is until it is taken, or false if
// ctx ends first.
func (o *outbox) wait(ctx context.Context) bool {
	for o.empty() {
		select {
		case <-o.filled:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func (o *outbox) empty() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.queue.Len() == 0
}

// take returns the oldest datagram, in exchange for a buffer that the caller is done with.
func (o *outbox) take(spent []byte) (datagram []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	l := o.queue.At(0)
	datagram, l.datagram = l.datagram, spent
	o.queue.Pop(1)
	return datagram
}
