package tune

import (
	"context"
	"math/bits"
)

// Capacity is the outcome of a search for the most players, or matches, that fit.
type Capacity struct {
	Fits   int     `json:"fits"`           // the most that did in a trial; zero if none did
	Fails  int     `json:"fails,omitzero"` // the fewest that did not; zero if the search reached its limit
	Trials []Trial `json:"trials"`
}

// precision is the share, as a divisor, to within which a capacity is sought. Trials differ by more.
const precision = 8

// stepsOf is about how many trials a search up to a limit takes.
func stepsOf(limit int) int { return min(bits.Len(uint(limit)), 6) }

// search doubles a count of the first trial's load while that fits, and then halves the gap.
func (t *tuner) search(ctx context.Context, first Trial, limit int, count func(*Load) *int) (*Capacity, error) {
	if limit == 0 {
		return nil, nil
	}
	c := new(Capacity)
	for trial := first; ; {
		load := trial.Load
		if c.Trials = append(c.Trials, trial); trial.Fits {
			c.Fits = *count(&load)
		} else {
			c.Fails = *count(&load)
		}
		if *count(&load) = c.next(limit); *count(&load) == 0 {
			return c, nil
		}
		var err error
		if trial, err = t.try(ctx, load); err != nil {
			return c, err
		}
	}
}

// next returns the count to try, or zero if there is no more to learn.
func (c *Capacity) next(limit int) int {
	switch {
	case c.Fits >= limit:
		return 0
	case c.Fails == 0:
		return min(2*c.Fits, limit)
	case c.Fails-c.Fits <= max(1, c.Fits/precision):
		return 0
	default:
		return min((c.Fits+c.Fails)/2, limit)
	}
}
