package netio

import (
	"net"
	"runtime"
	"syscall"
)

// growBuffers asks for WantedBuffer both ways and returns what it got.
func growBuffers(conn *net.UDPConn) (read, write int) {
	// Linux silently clamps a request that is too big; the BSDs refuse it.
	for _, set := range []func(int) error{conn.SetReadBuffer, conn.SetWriteBuffer} {
		for size := WantedBuffer; size >= 64<<10 && set(size) != nil; {
			size /= 2
		}
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, 0
	}
	_ = raw.Control(func(fd uintptr) { // fails only on a closed socket
		read = bufferSize(syscall.GetsockoptInt, fd, syscall.SO_RCVBUF)
		write = bufferSize(syscall.GetsockoptInt, fd, syscall.SO_SNDBUF)
	})
	return read, write
}

// bufferSize is generic because a descriptor has another type on Windows.
func bufferSize[FD ~int | ~uintptr](get func(FD, int, int) (int, error), fd uintptr, option int) int {
	size, err := get(FD(fd), syscall.SOL_SOCKET, option)
	switch {
	case err != nil:
		return 0
	case runtime.GOOS == "linux":
		return size / 2 // it reports double, to cover its own bookkeeping
	}
	return size
}
