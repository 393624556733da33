package admin_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/node/admin"
	"github.com/repnode/repnode/node/nodetest"
)

// whileTicking tries again, since a loaded machine can hold a game up for long enough that the port calls it stalled.
func whileTicking(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, time.Minute, 10*time.Millisecond)
}

func TestThePortGivesTheAnswerOfTheGoCall(t *testing.T) {
	const name = "a&b=c #ü"
	m := newMatch(t, admin.Config{Token: token})
	far := m.spawn(300, 400)
	player := m.join(name, nodetest.Link{})
	m.play()

	want, err := m.Inspector().Explain(t.Context(), player.Name, far.ID())
	require.NoError(t, err)
	assert.Contains(t, want.String(), "It is 500 from a view that reaches 100")
	port := admin.Client{URL: m.URL(), Token: token}
	whileTicking(t, func(c *assert.CollectT) {
		got, err := port.Explain(t.Context(), name, far.ID())
		require.NoError(c, err)
		want.Tick = got.Tick
		assert.Equal(c, want, got)

		_, err = port.Explain(t.Context(), "bob", far.ID())
		require.EqualError(c, err, `player "bob" is not connected (HTTP 404)`)
	})
	for _, path := range []string{"overview", "map", "scope", "explain", "spending"} {
		assert.Equal(t, http.StatusUnauthorized, m.status("/api/"+path), path)
	}
}

func TestQuestionsThatCannotBeAnsweredSayWhy(t *testing.T) {
	m := newMatch(t, admin.Config{})
	status, body := m.get("/api/map")
	assert.Equal(t, http.StatusServiceUnavailable, status)
	assert.Contains(t, body, "the node is starting")
	assert.Contains(t, m.text("/api/overview"), `"state":"starting"`)

	m.Step()
	m.play()
	whileTicking(t, func(c *assert.CollectT) {
		for _, query := range []string{"map?minX=1", "map?minX=NaN&minY=0&maxX=1&maxY=1", "explain?player=ada", "explain?player=ada&object=-1"} {
			assert.Equal(c, http.StatusBadRequest, m.status("/api/"+query), query)
		}
		assert.Equal(c, http.StatusNotFound, m.status("/api/scope?player=ada"))
		_, body := m.get("/api/spending")
		assert.Contains(c, body, "expenses")
	})
}

func TestThePageNeedsNoTokenAndRunsOnlyItsOwnScript(t *testing.T) {
	m := newMatch(t, admin.Config{Token: token})
	assert.Contains(t, m.text("/inspector.js"), "api/")
	assert.Equal(t, http.StatusOK, m.status("/", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"), "a link to it")
	assert.Equal(t, http.StatusForbidden, m.status("/", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "iframe"))
	response, err := http.Get(m.URL())
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Contains(t, response.Header.Get("Content-Security-Policy"), "default-src 'none'; script-src 'self';")
}
