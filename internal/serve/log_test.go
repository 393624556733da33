package serve

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheLogHasTheFormatAndLevelThatWereAskedForAndALimit(t *testing.T) {
	t.Chdir(t.TempDir())
	c, err := load(t, "[log]\nformat = 'json'\nlevel = 'warn'")
	require.NoError(t, err)
	var out strings.Builder
	log := c.Logger(&out)
	for range 1000 {
		log.Info("chatter")
		log.Warn("flood", "player", "a\nb")
	}
	assert.Contains(t, out.String(), `"level":"WARN","msg":"flood","player":"a\nb"}`)
	assert.NotContains(t, out.String(), "chatter")
	assert.Less(t, strings.Count(out.String(), "\n"), 100)
}
