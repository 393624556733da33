package perf

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBeatsStayOnTheirGridHoweverLateTheTicks(t *testing.T) {
	const interval = 2 * time.Millisecond
	m, err := NewMetronome()
	require.NoError(t, err)
	defer m.Close()
	first, _ := m.Wait(interval)
	beats := 0
	for i := range 20 {
		stalls := i%5 == 4
		if stalls {
			time.Sleep(3*interval + interval/2)
		}
		due, missed := m.Wait(interval)
		require.Equal(t, first+time.Duration(beats+1)*interval, due)
		require.GreaterOrEqual(t, Now(), due+time.Duration(missed)*interval, "never early")
		if beats += 1 + missed; stalls {
			require.GreaterOrEqual(t, missed, 2)
		}
	}
	assert.Zero(t, testing.AllocsPerRun(20, func() { m.Wait(interval) }))
}
