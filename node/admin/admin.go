// Package admin is a node's port for operators: health and readiness, Prometheus metrics, profiles, and the
// inspector.
//
// It shows state that players must not see. So it listens on loopback unless it has a token, and answers no
// page of another site. Nothing that it is asked changes the world, or who is sent what. Health, metrics and
// profiles need nothing of the game's goroutine, and are served while that stalls.
//
// docs/inspector.md is the manual.
package admin

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"github.com/repnode/repnode/internal/crash"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/perf"
)

// Config is an admin port's settings. The zero value is any free port of 127.0.0.1.
type Config struct {
	// Addr is the TCP address to listen on. Without a Token it must be a loopback address.
	Addr string
	// Token, if set, is needed for all but health and readiness. It has at least MinToken characters.
	Token string
	// TLS, if set, makes it HTTPS.
	TLS *tls.Config
	// Budgets are what the metrics count misses of, and the inspector draws. Unless one is for perf.Wall,
	// that has the length of a tick.
	Budgets []perf.Budget
	Logger  *slog.Logger // by default slog's
}

// MinToken is the length of the shortest token.
const MinToken = 16

// Errors of Listen that are the token's fault.
var (
	ErrNoToken   = errors.New("it shows hidden game state, so any other address needs a token")
	ErrWeakToken = fmt.Errorf("a token must be at least %d characters of printable ASCII, with no space", MinToken)
)

const maxConnections = 256

// patience is how long a client may take to ask, body and all, or to read.
var patience = 10 * time.Second

// Server is an admin port.
type Server struct {
	config  Config
	url     string
	http    *http.Server
	watched atomic.Pointer[watched]
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Listen opens an admin port for a node, and serves it until Close.
func Listen(n *node.Node, config Config) (*Server, error) {
	listener, err := config.listen()
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	log := crash.Logger(cmp.Or(config.Logger, slog.Default()))
	s := &Server{config: config, url: config.urlOf(listener), stop: stop}
	s.Watch(n)
	s.http = &http.Server{
		Handler: s.routes(), BaseContext: func(net.Listener) context.Context { return ctx },
		ReadTimeout: patience, WriteTimeout: patience, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 16 << 10,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	s.running.Go(func() {
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the admin port has stopped", "error", err)
		}
	})
	s.running.Go(func() { s.follow(ctx) })
	return s, nil
}

func (c Config) listen() (net.Listener, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	addr, err := net.ResolveTCPAddr("tcp", cmp.Or(c.Addr, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("the admin address: %w", err)
	}
	if c.Token == "" && !addr.IP.IsLoopback() {
		return nil, fmt.Errorf("the admin address %q is not loopback: %w", c.Addr, ErrNoToken)
	}
	tcp, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("the admin address: %w", err)
	}
	listener := netutil.LimitListener(tcp, maxConnections)
	if c.TLS != nil {
		listener = tls.NewListener(listener, c.TLS)
	}
	return listener, nil
}

func (c Config) check() error {
	if c.Token != "" && !fitToken(c.Token) {
		return ErrWeakToken
	}
	for _, b := range c.Budgets {
		if b.Phase >= perf.Phases || b.Limit < 0 {
			return fmt.Errorf("the budget of %v for phase %d must be of a phase, and not negative", b.Limit, b.Phase)
		}
	}
	return nil
}

func (c Config) urlOf(listener net.Listener) string {
	at := listener.Addr().(*net.TCPAddr).AddrPort()
	if at.Addr().IsUnspecified() {
		at = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), at.Port())
	}
	if c.TLS != nil {
		return "https://" + at.String()
	}
	return "http://" + at.String()
}

// URL returns where this machine reaches the port, with no slash at the end.
func (s *Server) URL() string { return s.url }

// Watch turns the port to another node, for a process that runs one match after another. Counts start again.
func (s *Server) Watch(n *node.Node) { s.watched.Store(watch(n, s.config.Budgets)) }

// Close ends all requests and frees the port. It leaves the node alone.
func (s *Server) Close() error {
	s.stop()
	defer s.running.Wait()
	return s.http.Close()
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", s.health)
	mux.HandleFunc("GET /readyz", s.readiness)
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /metrics":             func(w http.ResponseWriter, r *http.Request) { s.watched.Load().metrics.ServeHTTP(w, r) },
		"GET /debug/pprof/{$}":     listProfiles,
		"GET /debug/pprof/profile": serveCPUProfile,
		"GET /debug/pprof/trace":   serveTrace,
		"GET /debug/pprof/{name}":  serveProfile,
	} {
		mux.Handle(pattern, s.authorised(handler))
	}
	s.addInspector(mux)
	return s.guarded(mux)
}

// health says that the process is alive. A stalled game does not fail it, since a restart would end the match.
func (s *Server) health(w http.ResponseWriter, _ *http.Request) {
	_, _ = fmt.Fprintln(w, "alive and", s.watched.Load().node.Status().State)
}

func (s *Server) readiness(w http.ResponseWriter, _ *http.Request) {
	if err := s.watched.Load().node.Status().Ready(); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintln(w, "ready")
}
