package wire

import (
	"encoding/binary"
	"time"

	"github.com/repnode/repnode/pool"
)

// Window is how many segments of a channel can be on their way.
const Window = 64

const (
	firstTimeout = 250 * time.Millisecond
	maxTimeout   = 3 * time.Second
	// timeoutMargin covers a peer that answers only at its next tick.
	timeoutMargin = 20 * time.Millisecond
)

// Sender is the sending half of a reliable channel. It frames messages into a stream, cuts the
// stream into numbered segments, and sends each until it is acknowledged.
type Sender struct {
	stream    []byte // from offset origin on
	origin    uint64
	delivered uint64 // the peer has taken all before this offset
	cut       uint64 // segments reach this offset

	segments pool.Queue[segment]
	first    uint16 // the number of the oldest

	roundTrip, variation, timeout time.Duration
}

type segment struct {
	start, end   uint64
	sentAt       time.Duration
	held, resent bool
}

// Queue adds a message.
func (s *Sender) Queue(message []byte) {
	s.stream = append(binary.AppendUvarint(s.stream, uint64(len(message))), message...)
}

// Queued returns the offset at which the last message ends.
func (s *Sender) Queued() uint64 { return s.origin + uint64(len(s.stream)) }

// Delivered returns the offset up to which the peer has taken the stream.
func (s *Sender) Delivered() uint64 { return s.delivered }

// Backlog returns the bytes that are not delivered yet.
func (s *Sender) Backlog() int { return int(s.Queued() - s.delivered) }

// next returns a segment that is due again, or else a new one of at most size bytes, or no data.
func (s *Sender) next(now time.Duration, size int) (number uint16, data []byte) {
	if s.timeout == 0 {
		s.timeout = firstTimeout
	}
	for i := range s.segments.Len() {
		// The oldest goes again even if the peer holds it, in case the news that it moved on was lost.
		if g := s.segments.At(i); (!g.held || i == 0) && now-g.sentAt >= s.timeout {
			g.sentAt, g.resent = now, true
			return s.first + uint16(i), s.stream[g.start-s.origin : g.end-s.origin]
		}
	}
	if s.cut == s.Queued() || s.segments.Len() == Window {
		return 0, nil
	}
	start := s.cut
	s.cut = min(start+uint64(size), s.Queued())
	*s.segments.Push() = segment{start: start, end: s.cut, sentAt: now}
	return s.first + uint16(s.segments.Len()-1), s.stream[start-s.origin : s.cut-s.origin]
}

// acknowledge takes the news that the peer has taken all before segment next, and holds those in
// the mask from there on. News that is old, or of segments never sent, is ignored.
func (s *Sender) acknowledge(now time.Duration, next uint16, held uint64) {
	taken := int(next - s.first)
	if taken > s.segments.Len() {
		return
	}
	var newest *segment
	for i := range s.segments.Len() {
		if g := s.segments.At(i); !g.held && (i < taken || held>>(i-taken)&1 != 0) {
			g.held, newest = true, g
		}
	}
	if newest != nil {
		s.measure(now, newest)
	}
	if taken == 0 {
		return
	}
	s.delivered, s.first = s.segments.At(taken-1).end, next
	s.segments.Pop(taken)
	if done := int(s.delivered - s.origin); done == len(s.stream) {
		s.stream, s.origin = pool.Reuse(s.stream), s.delivered
	} else if done > len(s.stream)/2 {
		s.stream, s.origin = append(s.stream[:0], s.stream[done:]...), s.delivered
	}
}

func (s *Sender) measure(now time.Duration, g *segment) {
	if g.resent { // either copy may have been answered, so the timeout may be too short
		s.timeout = min(s.timeout+s.timeout/4, maxTimeout)
		return
	}
	sample := min(now-g.sentAt, s.timeout) // any longer, and it was this end that stalled
	if s.roundTrip == 0 {
		s.roundTrip, s.variation = sample, sample/4
	}
	s.variation += ((sample - s.roundTrip).Abs() - s.variation) / 4
	s.roundTrip += (sample - s.roundTrip) / 8
	s.timeout = min(s.roundTrip+2*s.variation+timeoutMargin, maxTimeout)
}
