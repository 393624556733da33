//go:build !unix

package bots

import "errors"

// socket exists only on Unix systems.
type socket struct{}

func dial(string) (*socket, error) { return nil, errors.New("--transport udp needs a Unix system") }

func (*socket) drain(func([]byte)) {}
func (*socket) write([]byte)       {}
func (*socket) close()             {}
