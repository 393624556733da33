package web

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/repnode/repnode/internal/crash"
	"github.com/repnode/repnode/netio"
	"github.com/repnode/repnode/node"
)

// Config is a Server's settings. The zero value is for development: both transports on free ports of
// 127.0.0.1, for pages that this machine serves.
type Config struct {
	// WebTransport is a UDP address to listen on, which is not the node's own, and WebSocket a TCP
	// address. If only one is given, the other transport is off.
	WebTransport, WebSocket string
	// The URLs by which browsers reach those, if not by the addresses themselves: a wildcard address,
	// a name in a certificate, a NAT and a proxy all need them. Any path will do.
	WebTransportURL, WebSocketURL string

	// Origins are the sites whose pages may connect, as in "https://game.example.com". A * stands for
	// any part of a host or port, and alone for every site. By default they are those on loopback. A
	// client that names no origin is not a page, and may connect.
	Origins []string

	// TLS has a certificate that browsers trust, for both transports. Without it WebTransport makes
	// its own, which join strings name by hash, and WebSocket is plain and for loopback only.
	TLS *tls.Config
	// Proxied says that WebSocket is reached only through a proxy, which appends each client's address
	// to X-Forwarded-For. Anyone else who can reach it can claim any address.
	Proxied bool

	MaxConnections int          // of both transports, admitted or not; default 5,120
	Logger         *slog.Logger // by default slog's
}

const (
	defaultConnections = node.MostConnections + maxWaiting
	mostConnections    = 1 << 16
)

var errNoOrigins = errors.New("it needs Origins: the sites whose pages may connect, as in https://game.example.com")

var originPattern = regexp.MustCompile(`^(\*|[a-z][a-z0-9+.-]*://([\w*.-]+|\[[0-9a-f:]+\])(:[0-9*]+)?)$`)

func (c *Config) complete() error {
	if c.WebTransport == "" && c.WebSocket == "" {
		c.WebTransport, c.WebSocket = "127.0.0.1:0", "127.0.0.1:0"
	}
	c.Logger = crash.Logger(cmp.Or(c.Logger, slog.Default()))
	switch c.MaxConnections = cmp.Or(c.MaxConnections, defaultConnections); {
	case c.MaxConnections < 1 || c.MaxConnections > mostConnections:
		return fmt.Errorf("MaxConnections is %d, and must be from 1 to %d", c.MaxConnections, mostConnections)
	case c.WebTransport == "" && c.WebTransportURL != "":
		return errors.New("WebTransportURL needs WebTransport, the address to listen on")
	case c.WebSocket == "" && (c.WebSocketURL != "" || c.Proxied):
		return errors.New("WebSocketURL and Proxied need WebSocket, the address to listen on")
	case c.Proxied && c.WebSocketURL == "":
		return errors.New("with Proxied, WebSocketURL must be the proxy's")
	case c.TLS != nil && len(c.TLS.Certificates) == 0 && c.TLS.GetCertificate == nil && c.TLS.GetConfigForClient == nil:
		return errors.New("TLS has no certificate")
	}
	c.Origins = slices.Clone(c.Origins)
	for i, origin := range c.Origins {
		if origin = strings.ToLower(origin); !originPattern.MatchString(origin) {
			return fmt.Errorf("the origin %q must be a scheme and a host with no path, as in https://game.example.com", c.Origins[i])
		}
		// Browsers leave a default port out, and to path.Match a bracket opens a class.
		if strings.HasPrefix(origin, "https:") {
			origin = strings.TrimSuffix(origin, ":443")
		} else if strings.HasPrefix(origin, "http:") {
			origin = strings.TrimSuffix(origin, ":80")
		}
		c.Origins[i] = strings.NewReplacer("[", `\[`, "]", `\]`).Replace(origin)
	}
	if err := (Endpoints{WebTransport: c.WebTransportURL, WebSocket: c.WebSocketURL}).check(); err != nil {
		return err
	}
	// It listens on loopback, where the default would do, but no player's page is there.
	if c.Proxied && len(c.Origins) == 0 && !netio.NamesLoopback(parseURL(c.WebSocketURL).Hostname()) {
		return fmt.Errorf("with Proxied, %w", errNoOrigins)
	}
	return nil
}

// allows reports whether a request's page may connect. An origin that merely equals the request's Host
// is not enough, since DNS rebinding gives any site that.
func (c *Config) allows(r *http.Request) bool {
	origin := strings.ToLower(r.Header.Get("Origin"))
	if origin == "" {
		return true
	}
	if len(c.Origins) == 0 {
		page, err := url.Parse(origin)
		return err == nil && netio.NamesLoopback(page.Hostname())
	}
	return slices.ContainsFunc(c.Origins, func(pattern string) bool {
		match, _ := path.Match(pattern, origin) // complete has checked the pattern
		return match || pattern == "*"
	})
}
