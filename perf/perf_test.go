package perf

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestProfileSumsShardsAndTakesTheLongestWall(t *testing.T) {
	p := NewProfile()
	for i := range time.Duration(100) {
		s := Sample{Publish: 10 * time.Microsecond, Gather: (i + 1) * time.Microsecond, Wall: time.Millisecond}
		s.Merge(&Sample{Write: 5 * time.Microsecond, Wall: 2 * time.Millisecond})
		p.Record(s)
	}
	table := p.Table()
	require.InEpsilon(t, 65, Micros(table[Replicate].P50), 0.01)
	require.InEpsilon(t, 99, Micros(table[Gather].P99), 0.01)
	require.InEpsilon(t, 2000, Micros(table[Wall].Max), 0.01)
	require.NoError(t, Budget{Gather, 300 * time.Microsecond}.Check(table))
	require.ErrorContains(t, Budget{Gather, 90 * time.Microsecond}.Check(table), "gather p99")

	var text strings.Builder
	require.NoError(t, table.Print(&text))
	require.Regexp(t, `publish +10\.0`, text.String())
	p.Reset()
	require.Zero(t, p.Ticks())
}
