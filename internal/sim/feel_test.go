package sim

import (
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/node/nodetest"
)

var matches = flag.Int("matches", 4, "how many one-minute matches to play for their feel")

func playFeel(t *testing.T, link nodetest.Link, frames int) (total Feel) {
	for seed := range uint64(*matches) {
		feel, err := PlayFeel(*firstSeed+seed, link, 4, frames, time.Minute)
		require.NoError(t, err)
		total.Add(feel)
	}
	t.Logf("seeds from %d: %+v", *firstSeed, total)
	require.Greater(t, total.Inputs, *matches*6000)
	require.Greater(t, total.Shots, total.Inputs/4)
	return total
}

func TestFeelOnAMobileLink(t *testing.T) {
	require.Equal(t, nodetest.Link{RoundTrip: 150 * time.Millisecond, Jitter: 30 * time.Millisecond, Loss: 0.05}, nodetest.Mobile)
	feel := playFeel(t, nodetest.Mobile, 2)
	assert.Less(t, float64(feel.Missing)/float64(feel.Inputs), 0.001)
	assert.LessOrEqual(t, feel.Buffered, 3)
	assert.Less(t, feel.ClockError, 5*time.Millisecond)
	assert.Zero(t, feel.Corrections)
	assert.Less(t, feel.RewindError, 1.0)
	assert.Less(t, float64(feel.Starved)/float64(feel.Frames), 0.01)
}

func TestFeelAtOtherFrameRatesAndLinks(t *testing.T) {
	for name, c := range map[string]struct {
		link    nodetest.Link
		frames  int
		missing float64
	}{
		"perfect": {nodetest.Link{}, 2, 0.0001}, "broadband": {nodetest.Broadband, 5, 0.001}, "wifi": {nodetest.WiFi, 3, 0.001},
		"mobile at 30 frames": {nodetest.Mobile, 1, 0.001}, "mobile at 150 frames": {nodetest.Mobile, 5, 0.001},
		"awful": {nodetest.Awful, 2, 0.01},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			feel := playFeel(t, c.link, c.frames)
			assert.Less(t, float64(feel.Missing)/float64(feel.Inputs), c.missing)
			assert.Zero(t, feel.Corrections)
			assert.Less(t, feel.RewindError, 1.0)
		})
	}
}
