package node

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/repnode/repnode/internal/crash"
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/replay"
	"github.com/repnode/repnode/schema"
)

// feed is a reader of the world's frames and public messages, other than a shard.
type feed struct {
	*replay.Encoder
	frames  *frame.Reader
	overrun atomic.Bool // a message found no room
}

func (n *Node) addFeed(forReplay bool) *feed {
	f := &feed{frames: n.host.Exchange().NewReader()}
	f.Encoder = replay.NewEncoder(f.frames, &n.catalog, forReplay)
	n.feeds = append(n.feeds, f)
	return f
}

func (n *Node) removeFeed(f *feed) {
	n.host.Exchange().Remove(f.frames)
	n.feeds = slices.DeleteFunc(n.feeds, func(other *feed) bool { return other == f })
}

// tellFeeds passes on a message that is for all who see its object, or for all.
func (n *Node) tellFeeds(on schema.Handle, data []byte) {
	for _, f := range n.feeds {
		if m := f.Messages.Take(0); m != nil {
			*m = replay.Message{Tick: n.host.Tick(), Object: on, Data: append(m.Data[:0], data...)}
			f.Messages.Send(m)
		} else {
			f.overrun.Store(true)
		}
	}
}

func (f *feed) next() ([]byte, error) {
	if f.overrun.Load() {
		return nil, fmt.Errorf("more than %d messages were waiting for it", replay.MessageRoom)
	}
	return f.Next()
}

// Recording is a match being written to a file, by a goroutine of its own. If that fails, as on a full
// disk, the recording stops and the error is logged, and the match goes on.
type Recording struct {
	node   *Node
	to     io.WriteCloser
	feed   *feed
	wake   chan struct{} // nil until its first tick is published, as are those below
	paced  chan struct{} // on a Manual node, whose ticks wait for the recording
	done   chan struct{}
	err    error // once done is closed
	closed bool
}

// flushInterval bounds what a crash can take from a recording.
const flushInterval = 500 * time.Millisecond

// Record records the match from this tick on, to a file that must not exist yet. docs/replays.md says
// what a recording holds. It ends when it or the node is closed.
func (n *Node) Record(path string) (*Recording, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, fmt.Errorf("recording: %w", err)
	}
	return n.RecordTo(synced{file}), nil
}

type synced struct{ *os.File }

func (f synced) Close() error { return errors.Join(f.Sync(), f.File.Close()) }

// RecordTo is Record to any writer, which it closes at the end.
func (n *Node) RecordTo(w io.WriteCloser) *Recording {
	r := &Recording{node: n, to: w, feed: n.addFeed(true)}
	n.recordings = append(n.recordings, r)
	return r
}

// start begins to read frames, from the newest.
func (r *Recording) start() {
	n := r.node
	n.freeze()
	r.wake, r.done = make(chan struct{}, 1), make(chan struct{})
	if !n.live {
		r.paced = make(chan struct{})
	}
	header := replay.Header{Match: n.config.Match, Started: n.clock().UTC(), TickRate: n.config.TickRate, Catalog: n.catalogJSON}
	done := sync.OnceFunc(func() { close(r.done) })
	go crash.Attend(func() {
		r.err = errors.Join(r.write(header), r.to.Close())
		done()
	}, done)
}

func (r *Recording) write(header replay.Header) error {
	w, err := replay.NewWriter(r.to, header)
	if err != nil {
		return err
	}
	quiet := time.NewTimer(flushInterval)
	defer quiet.Stop()
	for {
		select {
		case <-quiet.C: // the game has stalled
			err = w.Flush(r.feed.Encoder)
		case <-crash.Context.Done():
			if err = r.take(w); err == nil {
				return w.Finish(r.feed.Encoder)
			}
		case _, open := <-r.wake:
			if err = r.take(w); err == nil && !open {
				return w.Finish(r.feed.Encoder)
			}
			if quiet.Reset(flushInterval / 2); r.paced != nil && err == nil {
				r.paced <- struct{}{}
			}
		}
		if err != nil {
			return err
		}
	}
}

func (r *Recording) take(w *replay.Writer) error {
	tick, err := r.feed.next()
	if err != nil {
		return errors.Join(err, w.Flush(r.feed.Encoder))
	}
	if w.Add(tick, r.feed.Encoder); w.Pending() >= flushInterval {
		return w.Flush(r.feed.Encoder)
	}
	return nil
}

// wakeRecordings has each recording take the tick that was just published.
func (n *Node) wakeRecordings() {
	for _, r := range n.recordings {
		if r.wake == nil {
			r.start()
		}
		if signal(r.wake); r.paced != nil {
			select {
			case <-r.paced:
			case <-r.done:
			}
		}
	}
}

// tendRecordings lets go of those that have failed.
func (n *Node) tendRecordings() {
	for _, r := range slices.Backward(n.recordings) {
		if r.Err() != nil {
			n.config.Logger.Error("the recording has stopped", "error", r.Close())
		}
	}
}

// Err returns why the recording has stopped, or nil while it goes on.
func (r *Recording) Err() error {
	select {
	case <-r.done:
		if r.err != nil {
			return fmt.Errorf("recording: %w", r.err)
		}
	default:
	}
	return nil
}

// Close ends the recording at the last tick that was published, and waits until it is on disk.
func (r *Recording) Close() error {
	if n := r.node; !r.closed {
		if r.closed = true; r.wake == nil {
			r.start()
		}
		close(r.wake)
		n.own(func() { <-r.done }) // so that a crash of its goroutine is not taken for its end
		n.removeFeed(r.feed)
		n.recordings = slices.DeleteFunc(n.recordings, func(other *Recording) bool { return other == r })
	}
	return r.Err()
}
