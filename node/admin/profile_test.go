package admin_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node/admin"
	"github.com/repnode/repnode/node/nodetest"
)

// spinner is a custom node that keeps a shard's gather busy.
type spinner struct{}

func (spinner) Gather(_ core.Onlooker, into []core.Handle) []core.Handle {
	for start := time.Now(); time.Since(start) < 10*time.Millisecond; { //nolint:revive // it is to burn time
	}
	return into
}

func TestProfilesAndTracesAreLabelledByPhaseAndShard(t *testing.T) {
	m := newMatch(t, admin.Config{})
	m.join("ada", nodetest.Link{})
	m.World().SetNode("spinner", spinner{})
	m.play()

	eventually := func(fetch func() string, wanted ...string) {
		t.Helper()
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			data := fetch()
			for _, text := range wanted {
				assert.True(c, strings.Contains(data, text), "%q is not there", text)
			}
		}, time.Minute, time.Millisecond)
	}
	eventually(func() string { return m.text("/debug/pprof/trace?seconds=0.2") },
		"owner/game", "owner/publish", "owner/gather", "0/receive", "0/gather", "0/write", "0/seal", "0/send")
	eventually(func() string {
		profile, err := gzip.NewReader(strings.NewReader(m.text("/debug/pprof/profile?seconds=0.2")))
		require.NoError(t, err)
		data, err := io.ReadAll(profile)
		require.NoError(t, err)
		return string(data)
	}, "\x05phase", "\x05shard", "\x06gather") // each is a whole string of the table, after its length
}

func TestProfilesRefuseWhatMakesNoSense(t *testing.T) {
	m := newMatch(t, admin.Config{})
	for _, seconds := range []string{"0", "-1", "NaN", "301", "soon"} {
		assert.Equal(t, http.StatusBadRequest, m.status("/debug/pprof/profile?seconds="+seconds), seconds)
	}
	assert.Equal(t, http.StatusNotFound, m.status("/debug/pprof/cmdline"), "it could hold a secret")
	assert.Contains(t, m.text("/debug/pprof/"), "heap\n")
	assert.Contains(t, m.text("/debug/pprof/goroutine?debug=1"), "goroutine profile")
}
