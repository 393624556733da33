package bench

import (
	"path/filepath"
	"runtime/pprof"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/perf"
)

func TestPhasesAreLabelledWhileThereIsAProfile(t *testing.T) {
	labelled := func() bool {
		marker := perf.NewMarker("probe")
		marker.Phase(perf.Gather)
		defer marker.Leave()
		var goroutines strings.Builder
		require.NoError(t, pprof.Lookup("goroutine").WriteTo(&goroutines, 1))
		return strings.Contains(goroutines.String(), `"shard":"probe"`)
	}
	profile, err := createProfile(filepath.Join(t.TempDir(), "cpu.pprof"))
	require.NoError(t, err)
	assert.True(t, labelled())
	require.NoError(t, profile.close())
	assert.False(t, labelled())
}
