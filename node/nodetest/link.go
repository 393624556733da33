package nodetest

import (
	"math/rand/v2"
	"slices"
	"time"
)

// Link is how bad a network path is, the same both ways. The zero Link is perfect.
type Link struct {
	RoundTrip time.Duration
	Jitter    time.Duration // how far a round trip can be from that, either way; it reorders datagrams
	Loss      float64       // the share of datagrams that never arrive, each way
	Duplicate float64       // the share that arrive twice
	// Burst, if not zero, makes that loss come in spells of this length, in which nothing arrives.
	Burst time.Duration
	// ByteRate, if not zero, is the bytes a second that the path carries. Datagrams queue for it, and
	// are lost once the queue is a second long.
	ByteRate int
}

// Wire is one direction of a Link.
type Wire struct {
	random  *rand.Rand
	flying  []flying // in order of arrival
	spare   [][]byte
	clearAt time.Duration // when the queue for ByteRate will be empty

	losing   bool
	spellEnd time.Duration
}

type flying struct {
	arrival time.Duration
	data    []byte
}

// NewWire returns an empty wire whose luck follows from the seed and the stream.
func NewWire(seed, stream uint64) *Wire { return &Wire{random: rand.New(rand.NewPCG(seed, stream))} }

// Send puts a copy of a datagram on the wire.
func (w *Wire) Send(link Link, now time.Duration, datagram []byte) {
	if link.ByteRate > 0 {
		const headers = 28
		if w.clearAt > now+time.Second {
			return
		}
		w.clearAt = max(w.clearAt, now) + time.Second*time.Duration(len(datagram)+headers)/time.Duration(link.ByteRate)
		now = w.clearAt
	}
	if link.Burst == 0 || now >= w.spellEnd {
		w.losing, w.spellEnd = w.random.Float64() < link.Loss, now+link.Burst
	}
	if w.losing {
		return
	}
	w.launch(link, now, datagram)
	if w.random.Float64() < link.Duplicate {
		w.launch(link, now, datagram)
	}
}

func (w *Wire) launch(link Link, now time.Duration, datagram []byte) {
	jitter := time.Duration(w.random.Int64N(int64(max(link.Jitter, 0))+1)) - link.Jitter/2
	f := flying{arrival: now + max(0, link.RoundTrip/2+jitter)}
	if n := len(w.spare); n > 0 {
		f.data, w.spare = w.spare[n-1], w.spare[:n-1]
	}
	f.data = append(f.data[:0], datagram...)
	i := len(w.flying)
	for i > 0 && w.flying[i-1].arrival > f.arrival {
		i--
	}
	w.flying = slices.Insert(w.flying, i, f)
}

// Deliver hands over, in order, the datagrams that have arrived by now. Each is valid during its call,
// which must not send on this wire.
func (w *Wire) Deliver(now time.Duration, deliver func(arrival time.Duration, datagram []byte)) {
	n := 0
	for ; n < len(w.flying) && w.flying[n].arrival <= now; n++ {
		deliver(w.flying[n].arrival, w.flying[n].data)
		w.spare = append(w.spare, w.flying[n].data)
	}
	w.flying = slices.Delete(w.flying, 0, n)
}
