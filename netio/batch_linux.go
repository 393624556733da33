package netio

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/repnode/repnode/internal/secure"
)

// receiver reads batches. The goroutine in Serve owns it.
type receiver struct {
	*messages
	driver  *epollDriver
	handle  func([]Datagram)
	meter   *meter
	batch   [batchSize]Datagram
	buffers [batchSize][secure.MaxDatagram]byte
}

func newReceiver(e *epollDriver, handle func([]Datagram), meter *meter) *receiver {
	r := &receiver{messages: newMessages(), driver: e, handle: handle, meter: meter}
	for i := range batchSize {
		r.arm(i)
	}
	return r
}

// arm offers all of message i's memory again: recvmmsg overwrites the sizes.
func (r *receiver) arm(i int) {
	r.set(i, r.buffers[i][:], unix.SizeofSockaddrInet6, unix.CmsgSpace(unix.SizeofInet6Pktinfo))
}

// drain hands on what is waiting. A short batch means that there is no more.
func (r *receiver) drain() error {
	for {
		n, err := r.driver.transfer(unix.SYS_RECVMMSG, r.headers[:])
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.ENOMEM) {
			return nil
		}
		batch := r.batch[:0]
		for i := range n {
			if h := &r.headers[i]; h.Flags&unix.MSG_TRUNC != 0 {
				r.meter.oversize.Add(1)
			} else {
				path := r.envelopes[i].path(int(h.Controllen))
				batch = append(batch, Datagram{Path: path, Data: r.buffers[i][:h.size:h.size]})
			}
			r.arm(i)
		}
		if len(batch) > 0 {
			r.handle(batch)
		}
		if n < batchSize {
			return err
		}
	}
}
