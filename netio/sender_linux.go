package netio

import (
	"errors"

	"golang.org/x/sys/unix"
)

// sender writes batches. Its Sender's goroutine owns it.
type sender struct {
	*messages
	driver *epollDriver
	runs   [batchSize][]Datagram // that each message carries
	singly *sender               // for a run that the kernel will not cut; nil if this one makes no runs
}

func (e *epollDriver) newSender() func([]Datagram) int {
	s := &sender{messages: newMessages(), driver: e}
	// A kernel that lacks the option would ignore it, and send a run as one datagram.
	if _, err := unix.GetsockoptInt(e.fd, unix.SOL_UDP, unix.UDP_SEGMENT); err == nil {
		s = &sender{messages: newMessages(), driver: e, singly: s}
	}
	return s.send
}

func (s *sender) send(batch []Datagram) (failed int) {
	for len(batch) > 0 {
		n := 0
		for n < batchSize && len(batch) > 0 {
			run, bytes := s.firstRun(batch)
			batch = batch[len(run):]
			e := &s.envelopes[n]
			nameSize, controlSize := e.address(run[0].Path, s.driver.ipv6)
			if nameSize == 0 {
				failed += len(run)
				continue
			}
			if len(run) > 1 {
				controlSize = e.segment(controlSize, len(run[0].Data))
			}
			s.set(n, run[0].Data[:bytes], nameSize, controlSize)
			s.runs[n] = run
			n++
		}
		failed += s.flush(n)
	}
	return failed
}

// maxRun keeps a run within the 64 KiB of one UDP payload.
const maxRun = 48

// firstRun returns the leading datagrams that can go as one message: they have one path, follow each other
// in memory, and all but the last have one size.
func (s *sender) firstRun(batch []Datagram) (run []Datagram, bytes int) {
	first, n := batch[0].Data, 1
	for bytes = len(first); s.singly != nil && n < min(len(batch), maxRun) && len(batch[n-1].Data) == len(first); n++ {
		next := batch[n].Data
		if len(next) == 0 || len(next) > len(first) || bytes+len(next) > cap(first) ||
			&first[:bytes+1][bytes] != &next[0] || batch[n].Path != batch[0].Path {
			break
		}
		bytes += len(next)
	}
	return batch[:n], bytes
}

// flush sends the first n messages. sendmmsg stops at one that fails, and reports an error only if that
// is the first, so each error skips exactly one.
func (s *sender) flush(n int) (failed int) {
	for i := 0; i < n; {
		sent, err := s.driver.transfer(unix.SYS_SENDMMSG, s.headers[i:n])
		switch {
		case err == nil:
			i += sent
		case len(s.runs[i]) > 1 && (errors.Is(err, unix.EIO) || errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EMSGSIZE)):
			// This route cannot, maybe because its peer has claimed a small MTU. That says nothing of others.
			failed += s.singly.send(s.runs[i])
			i++
		default:
			failed += len(s.runs[i])
			i++
		}
	}
	return failed
}
