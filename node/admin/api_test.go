package admin_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/node/admin"
	"github.com/repnode/repnode/node/nodetest"
)

func TestThePortGivesTheAnswerOfTheGoCall(t *testing.T) {
	const name = "a&b=c #ü"
	m := newMatch(t, admin.Config{Token: token})
	far := m.spawn(300, 400)
	m.join(name, nodetest.Link{})
	m.play()

	want, err := m.Inspector().Explain(t.Context(), name, far.ID())
	require.NoError(t, err)
	assert.Contains(t, want.String(), "It is 500 from a view that reaches 100")
	port := admin.Client{URL: m.URL(), Token: token}
	got, err := port.Explain(t.Context(), name, far.ID())
	require.NoError(t, err)
	want.Tick = got.Tick
	assert.Equal(t, want, got)

	_, err = port.Explain(t.Context(), "bob", far.ID())
	require.EqualError(t, err, `player "bob" is not connected (HTTP 404)`)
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
	for _, query := range []string{"map?minX=1", "map?minX=NaN&minY=0&maxX=1&maxY=1", "explain?player=ada", "explain?player=ada&object=-1"} {
		assert.Equal(t, http.StatusBadRequest, m.status("/api/"+query), query)
	}
	assert.Equal(t, http.StatusNotFound, m.status("/api/scope?player=ada"))
	assert.Contains(t, m.text("/api/spending"), "expenses")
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
