package web

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/node"
)

func TestBadSettingsAreNamed(t *testing.T) {
	n := newNode(t, node.Config{})
	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	const free = "127.0.0.1:0"
	for want, config := range map[string]Config{
		"MaxConnections is -1":    {MaxConnections: -1},
		"WebTransportURL needs":   {WebSocket: free, WebTransportURL: "https://h/"},
		"Proxied need":            {WebTransport: free, Proxied: true},
		"must be the proxy's":     {Proxied: true},
		"no certificate":          {TLS: new(tls.Config)},
		`origin "game.example"`:   {Origins: []string{"game.example"}},
		`origin "https://a.b/"`:   {Origins: []string{"https://a.b/"}},
		"as in https://host:port": {WebTransportURL: "http://h/"},
		"ws:// on loopback":       {WebSocketURL: "ws://game.example/"},
		"WebTransport on nowhere": {WebTransport: "nowhere"},

		"with Proxied, it needs Origins":        {WebSocket: free, WebSocketURL: "wss://game.example/", Proxied: true},
		"WebSocket on " + taken.Addr().String(): {WebTransport: free, WebSocket: taken.Addr().String()},
	} {
		_, err := Listen(n, config)
		assert.ErrorContains(t, err, want)
	}
}

func TestWhatItTakesToLeaveLoopback(t *testing.T) {
	s, url := &Server{node: newNode(t, node.Config{})}, ""
	settle := func(scheme string) error { return s.settle(net.IPv4zero, "0.0.0.0:7778", scheme, &url) }
	assert.ErrorContains(t, settle("https"), "without keys")
	s.node = newNode(t, node.Config{Addr: "127.0.0.1:0", Keys: new(must(node.GenerateKeys()))})
	assert.ErrorContains(t, settle("ws"), "without TLS")
	assert.ErrorContains(t, settle("wss"), "needs Origins")
	s.config.Origins = []string{"https://game.example"}
	assert.ErrorContains(t, settle("wss"), "needs the URL")
	url = "wss://node.example:7778/"
	assert.NoError(t, settle("wss"))
}

func TestOrigins(t *testing.T) {
	for _, c := range []struct{ origins, allowed, refused []string }{
		{nil, []string{"", "http://localhost:5173", "http://127.0.0.1", "https://[::1]:1"}, []string{"null", "http://localhost.example", "http://127.0.0.1.example"}},
		{[]string{"*"}, []string{"null", "https://a.example"}, nil},
		{
			[]string{"https://Game.example:443", "https://*.cdn.example", "http://[::1]:*"},
			[]string{"https://game.example", "https://eu.cdn.example", "http://[::1]:8"},
			[]string{"http://game.example", "https://game.example:8", "https://game.example.net", "https://xcdn.example", "http://localhost"},
		},
	} {
		config := Config{Origins: c.origins}
		require.NoError(t, config.complete())
		for want, origins := range map[bool][]string{true: c.allowed, false: c.refused} {
			for _, origin := range origins {
				assert.Equal(t, want, config.allows(&http.Request{Header: http.Header{"Origin": {origin}}}), "%s in %v", origin, c.origins)
			}
		}
	}
}

func TestEndpoints(t *testing.T) {
	e := Endpoints{"https://[::1]:7778/", [][sha256.Size]byte{{0xff}}, "wss://h/a?b=c&d"}
	const query = "wt=https%3A%2F%2F%5B%3A%3A1%5D%3A7778%2F&cert=_wAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA&ws=wss%3A%2F%2Fh%2Fa%3Fb%3Dc%26d"
	assert.Equal(t, "join?"+query, e.Join("join?old"))
	assert.Equal(t, "join", Endpoints{}.Join("join"))
	assert.Equal(t, e, must(ParseEndpoints("?"+query+"&later=1\r\n")))
	for query, want := range map[string]string{
		"wt=%": "malformed", "https://h/": "neither", "wt=https://h/&cert=AAAA": "43 characters", "ws=https://h/": "wss://host", "wt=https:///": "https://host",
	} {
		_, err := ParseEndpoints(query)
		assert.ErrorContains(t, err, want)
	}
}

func TestAQueryIsGoodForATerm(t *testing.T) {
	var c certificates
	now := time.Now()
	for _, idle := range []time.Duration{0, time.Hour, 5 * 24 * time.Hour, certificateTerm, 100 * 24 * time.Hour} {
		now = now.Add(idle)
		hashes := c.hashes(now)
		for end := now.Add(certificateTerm); now.Before(end); {
			now = now.Add(time.Hour)
			current, _ := c.at(now)
			require.Contains(t, hashes, sha256.Sum256(current.Certificate[0]))
			parsed := must(x509.ParseCertificate(current.Certificate[0]))
			require.WithinRange(t, now, parsed.NotBefore.Add(clockSlack), parsed.NotAfter.Add(-clockSlack))
			require.LessOrEqual(t, parsed.NotAfter.Sub(parsed.NotBefore), 14*24*time.Hour)
		}
	}
}
