package bridge

import (
	"cmp"
	"net"
	"syscall"
)

// startPrivate keeps others from a socket's file until its permissions are set, whatever the umask: Linux
// gives the file the mode that the socket had before it was bound.
func startPrivate(_, _ string, socket syscall.RawConn) error {
	var err error
	controlErr := socket.Control(func(fd uintptr) { err = syscall.Fchmod(int(fd), 0o600) })
	return cmp.Or(controlErr, err)
}

// direct writes to a socket without ever waiting. Under TLS it writes nothing.
type direct struct {
	socket syscall.RawConn
	try    func(fd uintptr) // made once, since a closure would be allocated for each write
	data   []byte
	wrote  int
}

func (d *direct) init(socket net.Conn) {
	if plain, ok := socket.(syscall.Conn); ok {
		d.socket, _ = plain.SyscallConn()
	}
	d.try = func(fd uintptr) { d.wrote, _ = syscall.Write(int(fd), d.data) }
}

// write returns how much the socket took. An error is left for whoever writes the rest to meet.
func (d *direct) write(data []byte) int {
	if d.data, d.wrote = data, 0; d.socket != nil {
		_ = d.socket.Control(d.try)
	}
	return max(d.wrote, 0)
}
