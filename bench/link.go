package bench

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/bridge"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/pool"
)

// link is a Unix socket with a bridge at its far end. The game and the bridge take turns on one goroutine,
// so that the bridge's time is all work and no waiting.
type link struct {
	bridge  *bridge.Bridge
	game    net.Conn
	far     *timedConn
	in      *bufio.Reader
	buffer  []byte
	news    pb.Events
	body    pb.FromNode_Events
	answer  pb.FromNode
	written chan error
}

// timedConn adds up the node's time. The bridge calls Write on another goroutine, so that is counted here.
type timedConn struct {
	*net.UnixConn
	spent atomic.Int64
}

func (c *timedConn) Write(data []byte) (int, error) {
	defer c.since(perf.Now())
	return c.UnixConn.Write(data)
}

func (c *timedConn) since(start time.Duration) { c.spent.Add(int64(perf.Now() - start)) }

func socketPair() (near, far net.Conn, err error) {
	dir, err := os.MkdirTemp("", "repnode")
	if err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(dir)
	listener, err := net.Listen("unix", filepath.Join(dir, "bridge"))
	if err != nil {
		return nil, nil, err
	}
	defer listener.Close()
	if near, err = net.Dial("unix", listener.Addr().String()); err == nil {
		far, err = listener.Accept()
	}
	return near, far, err
}

func connect(b *bridge.Bridge, n *node.Node, hello *pb.Hello) (*link, error) {
	near, far, err := socketPair()
	if err != nil {
		return nil, err
	}
	l := &link{bridge: b, game: near, far: &timedConn{UnixConn: far.(*net.UnixConn)}, in: bufio.NewReader(near), written: make(chan error, 1)}
	if err := l.write(&pb.FromGame{Body: &pb.FromGame_Hello{Hello: hello}}); err != nil {
		return nil, err
	}
	conn, err := bridge.Greet(l.far, "")
	if err != nil {
		return nil, err
	}
	return l, cmp.Or(b.Attach(n, conn), <-l.written, l.read())
}

// write sends what the socket surely has room for at once, and more than that while the bridge reads.
func (l *link) write(m *pb.FromGame) (err error) {
	const room = 128 << 10
	l.buffer = protowire.AppendVarint(l.buffer[:0], uint64(proto.Size(m)))
	if l.buffer, err = (proto.MarshalOptions{}).MarshalAppend(l.buffer, m); err != nil {
		return err
	}
	if len(l.buffer) <= room && runtime.GOOS == "linux" {
		l.flush()
	} else {
		go l.flush()
	}
	return nil
}

func (l *link) flush() {
	_, err := l.game.Write(l.buffer)
	l.written <- err
}

// send writes a message, and has the bridge obey it.
func (l *link) send(m *pb.FromGame) error {
	if err := l.write(m); err != nil {
		return err
	}
	start := perf.Now()
	err := l.bridge.Next()
	if l.far.since(start); err != nil {
		return err
	}
	return <-l.written
}

// spent returns the node's time since the last call.
func (l *link) spent() time.Duration { return time.Duration(l.far.spent.Swap(0)) }

// read merges into the last answer, so that the game adds no allocations to the node's.
func (l *link) read() error {
	size, err := binary.ReadUvarint(l.in)
	if err != nil {
		return err
	}
	l.buffer = pool.Resize(l.buffer, int(size))
	if _, err := io.ReadFull(l.in, l.buffer); err != nil {
		return err
	}
	l.news.Reset()
	l.answer.Body, l.body.Events = &l.body, &l.news
	return proto.UnmarshalOptions{Merge: true}.Unmarshal(l.buffer, &l.answer)
}

func (l *link) events() (*pb.Events, error) {
	err := l.read()
	if err == nil && l.answer.GetEvents() == nil {
		err = fmt.Errorf("the bridge answered %v", &l.answer)
	}
	return &l.news, err
}

func (l *link) close() error { return errors.Join(l.game.Close(), l.bridge.Close(nil)) }
