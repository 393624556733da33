package serve

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnImpossibleSettingIsRefusedByName(t *testing.T) {
	t.Chdir(t.TempDir())
	for arg, want := range map[string]string{
		"--tick-rate=0":                  "--tick-rate: tick_rate: it is 0, and must be more",
		"--timeout=0s":                   "timeout: it is 0, and must be more",
		"REPNODE_LIMITS_CONNECTIONS=0":   "REPNODE_LIMITS_CONNECTIONS: limits.connections: it is 0",
		"--gomaxprocs=-1":                "gomaxprocs: it is -1, and must be from 1 to 1024",
		"--drain-time=-1s":               "drain_time: it is -1s, and must be from 0s",
		"--cpus-owner=1023":              "cpus.owner: it is [1023], but ",
		"--cpus-shards=1022-1023":        "cpus.shards: it is [1022 1023], but ",
		"--cpus-shards=3-1":              `cpus.shards: it is "3-1", and must be a string of CPU numbers`,
		"--cpus-shards=-1":               `cpus.shards: it is "-1", and must be`,
		"--cpus-shards=0-99999999999999": "must be a string of CPU numbers",
		"--log-format=xml":               `log.format: it is "xml", and must be text or json`,
		"--log-level=loud":               `log.level: it is "loud", and must be debug, info, warn or error`,
	} {
		_, err := load(t, "", arg)
		assert.ErrorContains(t, err, want)
	}
	cpus, err := parseCPUs("2-4, 7")
	require.NoError(t, err)
	assert.Equal(t, []int{2, 3, 4, 7}, cpus)
}
