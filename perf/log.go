package perf

import (
	"sync/atomic"
	"time"
)

// LogTicks is how many ticks a Log keeps.
const LogTicks = 1024

// Log is the samples of the last ticks. One goroutine adds to it, and any may read; none waits.
type Log struct {
	count   atomic.Uint64
	samples [LogTicks + 1][Phases]atomic.Int64 // the one more is being written
}

// Add appends a tick's sample.
func (l *Log) Add(s Sample) {
	s[Replicate] = s[Publish] + s[Gather] + s[Write]
	to := &l.samples[l.count.Load()%uint64(len(l.samples))]
	for p, d := range s {
		to[p].Store(int64(d))
	}
	l.count.Add(1)
}

// Count returns how many samples were ever added.
func (l *Log) Count() uint64 { return l.count.Load() }

// Read visits the samples from number from on that are still kept, and returns the number of the next.
func (l *Log) Read(from uint64, visit func(Sample)) (next uint64) {
	end := l.Count()
	for number := max(from, end-min(end, LogTicks)); number < end; number++ {
		var s Sample
		for p := range s {
			s[p] = time.Duration(l.samples[number%uint64(len(l.samples))][p].Load())
		}
		if l.Count()-number <= LogTicks { // else it was overwritten meanwhile
			visit(s)
		}
	}
	return end
}
