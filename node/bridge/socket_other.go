//go:build !linux

package bridge

import (
	"net"
	"syscall"
)

// startPrivate leaves a socket's file to the umask until its permissions are set.
func startPrivate(string, string, syscall.RawConn) error { return nil }

// direct leaves all writing to a Conn's goroutine.
type direct struct{}

func (direct) init(net.Conn) {}

func (direct) write([]byte) int { return 0 }
