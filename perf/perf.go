// Package perf times the phases of a tick and keeps their distributions. It also holds ticks to their time:
// deadlines, what to do in overload, and CPU pinning.
//
// A [Stopwatch] and a [Profile] each belong to one goroutine; a [Sample] is a plain value that
// crosses between them. Nothing here allocates after it is made.
package perf

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// Phase is a part of a tick.
type Phase uint8

// The phases. Each is summed over the owner and all shards, except Wall and Late.
const (
	Receive   Phase = iota // reading and decrypting
	Publish                // polling, quantising, shared encoding, building the frame
	Gather                 // grid upkeep, queries, filters, who entered and left
	Write                  // handling acks, prioritising, filling packets
	Seal                   // encrypting
	Send                   // system calls out
	Replicate              // Publish, Gather and Write together
	Wall                   // from the game's last write until the last packet is handed off
	Late                   // from when the tick was due until it began

	Phases = iota
)

var phaseNames = [Phases]string{"receive", "publish", "gather", "write", "seal", "send", "replicate", "tick_wall", "tick_late"}

func (p Phase) String() string { return phaseNames[p] }

// Sample is the time that one tick spent in each phase.
type Sample [Phases]time.Duration

// Merge adds another goroutine's share of the same tick.
func (s *Sample) Merge(other *Sample) {
	for p := range Wall {
		s[p] += other[p]
	}
	s[Wall] = max(s[Wall], other[Wall])
}

// Work returns the time that was spent in all.
func (s *Sample) Work() (work time.Duration) {
	for p := range Replicate {
		work += s[p]
	}
	return work
}

var epoch = time.Now()

// Now reads the monotonic clock.
func Now() time.Duration { return time.Since(epoch) }

// Stopwatch splits time into phases.
type Stopwatch struct {
	Sample
	last time.Duration
}

// Start begins a lap.
func (s *Stopwatch) Start() { s.last = Now() }

// Lap books the time since the last lap to a phase, and begins the next.
func (s *Stopwatch) Lap(p Phase) {
	now := Now()
	s.Sample[p] += now - s.last
	s.last = now
}

// Last returns when the current lap began.
func (s *Stopwatch) Last() time.Duration { return s.last }

// Spread is a distribution of times, to within one percent.
type Spread struct {
	P50, P99, Max time.Duration
}

// Profile is the distribution of each phase over many ticks.
type Profile struct {
	histograms [Phases]*hdrhistogram.Histogram
}

const longest = time.Minute

// NewProfile returns an empty profile.
func NewProfile() *Profile {
	p := new(Profile)
	for i := range p.histograms {
		p.histograms[i] = hdrhistogram.New(1, int64(longest), 2)
	}
	return p
}

// Record adds one tick.
func (p *Profile) Record(s Sample) {
	s[Replicate] = s[Publish] + s[Gather] + s[Write]
	for i, d := range s {
		_ = p.histograms[i].RecordValue(int64(min(max(d, 0), longest))) // it refuses only what is out of range
	}
}

// Reset forgets all ticks.
func (p *Profile) Reset() {
	for _, h := range p.histograms {
		h.Reset()
	}
}

// Ticks returns how many were recorded.
func (p *Profile) Ticks() int { return int(p.histograms[0].TotalCount()) }

// Table returns the spread of each phase.
func (p *Profile) Table() (t Table) {
	for i, h := range p.histograms {
		t[i] = Spread{time.Duration(h.ValueAtQuantile(50)), time.Duration(h.ValueAtQuantile(99)), time.Duration(h.Max())}
	}
	return t
}

// Table is the spread of each phase.
type Table [Phases]Spread

// Print writes the table in microseconds.
func (t Table) Print(w io.Writer) error {
	columns := tabwriter.NewWriter(w, 10, 0, 2, ' ', tabwriter.AlignRight)
	text := "µs a tick\tp50\tp99\tmax\t\n"
	for p, s := range t {
		text += fmt.Sprintf("%s\t%.1f\t%.1f\t%.1f\t\n", Phase(p), Micros(s.P50), Micros(s.P99), Micros(s.Max))
	}
	if _, err := io.WriteString(columns, text); err != nil {
		return err
	}
	return columns.Flush()
}

// Micros returns d in microseconds.
func Micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

// Budget is the most that the 99th percentile of a phase may take. A zero Limit is none.
type Budget struct {
	Phase Phase
	Limit time.Duration
}

// MatchBudget is the aim for a match of 1,000 moving objects and 100 players.
var MatchBudget = Budget{Gather, 300 * time.Microsecond}

// Check returns an error if the table misses the budget.
func (b Budget) Check(t Table) error {
	if took := t[b.Phase].P99; b.Limit > 0 && took > b.Limit {
		return fmt.Errorf("%s p99 is %v, over its budget of %v", b.Phase, took, b.Limit)
	}
	return nil
}
