package netio

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// batchSize is the most datagrams in one system call.
const batchSize = 64

// mmsghdr is the kernel's struct of that name, which x/sys lacks. Go pads it
// as C does, on 32 and 64 bits.
type mmsghdr struct {
	unix.Msghdr
	size uint32
}

// messages is the memory that the kernel reads or fills for one batch. It
// points into itself, so it must not be copied.
type messages struct {
	headers   [batchSize]mmsghdr
	payloads  [batchSize]unix.Iovec
	envelopes [batchSize]envelope
}

func newMessages() *messages {
	m := new(messages)
	for i := range m.headers {
		h := &m.headers[i]
		h.Name = &m.envelopes[i].name[0]
		h.Control = (*byte)(unsafe.Pointer(&m.envelopes[i].control))
		h.Iov = &m.payloads[i]
		h.SetIovlen(1)
	}
	return m
}

// set points message i at data, and says how much of its envelope counts.
func (m *messages) set(i int, data []byte, nameSize, controlSize int) {
	m.payloads[i].Base = unsafe.SliceData(data)
	m.payloads[i].SetLen(len(data))
	m.headers[i].Namelen = uint32(nameSize)
	m.headers[i].SetControllen(controlSize)
}

// mmsg makes the call SYS_RECVMMSG or SYS_SENDMMSG, without blocking.
func mmsg(call uintptr, fd int, headers []mmsghdr) (int, unix.Errno) {
	n, _, errno := unix.Syscall6(call, uintptr(fd), uintptr(unsafe.Pointer(&headers[0])), uintptr(len(headers)), unix.MSG_DONTWAIT, 0, 0)
	return int(n), errno
}
