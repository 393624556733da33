//go:build cgo

package main

// #include "glue.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/internal/foreign"
)

// session is a repnode_client. All but use belongs to the call that has made that inCall.
type session struct {
	*client.Foreign // nil until it has joined
	use             atomic.Int32

	dialled    chan dialled // nil once that is taken
	cancelDial context.CancelFunc
	refused    error // why it did not join
	broken     bool  // by a panic
	handles    []uint64

	events []C.repnode_event // in C's heap, as are these
	json   unsafe.Pointer
	texts  map[string]*C.char
}

type dialled struct {
	client *client.Client
	err    error
}

func (s *session) give(handle uint64, n *named) {
	n.session, s.handles = s, append(s.handles, handle)
	handles.Store(handle, n)
}

// text lends a string for the life of the session.
func (s *session) text(text string) *C.char {
	if s.texts[text] == nil {
		s.texts[text] = C.CString(text)
	}
	return s.texts[text]
}

//export repnode_connect
func repnode_connect(abi C.uint32_t, joinString *C.const_char, out *C.repnode_client) C.int32_t {
	return guard("connect", func() (int, error) {
		if out == nil {
			return 0, null("client")
		}
		switch *out = 0; {
		case abi != C.REPNODE_ABI:
			return 0, fmt.Errorf("the program was built for ABI %d, and this library has %d", abi, C.REPNODE_ABI)
		case joinString == nil:
			return 0, null("join_string")
		}
		join := C.GoString(joinString)
		if err := client.CheckJoin(join); err != nil {
			return 0, err
		}
		ctx, cancel := context.WithCancel(context.Background())
		s, handle := &session{dialled: make(chan dialled, 1), cancelDial: cancel, texts: map[string]*C.char{}}, newHandle()
		go dial(ctx, join, s.dialled)
		s.give(handle, &named{kind: aClient})
		*out = C.repnode_client(handle)
		return 0, nil
	})
}

func dial(ctx context.Context, join string, done chan<- dialled) {
	var d dialled
	defer func() {
		if fault := recover(); fault != nil {
			d.err = internal(fault)
		}
		done <- d
	}()
	if d.client, d.err = client.Dial(ctx, join); d.err != nil {
		d.err = failure{d.err, C.REPNODE_E_ENDED}
	}
}

//export repnode_update
func repnode_update(handle C.repnode_client, waitMillis C.uint32_t, out **C.const_event) C.int32_t {
	return using("update", handle, aClient, func(n *named) (int, error) {
		if out == nil {
			return 0, null("events")
		}
		store(out, nil)
		events, err := n.update(time.Duration(waitMillis) * time.Millisecond)
		if len(events) == 0 {
			return 0, err
		}
		store(out, n.lendEvents(events))
		return len(events), nil
	})
}

var joinedEvent = []foreign.Event{{Kind: C.REPNODE_JOINED}}

func (s *session) update(wait time.Duration) ([]foreign.Event, error) {
	switch {
	case s.broken:
		return nil, errBroken
	case s.Foreign != nil:
		if s.Forget(); wait > 0 {
			s.Wait(wait)
		}
		err := s.Update()
		return s.Events(), err
	case s.dialled != nil && (wait > 0 || len(s.dialled) > 0):
		select {
		case d := <-s.dialled:
			if s.take(d); s.refused == nil {
				return joinedEvent, nil
			}
		case <-time.After(max(wait, time.Millisecond)):
		}
	}
	return nil, s.refused
}

func (s *session) take(d dialled) {
	if s.dialled, s.refused = nil, d.err; d.err == nil {
		s.Foreign = client.NewForeign(d.client, heap)
	}
}

