package bridge

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "github.com/repnode/repnode/node/bridge/bridgepb"
	"github.com/repnode/repnode/pool"
)

const (
	partingTime = time.Second // that a game has to read its last message
	readBytes   = 256 << 10   // a message up to this size is decoded where it was read
	maxUnread   = 1 << 20     // once this much waits for the game, the next answer waits for room
)

// Conn is a connection from a game that has said Hello. One goroutine reads it, and any may send. A
// goroutine of its own writes what the socket has no room for, so that a game may write a large commit
// before it reads large events.
type Conn struct {
	socket  net.Conn
	in      *bufio.Reader
	skip    int    // bytes of the last message that are still in the way
	large   []byte // the last message that was too large for in
	hello   *pb.FromGame
	release func() // lets the listener take another game

	timeout     atomic.Int64 // a time.Duration
	interrupted atomic.Bool
	busySince   atomic.Int64  // by perf.Now; zero while the game is waited for
	written     chan struct{} // closed once the socket is

	mutex   sync.Mutex
	changed sync.Cond
	queued  []byte
	direct  direct
	writing bool  // the writer has taken some
	err     error // of writing
	closing bool
}

func newConn(socket net.Conn) *Conn {
	c := &Conn{socket: socket, in: bufio.NewReaderSize(socket, readBytes), release: func() {}, written: make(chan struct{})}
	c.changed.L = &c.mutex
	c.direct.init(socket)
	go c.write()
	return c
}

var errInterrupted = errors.New("the node is shutting down")

// interrupt ends any wait in read or send. Any goroutine may call it.
func (c *Conn) interrupt() {
	c.interrupted.Store(true)
	_ = c.socket.SetReadDeadline(time.Now()) // it fails only if the socket is closed, which does as well
	c.fail(nil)
}

// renew moves a deadline on, if there is a time-out.
func (c *Conn) renew(setDeadline func(time.Time) error) {
	if timeout := time.Duration(c.timeout.Load()); timeout != 0 {
		_ = setDeadline(time.Now().Add(timeout)) // as in interrupt
	}
}

// read returns the next message, which is valid until the next call. One over the limit is refused on its
// length alone, and passed over by the next call.
func (c *Conn) read(limit int) ([]byte, error) {
	c.rest()
	defer c.work()
	if c.renew(c.socket.SetReadDeadline); c.interrupted.Load() {
		return nil, errInterrupted
	}
	if _, err := c.in.Discard(c.skip); err != nil {
		return nil, err
	}
	c.skip = 0
	size, err := binary.ReadUvarint(c.in)
	switch {
	case err != nil:
		return nil, err
	case size > MostBytes:
		return nil, fmt.Errorf("a length of %d bytes cannot be a message's: each must be preceded by its length as a varint", size)
	case int(size) > limit:
		c.skip = int(size)
		return nil, refusef("a message of %d bytes is over the limit of %d", size, limit)
	case size <= readBytes:
		c.skip = int(size)
		return c.in.Peek(int(size))
	default:
		return c.readLarge(int(size))
	}
}

// readLarge takes memory as bytes arrive, and not on the word of a length.
func (c *Conn) readLarge(size int) (_ []byte, err error) {
	for has := 0; has < size && err == nil; has = len(c.large) {
		c.large = pool.Resize(c.large, min(size, max(2*has, cap(c.large), readBytes)))
		_, err = io.ReadFull(c.in, c.large[has:])
	}
	return c.large, err
}

// send queues a message, once there is room.
func (c *Conn) send(m *pb.FromNode) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for len(c.queued) >= maxUnread && c.err == nil {
		if c.interrupted.Load() {
			return errInterrupted
		}
		c.rest()
		c.changed.Wait()
		c.work()
	}
	return c.queue(m)
}

// offer is send for one who cannot wait. It reports whether there was room.
func (c *Conn) offer(m *pb.FromNode) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return len(c.queued) < maxUnread && c.queue(m) == nil
}

func (c *Conn) queue(m *pb.FromNode) error {
	if c.err != nil || c.closing {
		return cmp.Or(c.err, net.ErrClosed)
	}
	queued, err := proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(protowire.AppendVarint(c.queued, uint64(proto.Size(m))), m)
	if err != nil {
		return err
	}
	// Waking the writer costs more than writing, and a socket mostly has room.
	if len(c.queued) == 0 && !c.writing {
		queued = queued[:copy(queued, queued[c.direct.write(queued):])]
	}
	if c.queued = queued; len(queued) > 0 {
		c.changed.Broadcast()
	}
	return nil
}

// hangUp sends a last message and has the socket closed. Only the first call counts, and the reader must
// have finished.
func (c *Conn) hangUp(last *pb.FromNode) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.closing {
		return
	}
	c.release()
	// The game may be gone. If it is not, a deadline that has passed must not cost it the message.
	_, _ = c.socket.SetDeadline(time.Time{}), c.queue(last)
	c.closing = true
	c.changed.Broadcast()
	socket := c.socket // the timer must not keep the buffers, or a stream of refused callers would pile them up
	time.AfterFunc(partingTime, func() { _ = socket.Close() })
}

func (c *Conn) wait() { <-c.written }

// fail notes an error of writing, if there is one, and wakes those who wait.
func (c *Conn) fail(err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.err = cmp.Or(c.err, err)
	c.changed.Broadcast()
}

func (c *Conn) write() {
	defer close(c.written)
	defer c.socket.Close()
	var data []byte
	for closing := false; !closing; {
		if data, closing = c.take(data); len(data) > 0 {
			c.renew(c.socket.SetWriteDeadline)
			// Any other error is left for the reader to meet, after what the game wrote before it hung up.
			if _, err := c.socket.Write(data); errors.Is(err, os.ErrDeadlineExceeded) {
				c.fail(err)
			}
		}
	}
	// Closing a socket with bytes unread resets it, and the game might lose the last message.
	if half, ok := c.socket.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, c.socket)
	}
}

// take waits for something to write, and leaves a spare buffer in its place.
func (c *Conn) take(spare []byte) (data []byte, closing bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for c.writing = false; len(c.queued) == 0 && !c.closing; {
		c.changed.Wait()
	}
	if cap(spare) > 2*maxUnread {
		spare = nil
	}
	data, c.queued, c.writing = c.queued, spare[:0], true
	c.changed.Broadcast()
	return data, c.closing
}
