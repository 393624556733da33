package bridge

import (
	"cmp"
	"syscall"
)

// startPrivate keeps others from a socket's file until its permissions are set, whatever the umask: Linux
// gives the file the mode that the socket had before it was bound.
func startPrivate(_, _ string, socket syscall.RawConn) error {
	var err error
	controlErr := socket.Control(func(fd uintptr) { err = syscall.Fchmod(int(fd), 0o600) })
	return cmp.Or(controlErr, err)
}
