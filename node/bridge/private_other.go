//go:build !linux

package bridge

import "syscall"

// startPrivate leaves a socket's file to the umask until its permissions are set.
func startPrivate(string, string, syscall.RawConn) error { return nil }
