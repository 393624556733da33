package web

import (
	"context"
	"net"
	"sync"
	"time"
)

const (
	probeInterval = 100 * time.Millisecond
	// maxQueueing is how much longer than the quickest a ping can take before data is held back.
	maxQueueing = 200 * time.Millisecond
	// firstRoundTrip stands for the quickest until there is one.
	firstRoundTrip = time.Second
)

// window keeps a WebSocket's queue short from end to end. Kernels and proxies would take minutes of a
// game's traffic before a write blocked, but a ping waits in line behind all of it. So the window shuts
// while a ping is overdue, and the outbox meanwhile drops what grows stale.
type window struct {
	mu     sync.Mutex
	change sync.Cond
	due    time.Time // of the ping that is out; zero if none is
	ended  bool
}

func newWindow() *window {
	w := new(window)
	w.change.L = &w.mu
	return w
}

// probe keeps one ping after another on its way, until the connection ends.
func (w *window) probe(ctx context.Context, ping func(context.Context) error) {
	pace := time.NewTicker(probeInterval)
	defer pace.Stop()
	for quickest := firstRoundTrip; ; <-pace.C {
		start := time.Now()
		w.set(start.Add(quickest+maxQueueing), false)
		err := ping(ctx)
		if w.set(time.Time{}, err != nil); err != nil {
			return
		}
		quickest = min(quickest, time.Since(start))
	}
}

func (w *window) set(due time.Time, ended bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.due, w.ended = due, ended
	w.change.Signal()
}

// wait blocks while the window is shut.
func (w *window) wait() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for !w.due.IsZero() && time.Now().After(w.due) {
		w.change.Wait()
	}
	if w.ended {
		return net.ErrClosed
	}
	return nil
}
