package serve

import (
	"crypto/tls"
	"errors"
	"regexp"
	"strings"

	"github.com/repnode/repnode/node/web"
)

// webKeys puts keys in place of the Go names in package web's errors.
var webKeys = strings.NewReplacer(
	"WebTransportURL", "web.webtransport_url", "WebSocketURL", "web.websocket_url", "WebTransport", "web.webtransport",
	"WebSocket", "web.websocket", "Origins", "web.origins", "the origin", "web.origins:", "Proxied", "web.proxied",
	"MaxConnections", "web.max_connections",
)

var webKey = regexp.MustCompile(`\bweb\.[a-z_]+`)

func listenToBrowsers(c *Config, m *match) error {
	config := c.Web.Config
	if !c.Web.Enabled && (c.given("web.enabled") || config.WebTransport == "" && config.WebSocket == "") {
		return nil
	}
	certificate, err := c.certificate("web", c.Web.KeyPair)
	if err != nil {
		return err
	}
	if config.Logger = c.Node.Logger; certificate != nil {
		config.TLS = &tls.Config{Certificates: []tls.Certificate{*certificate}, MinVersion: tls.VersionTLS12}
	}
	server, err := web.Listen(m.node, config)
	if err != nil {
		return c.blameWeb(err)
	}
	m.closers = append(m.closers, server.Close)
	m.bridge.SetBrowserQuery(func() string { return server.Endpoints().String() })
	return nil
}

// blameWeb blames the first key that an error speaks of, among those that were given.
func (c *Config) blameWeb(err error) error {
	text := webKeys.Replace(err.Error())
	for _, key := range webKey.FindAllString(text, -1) {
		if c.given(key) {
			return errors.New(c.sources[key] + ": " + text)
		}
	}
	return errors.New("[web]: " + text)
}
