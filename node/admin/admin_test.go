package admin_test

import (
	"crypto/tls"
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/node/admin"
	"github.com/repnode/repnode/perf"
)

func TestHealthAndMetricsAnswerWhateverTheGameDoes(t *testing.T) {
	m := newMatch(t, admin.Config{})
	assert.Regexp(t, `^http://127\.0\.0\.1:\d+$`, m.URL())
	unready := func(why string) {
		t.Helper()
		require.Eventually(t, func() bool { return m.status("/readyz") == http.StatusServiceUnavailable }, time.Minute, 50*time.Millisecond)
		_, body := m.get("/readyz")
		assert.Contains(t, body, why)
		assert.Contains(t, m.text("/healthz"), "alive")
		assert.Contains(t, m.text("/metrics"), "\nrepnode_ready 0\n")
	}
	unready("the node is starting")

	m.Step()
	assert.Eventually(t, func() bool { m.Step(); return m.status("/readyz") == http.StatusOK }, time.Minute, time.Millisecond)
	m.OnTick(func(time.Duration) { unready("the game has not ticked for") })
	m.Step()

	require.NoError(t, m.Node.Close())
	unready("the node is closing")
}

func TestBadSettingsAreRefusedByName(t *testing.T) {
	m := newMatch(t, admin.Config{})
	for want, config := range map[string]admin.Config{
		`":0" is not loopback: it shows hidden game state`: {Addr: ":0"},
		`"0.0.0.0:0" is not loopback`:                      {Addr: "0.0.0.0:0"},
		"a token must be at least 16 characters":           {Token: "short"},
		"with no space":                                    {Token: token + "\n"},
		"the admin address: address 9: missing port":       {Addr: "9"},
		"the admin address: listen tcp":                    {Addr: strings.TrimPrefix(m.URL(), "http://")},
		"not negative":                                     {Budgets: []perf.Budget{{Limit: -1}}},
	} {
		_, err := admin.Listen(m.Node, config)
		assert.ErrorContains(t, err, want)
	}
}

func TestOtherSitesAreNotAnswered(t *testing.T) {
	m := newMatch(t, admin.Config{})
	for _, headers := range [][]string{
		{"Host", "rebound.example"},
		{"Host", "localhost.rebound.example:80"},
		{"Host", "127.0.0.1.rebound.example", "Sec-Fetch-Site", "same-origin"},
		{"Sec-Fetch-Site", "cross-site"},
		{"Sec-Fetch-Site", "same-site"},
		{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"},
		{"Origin", "https://other.example"},
		{"Origin", "null"},
	} {
		for _, path := range []string{"/metrics", "/debug/pprof/heap", "/healthz", "/api/overview"} {
			assert.Equal(t, http.StatusForbidden, m.status(path, headers...), "%s %q", path, headers)
		}
	}
	for _, headers := range [][]string{{"Host", "localhost:9000"}, {"Host", "[::1]:9000"}, {"Sec-Fetch-Site", "none"}, {"Origin", m.URL()}} {
		assert.Equal(t, http.StatusOK, m.status("/metrics", headers...), "%q", headers)
	}
}

func TestATokenGuardsAllButHealth(t *testing.T) {
	m := newMatch(t, admin.Config{Token: token})
	for _, path := range []string{"/metrics", "/debug/pprof/", "/debug/pprof/heap", "/debug/pprof/trace?seconds=0.01", "/debug/pprof/profile?seconds=0.01"} {
		assert.Equal(t, http.StatusUnauthorized, m.status(path), path)
		assert.Equal(t, http.StatusUnauthorized, m.status(path, "Authorization", "Bearer "+token+"x"), path)
		assert.Equal(t, http.StatusOK, m.status(path, "Authorization", "Bearer "+token, "Host", "node.example"), path)
	}
	assert.Equal(t, http.StatusOK, m.status("/metrics", "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("any:"+token))))
	assert.Equal(t, http.StatusOK, m.status("/healthz"))
	assert.Equal(t, http.StatusServiceUnavailable, m.status("/readyz"))
}

func TestACertificateMakesItHTTPS(t *testing.T) {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	m := newMatch(t, admin.Config{TLS: &tls.Config{Certificates: lender.TLS.Certificates}})
	response, err := lender.Client().Get(m.URL() + "/healthz")
	require.NoError(t, err)
	defer response.Body.Close()
	assert.NotNil(t, response.TLS)
	assert.Equal(t, http.StatusOK, response.StatusCode)
}

func TestNoProfileIsAddedToTheGamesOwnServer(t *testing.T) {
	_, pattern := http.DefaultServeMux.Handler(httptest.NewRequest(http.MethodGet, "/debug/pprof/heap", nil))
	assert.Empty(t, pattern)
}

func TestOnlyAnUnfinishedRequestRunsOutOfPatience(t *testing.T) {
	usual := *admin.Patience
	*admin.Patience = 200 * time.Millisecond
	m := newMatch(t, admin.Config{})
	*admin.Patience = usual

	conn, err := net.Dial("tcp", strings.TrimPrefix(m.URL(), "http://"))
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, _ = io.WriteString(conn, "GET /healthz HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1\r\n\r\n")
	_, err = io.ReadAll(conn)
	require.NotErrorIs(t, err, os.ErrDeadlineExceeded, "a body that never comes holds one of the port's connections")

	assert.Eventually(t, func() bool { // on a loaded machine, even a whole request can be too slow
		began := time.Now()
		response, err := http.Get(m.URL() + "/debug/pprof/trace?seconds=0.5")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
		return err == nil && time.Since(began) >= 500*time.Millisecond
	}, time.Minute, time.Millisecond, "a profile is cut short")
}
