package perf

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// alarm is a timerfd. An idle Go program waits for its timers in epoll_wait, which counts in whole
// milliseconds, so they fire up to one late; a timerfd ends that wait on time. Sleeping in a system call
// would be as exact, but would keep the goroutine's processor from the shard that it has just woken.
type alarm struct {
	fd   int
	file *os.File
	conn syscall.RawConn // whose errors, unlike the file's, are not allocated
	rung func(uintptr) bool
}

func (a *alarm) open() (err error) {
	if a.fd, err = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC); err != nil {
		return os.NewSyscallError("timerfd_create", err)
	}
	var count [8]byte
	a.rung = func(fd uintptr) bool {
		_, err := unix.Read(int(fd), count[:])
		return err == nil
	}
	a.file = os.NewFile(uintptr(a.fd), "timerfd")
	a.conn, err = a.file.SyscallConn()
	return err
}

// sleep sets a Go timer too, since a busy program looks at those far more often than at its descriptors.
// Whichever ends the wait, the caller goes by the clock, so no error matters.
func (a *alarm) sleep(span time.Duration) {
	_ = unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(span))}, nil)
	_ = a.file.SetReadDeadline(time.Now().Add(span))
	_ = a.conn.Read(a.rung)
}

func (a *alarm) close() error { return a.file.Close() }
