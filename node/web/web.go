// Package web lets browsers join a node, by WebTransport and by WebSocket. Both carry the very
// datagrams that UDP does, through a [node.Tunnel], so tokens, shards and guarantees are the same.
// docs/browsers.md shows how to set it up. Its invariants:
//
//   - Nothing here runs on a shard or on the world's owner, and neither waits for it.
//   - What a client is too slow to take is dropped, oldest first.
//   - Connections are bounded from the moment that they are accepted, and one lasts only while the
//     node has a session to send on it.
//   - Only pages of the listed origins connect, and only loopback goes without TLS.
package web

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/repnode/repnode/node"
)

// Server is a node's listeners for browsers. Any goroutine may call its methods.
type Server struct {
	node         *node.Node
	config       Config
	lobby        *lobby
	certificates *certificates  // nil unless WebTransport has certificates of its own
	refusals     rate.Sometimes // strangers can cause them

	ctx     context.Context // ends every connection
	stop    context.CancelFunc
	running sync.WaitGroup
	closers []func() error
	closed  func() error
}

// Listen starts to serve browsers, and logs the query that their join strings need.
func Listen(n *node.Node, config Config) (*Server, error) { return listen(n, config, patience) }

func listen(n *node.Node, config Config, patience time.Duration) (*Server, error) {
	if err := config.complete(); err != nil {
		return nil, err
	}
	s := &Server{node: n, config: config, lobby: newLobby(config.MaxConnections, patience)}
	s.refusals.Interval = time.Minute
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.closed = sync.OnceValue(s.close)
	// WebSocket's listener tells of both, so it comes last.
	if err := s.listenWebTransport(); err != nil {
		return nil, errors.Join(fmt.Errorf("WebTransport on %s: %w", config.WebTransport, err), s.Close())
	}
	if err := s.listenWebSocket(); err != nil {
		return nil, errors.Join(fmt.Errorf("WebSocket on %s: %w", config.WebSocket, err), s.Close())
	}
	config.Logger.Info("browsers can join", "query", s.Endpoints().String())
	return s, nil
}

// settle checks an address that has been bound, and gives its URL the default.
func (s *Server) settle(ip net.IP, addr, scheme string, url *string) error {
	switch {
	case ip.IsLoopback():
	case s.node.Development():
		return errors.New("a node without keys listens only on loopback: make keys with repnode keygen")
	case scheme == "ws":
		return errors.New("only loopback goes without TLS: give a certificate, or listen on loopback behind a proxy")
	case len(s.config.Origins) == 0:
		return errNoOrigins
	case ip.IsUnspecified() && *url == "":
		return fmt.Errorf("on a wildcard address it needs the URL by which browsers reach it, as in %s://host:port/", scheme)
	}
	if *url == "" {
		*url = scheme + "://" + addr + "/"
	}
	return nil
}

// serve runs a listener, which should end only by Close.
func (s *Server) serve(transport string, run func() error) {
	s.running.Go(func() {
		if err := run(); s.ctx.Err() == nil {
			s.config.Logger.Error("browsers can no longer join", "transport", transport, "error", err)
		}
	})
}

// refusesOrigin answers a request from a page that may not connect. A browser hides the answer from the
// page, so only the log can tell an operator that an origin is missing.
func (s *Server) refusesOrigin(w http.ResponseWriter, r *http.Request) bool {
	if s.config.allows(r) {
		return false
	}
	s.refusals.Do(func() {
		s.config.Logger.Warn("refused a page that is not among Origins", "origin", fmt.Sprintf("%.200s", r.Header.Get("Origin")))
	})
	http.Error(w, "this page's origin is not among the node's Origins", http.StatusForbidden)
	return true
}

// Endpoints returns how browsers reach the node. The answer is good for at least six days, or until the
// server is closed.
func (s *Server) Endpoints() Endpoints {
	e := Endpoints{WebTransport: s.config.WebTransportURL, WebSocket: s.config.WebSocketURL}
	if s.certificates != nil {
		e.Certificates = s.certificates.hashes(time.Now())
	}
	return e
}

// Invite is [node.Node.Invite], with a string that a browser can use too.
func (s *Server) Invite(player string, claims map[string]any) (string, error) {
	join, err := s.node.Invite(player, claims)
	if err != nil {
		return "", err
	}
	return s.Endpoints().Join(join), nil
}

// Close drops every connection and frees the ports. Close the node first, so that players are told why.
func (s *Server) Close() error { return s.closed() }

func (s *Server) close() (err error) {
	s.stop()
	for _, closer := range s.closers {
		err = errors.Join(err, closer())
	}
	s.running.Wait()
	return err
}
