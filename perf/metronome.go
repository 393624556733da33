package perf

import "time"

// Metronome keeps ticks to absolute deadlines, so that one that is late does not put off those after it.
// It belongs to one goroutine.
type Metronome struct {
	alarm alarm
	due   time.Duration // the last beat, by Now; zero before the first
}

// NewMetronome returns a metronome whose first beat is whenever it is first waited for.
func NewMetronome() (*Metronome, error) {
	m := new(Metronome)
	return m, m.alarm.open()
}

// Wait sleeps until an interval after the last beat, and returns when that was, by Now. If later beats have
// passed as well, it gives up all but the newest, and returns how many it gave up. It allocates nothing.
func (m *Metronome) Wait(interval time.Duration) (due time.Duration, missed int) {
	if m.due == 0 {
		m.due = Now()
		return m.due, 0
	}
	due = m.due + interval
	for left := due - Now(); left > 0; left = due - Now() {
		m.alarm.sleep(left)
	}
	passed := (Now() - due) / interval
	m.due = due + passed*interval
	return due, int(passed)
}

// Close frees the metronome. It must not be waited for again.
func (m *Metronome) Close() error { return m.alarm.close() }
