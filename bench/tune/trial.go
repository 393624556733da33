package tune

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/repnode/repnode/bench"
	"github.com/repnode/repnode/bench/scene"
	"github.com/repnode/repnode/perf"
)

// Setting is a point of the sweep.
type Setting struct {
	GOMAXPROCS int `json:"gomaxprocs"`
	Shards     int `json:"shards"`
}

// Load is what a trial runs: so many matches at once, each with so many players and the same setting.
type Load struct {
	Setting
	Players int `json:"players"`
	Matches int `json:"matches"`
}

func (l Load) String() string {
	return fmt.Sprintf("GOMAXPROCS %d, shards %d, %d × %d players", l.GOMAXPROCS, l.Shards, l.Matches, l.Players)
}

// Match is what was measured of one match.
type Match struct {
	Result bench.Result
	Phases perf.Table
}

// Measure runs the matches of a load together. The scene has the load's players and shards.
type Measure func(ctx context.Context, scene bench.Options, load Load) ([]Match, error)

// Trial is how a load went. Each time is that of the worst match, in microseconds, and counts are of all.
type Trial struct {
	Load
	P50      float64 `json:"p50_us"` // of the budget's phase
	P99      float64 `json:"p99_us"`
	LateP99  float64 `json:"tick_late_p99_us"`
	Missed   int     `json:"missed_ticks"`
	Shed     int     `json:"shed_ticks"`
	MemoryMB float64 `json:"peak_rss_mb"` // of the largest node
	Fits     bool    `json:"fits"`
	Why      string  `json:"why,omitzero"` // it does not
}

const (
	// mostLate is how late ticks may begin. Matches that queue for a core show it here and in no phase.
	mostLate = scene.TickLength / 4
	// leastBotPace is the share of ticks that the bots must answer for their node to have had its full load.
	leastBotPace = 0.9
)

// judge takes a load that could not be run for one that does not fit, if a smaller one might.
func judge(load Load, matches []Match, err error, budget perf.Budget) (Trial, error) {
	t, pace := Trial{Load: load}, 1.0
	if failure, ok := errors.AsType[*matchFailure](err); ok {
		t.Why = "it could not be run: " + failure.Error()
		return t, nil
	} else if err != nil {
		return t, err
	}
	var worst time.Duration
	for _, m := range matches {
		if m.Result.Wrong != "" {
			return t, fmt.Errorf("with %v, a mirror was wrong: %s", load, m.Result.Wrong)
		}
		spread := m.Phases[budget.Phase]
		worst, pace = max(worst, spread.P99), min(pace, m.Result.BotFramesPerTick)
		t.P50, t.LateP99 = max(t.P50, perf.Micros(spread.P50)), max(t.LateP99, perf.Micros(m.Phases[perf.Late].P99))
		t.Missed, t.Shed, t.MemoryMB = t.Missed+m.Result.MissedTicks, t.Shed+m.Result.ShedTicks, max(t.MemoryMB, m.Result.PeakRSSMB)
	}
	switch t.P99 = perf.Micros(worst); {
	case t.Shed > 0:
		t.Why = fmt.Sprintf("overloaded: %d ticks shed, %d missed", t.Shed, t.Missed)
	case t.Missed > 0:
		t.Why = fmt.Sprintf("%d ticks missed", t.Missed)
	case worst > budget.Limit:
		t.Why = "over the budget"
	case t.LateP99 > perf.Micros(mostLate):
		t.Why = "ticks began late"
	case pace < leastBotPace:
		t.Why = "the bots fell behind, not the node"
	default:
		t.Fits = true
	}
	return t, nil
}
