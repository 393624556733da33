package admin_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/node/admin"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/perf"
)

// busyMatch has played for 20 s, with a pawn that moves and a player on a lossy link.
func busyMatch(t *testing.T) *match {
	m := newMatch(t, admin.Config{Budgets: []perf.Budget{{Phase: perf.Replicate, Limit: 1}, {Phase: perf.Gather, Limit: time.Hour}}})
	pawn := m.spawn(0, 0)
	m.join("ada", nodetest.Link{RoundTrip: 80 * time.Millisecond, Loss: 0.1, Duplicate: 0.1})
	m.OnTick(func(time.Duration) { m.pawns.Get(pawn).Pos.X = float32(m.World().Tick() % 50) })
	m.Run(20 * time.Second)
	return m
}

func TestMetricsTellWhatHappened(t *testing.T) {
	m := busyMatch(t)
	scraped := m.text("/metrics")
	value := func(series string) float64 {
		t.Helper()
		found := regexp.MustCompile(`(?m)^repnode_` + regexp.QuoteMeta(series) + ` (\S+)$`).FindStringSubmatch(scraped)
		require.NotNil(t, found, "there is no %s", series)
		number, err := strconv.ParseFloat(found[1], 64)
		require.NoError(t, err)
		return number
	}
	ticks := float64(m.Stats().Ticks)
	assert.Greater(t, ticks, 590.0)
	assert.Equal(t, ticks, value(`phase_duration_seconds_count{phase="gather"}`))
	assert.InDelta(t, ticks, value(`budget_misses_total{phase="replicate"}`), ticks/2)
	assert.Zero(t, value(`budget_misses_total{phase="gather"}`))
	assert.InDelta(t, 1.0/30, value(`budget_seconds{phase="tick_wall"}`), 1e-6)
	assert.Equal(t, 1.0, value("connections"))
	assert.Equal(t, 1.0, value("objects"))
	assert.InDelta(t, 0.1, value("lost_packets_total")/value("sent_packets_total"), 0.04)
	assert.InDelta(t, 0.1, value("round_trip_seconds_sum")/value("round_trip_seconds_count"), 0.03)
	assert.Zero(t, value(`round_trip_seconds_bucket{le="0.05"}`))
	assert.Positive(t, value(`drops_total{reason="replayed"}`))

	const header, welcome = 4, 3000 // which may be sent more than once
	rest := value("sent_bytes_total") - header*value("sent_packets_total") - value(`class_sent_bytes_total{class="Pawn"}`)
	assert.Greater(t, value(`class_sent_bytes_total{class="Pawn"}`), 2*ticks)
	assert.True(t, rest > 0 && rest < welcome, "%v bytes are not accounted for", rest)

	problems, err := promlint.New(strings.NewReader(scraped)).Lint()
	require.NoError(t, err)
	assert.Empty(t, problems)
}

func TestWatchingAnotherNodeStartsAgain(t *testing.T) {
	m := busyMatch(t)
	m.Watch(newMatch(t, admin.Config{}).Node)
	assert.Contains(t, m.text("/metrics"), "\nrepnode_sent_packets_total 0\n")
}
