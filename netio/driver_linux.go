package netio

import (
	"errors"
	"net"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	gneterrors "github.com/panjf2000/gnet/v2/pkg/errors"
	"github.com/panjf2000/gnet/v2/pkg/netpoll"
	"github.com/panjf2000/gnet/v2/pkg/queue"
	"golang.org/x/sys/unix"

	"github.com/repnode/repnode/perf"
)

// epollDriver runs gnet's poller over a socket of our own. gnet.Run would
// allocate for each datagram, and force SO_REUSEPORT, with which a second node
// on the port silently takes half the players.
type epollDriver struct {
	fd   int
	ipv6 bool // the socket's family; an IPv6 wildcard carries IPv4 too

	// close waits out the calls that are using fd, so that none of them can
	// reach another file that has been given the same number.
	closed atomic.Bool
	calls  atomic.Int32

	mu     sync.Mutex      // orders the start and end of serve with close
	poller *netpoll.Poller // non-nil while serving
}

// newDriver keeps a duplicate of conn's descriptor and closes conn, which takes
// the socket out of the runtime's poller: that would wake for each datagram too.
func newDriver(conn *net.UDPConn) (driver, error) {
	defer func() { _ = conn.Close() }()
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	e := &epollDriver{ipv6: conn.LocalAddr().(*net.UDPAddr).IP.To4() == nil}
	level, option := unix.IPPROTO_IP, unix.IP_PKTINFO
	if e.ipv6 {
		level, option = unix.IPPROTO_IPV6, unix.IPV6_RECVPKTINFO
	}
	controlErr := raw.Control(func(fd uintptr) {
		if err = unix.SetsockoptInt(int(fd), level, option, 1); err == nil {
			e.fd, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0)
		}
	})
	return e, errors.Join(controlErr, err)
}

func (e *epollDriver) serve(handle func([]Datagram), meter *meter) error {
	poller, err := e.startPoller()
	if poller == nil {
		return err
	}
	defer e.stopPoller()

	r := newReceiver(e, handle, meter)
	var readErr error
	err = poller.Polling(func(int, netpoll.IOEvent, netpoll.IOFlags) error {
		start := perf.Now()
		readErr = r.drain()
		meter.busy.Add(int64(perf.Now() - start))
		if readErr != nil {
			return gneterrors.ErrEngineShutdown // Polling ignores errors of our own
		}
		return nil
	})
	switch {
	case e.closed.Load():
		return nil
	case readErr != nil:
		return os.NewSyscallError("recvmmsg", readErr)
	}
	return os.NewSyscallError("epoll_wait", err)
}

// startPoller returns nil, nil if the socket is already closed.
func (e *epollDriver) startPoller() (*netpoll.Poller, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed.Load() {
		return nil, nil
	}
	poller, err := netpoll.OpenPoller()
	if err != nil {
		return nil, err
	}
	const edgeTriggered = false // so drain may stop before it has seen EAGAIN
	if err := poller.AddRead(&netpoll.PollAttachment{FD: e.fd}, edgeTriggered); err != nil {
		return nil, errors.Join(err, poller.Close())
	}
	e.poller = poller
	return poller, nil
}

func (e *epollDriver) stopPoller() {
	e.mu.Lock()
	defer e.mu.Unlock()
	_ = e.poller.Close() // nothing is lost if this fails
	e.poller = nil
}

func (e *epollDriver) close() (err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closed.Store(true)
	for e.calls.Load() != 0 {
		runtime.Gosched() // brief: no call blocks
	}
	if e.poller != nil {
		stop := func(any) error { return gneterrors.ErrEngineShutdown }
		err = errors.Join(e.poller.Delete(e.fd), e.poller.Trigger(queue.HighPriority, stop, nil))
	}
	return errors.Join(err, os.NewSyscallError("close", unix.Close(e.fd)))
}

// transfer is recvmmsg or sendmmsg, and fails with EBADF after close.
func (e *epollDriver) transfer(call uintptr, headers []mmsghdr) (int, error) {
	if e.closed.Load() { // else busy callers could keep calls above zero
		return 0, unix.EBADF
	}
	e.calls.Add(1)
	defer e.calls.Add(-1)
	for !e.closed.Load() {
		switch n, errno := mmsg(call, e.fd, headers); errno {
		case 0:
			return n, nil
		case unix.EINTR:
		default:
			return 0, errno
		}
	}
	return 0, unix.EBADF
}
