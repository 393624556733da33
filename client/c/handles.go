//go:build cgo

package main

// #include "glue.h"
import "C"

import (
	"sync/atomic"
	"unsafe"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/repnode/repnode/client"
)

// kind is what a handle names, as an error puts it.
type kind string

const (
	aClient   kind = "a client"
	aClass    kind = "a class"
	aReceived kind = "a message from the node"
	aSender   kind = "a message to the node"
	anInput   kind = "the input"
)

// named is what a handle names: a client, or one of its types.
type named struct {
	*session
	kind kind
	size int // of the caller's struct

	class *client.ForeignClass
	send  func(on uint64, message unsafe.Pointer) error
	input []byte
}

var (
	handles    = xsync.NewMapOf[uint64, *named]()
	lastHandle atomic.Uint64
)

// newHandle starts high, so that an object's id or an index is not taken for a handle.
func newHandle() uint64 { return 1<<48 + lastHandle.Add(1) }

// The uses of a session.
const (
	idle = iota
	inCall
	freed
)

// using runs a call with its session to itself.
func using(name string, handle C.uint64_t, want kind, call func(*named) (int, error)) C.int32_t {
	return guard(name, func() (int, error) {
		n, err := acquire(uint64(handle), want)
		if err != nil {
			return 0, err
		}
		returned := false
		defer func() {
			n.broken = n.broken || !returned
			n.use.CompareAndSwap(inCall, idle)
		}()
		count, err := call(n)
		returned = true
		return count, err
	})
}

func acquire(handle uint64, want kind) (*named, error) {
	n, ok := handles.Load(handle)
	switch {
	case ok && n.kind != want:
		return nil, fail(C.REPNODE_E_HANDLE, "handle %#x is %s, not %s", handle, n.kind, want)
	case ok && n.use.CompareAndSwap(idle, inCall):
		return n, nil
	case ok && n.use.Load() != freed:
		return nil, fail(C.REPNODE_E_BUSY, "the client is in another call, on another thread or around a step function")
	default:
		return nil, fail(C.REPNODE_E_HANDLE, "handle %#x is not %s: it was closed, or never given out", handle, want)
	}
}

// joined is using for a call that needs the node's schema.
func joined(name string, handle C.uint64_t, want kind, call func(*named) (int, error)) C.int32_t {
	return using(name, handle, want, func(n *named) (int, error) {
		switch {
		case n.broken:
			return 0, errBroken
		case n.Foreign != nil:
			return call(n)
		case n.refused != nil:
			return 0, n.refused
		default:
			return 0, fail(C.REPNODE_E_JOINING, "the client has not joined yet: wait for REPNODE_JOINED")
		}
	})
}

var errBroken = internal("an earlier call failed; close the client")

// live is joined for a call that needs the connection, and returns no count.
func live(name string, handle C.uint64_t, want kind, call func(*named) error) C.int32_t {
	return joined(name, handle, want, func(n *named) (int, error) {
		if err := n.Err(); err != nil {
			return 0, err
		}
		return 0, call(n)
	})
}