func (s *session) lendEvents(events []foreign.Event) *C.repnode_event {
	if len(events) > len(s.events) {
		block := heap(unsafe.Pointer(unsafe.SliceData(s.events)), 2*len(events)*C.sizeof_repnode_event)
		s.events = unsafe.Slice((*C.repnode_event)(block), 2*len(events))
		clear(unsafe.Slice((*byte)(block), len(s.events)*C.sizeof_repnode_event)) // Go reads a pointer before it overwrites it
	}
	for i, e := range events {
		s.events[i] = C.repnode_event{
			kind: C.uint32_t(e.Kind), _type: C.repnode_type(e.Tag), object: C.repnode_id(e.Object), detail: C.uint64_t(e.Detail),
			value: e.Value, was: e.Was,
		}
	}
	return &s.events[0]
}

// store writes a struct to the caller's memory as bytes, since Go would take what is there for pointers.
func store[T any](to *T, value T) {
	size := unsafe.Sizeof(value)
	copy(unsafe.Slice((*byte)(unsafe.Pointer(to)), size), unsafe.Slice((*byte)(unsafe.Pointer(&value)), size))
}

func flag(set bool) C.uint32_t {
	if set {
		return 1
	}
	return 0
}

//export repnode_get_status
func repnode_get_status(handle C.repnode_client, out *C.repnode_status, size C.uint32_t) C.int32_t {
	return using("get_status", handle, aClient, func(n *named) (int, error) {
		err := checkValue("status", unsafe.Pointer(out), size, C.sizeof_repnode_status)
		if err == nil {
			store(out, n.status())
		}
		return 0, err
	})
}

func (s *session) status() C.repnode_status {
	status, ended := C.repnode_status{state: C.REPNODE_JOINING}, s.refused
	var player, reason string
	if s.Foreign != nil {
		clock, stats := s.Clock(), s.Stats()
		status = C.repnode_status{
			state: C.REPNODE_PLAYING + flag(s.Resuming()), tick_rate: C.uint32_t(s.TickRate()), synced: flag(clock.Synced),
			tick: C.uint64_t(s.Tick()), input_tick: C.uint64_t(s.InputTick()), time: C.double(clock.Tick), render_time: C.double(clock.Render),
			round_trip: C.double(clock.RoundTrip.Seconds()), jitter: C.double(clock.Jitter.Seconds()), loss: C.double(clock.Loss),
			packets: C.uint64_t(stats.Packets), bytes: C.uint64_t(stats.Bytes), late: C.uint64_t(stats.Late), cancelled: C.uint64_t(stats.Cancelled),
			bytes_sent: C.uint64_t(stats.BytesSent), updates: C.uint64_t(stats.Updates), corrections: C.uint64_t(s.Corrections()),
		}
		player, ended = s.Player(), s.Err()
	}
	if ended != nil {
		status.state, status.cause, reason = C.REPNODE_ENDED, C.REPNODE_UNREACHABLE, ended.Error()
		if why, ok := errors.AsType[*client.Reason](ended); ok {
			status.cause = C.uint32_t(why.Cause)
		}
	}
	status.player, status.reason = s.text(player), s.text(reason)
	return status
}

//export repnode_close
func repnode_close(handle C.repnode_client) C.int32_t {
	return using("close", handle, aClient, func(n *named) (int, error) { return 0, n.close() })
}

//export repnode_close_all
func repnode_close_all() C.int32_t {
	return guard("close_all", func() (count int, _ error) {
		handles.Range(func(_ uint64, n *named) bool {
			if n.use.CompareAndSwap(idle, inCall) {
				_ = n.close() // nobody is left to hear of lost messages
				count++
			}
			return true
		})
		return count, nil
	})
}

func (s *session) close() (err error) {
	s.use.Store(freed)
	for _, handle := range s.handles {
		handles.Delete(handle)
	}
	if s.cancelDial(); s.dialled != nil {
		s.take(<-s.dialled)
	}
	if s.Foreign != nil {
		if err = s.Close(); err != nil {
			err = failure{err, C.REPNODE_E_ENDED}
		}
		if !s.broken { // or its lists may name what is freed already
			s.Release()
		}
	}
	C.free(unsafe.Pointer(unsafe.SliceData(s.events)))
	C.free(s.json)
	for _, text := range s.texts {
		C.free(unsafe.Pointer(text))
	}
	return err
}
