// Package agonestest is a stand-in for the Agones sidecar, on loopback, for tests of a game server's life.
//
// It writes its JSON out by hand, and shares no type with package agones, so that it checks that package.
package agonestest

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
)

// What the stand-in says of its GameServer, whose one port is named "players".
const (
	Name = "repnode-x7k2p"
	Addr = "203.0.113.7:7042"
)

const gameServer = `{"object_meta":{"name":"` + Name + `","namespace":"default","uid":"1234","resource_version":"9","generation":"1",` +
	`"creation_timestamp":"1531795395","deletion_timestamp":"%d","annotations":{},"labels":{"mode":"duel"}},` +
	`"spec":{"health":{"disabled":false,"period_seconds":5,"failure_threshold":3,"initial_delay_seconds":5}},` +
	`"status":{"state":%q,"address":"203.0.113.7","ports":[{"name":"players","port":7042}],"players":{"count":"0","capacity":"0","ids":[]}}}`

// Sidecar is a stand-in. Until Start, its port refuses connections, as that of one that is late does.
type Sidecar struct {
	Port string

	t      testing.TB
	server *httptest.Server

	mutex     sync.Mutex
	state     string
	deletedAt int64
	changed   chan struct{} // closed at each change
	posts     map[string]int
}

// New picks a port for a stand-in.
func New(t testing.TB) *Sidecar {
	s := &Sidecar{t: t, state: "Scheduled", changed: make(chan struct{}), posts: map[string]int{}}
	listener := s.listen("0")
	s.Port = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	_ = listener.Close() // it was never used
	t.Cleanup(s.Stop)
	return s
}

func (s *Sidecar) listen(port string) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	if err != nil {
		s.t.Fatal(err)
	}
	return listener
}

// Start has the stand-in answer, for the first time or again.
func (s *Sidecar) Start() {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /gameserver", func(w http.ResponseWriter, _ *http.Request) {
		text, _ := s.describe()
		_, _ = io.WriteString(w, text)
	})
	routes.HandleFunc("GET /watch/gameserver", s.watch)
	for path, state := range map[string]string{"/ready": "Ready", "/shutdown": "Shutdown", "/health": ""} {
		routes.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) { s.post(w, r, state) })
	}
	s.server = &httptest.Server{Listener: s.listen(s.Port), Config: &http.Server{Handler: routes}}
	s.server.Start()
}

// Stop ends the stand-in as a crash would.
func (s *Sidecar) Stop() {
	if s.server != nil {
		_ = s.server.Config.Close() // which, unlike the test server's own, waits for no stream
		s.server = nil
	}
}

// Allocate does what a matchmaker would.
func (s *Sidecar) Allocate() { s.change(func() { s.state = "Allocated" }) }

// Delete does what scaling a Fleet down would.
func (s *Sidecar) Delete() { s.change(func() { s.deletedAt = 1531799999 }) }

// Posts returns how many well-formed calls a path, such as "/ready", has had.
func (s *Sidecar) Posts(path string) int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.posts[path]
}

func (s *Sidecar) change(do func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	do()
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *Sidecar) describe() (text string, changed <-chan struct{}) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return fmt.Sprintf(gameServer, s.deletedAt, s.state), s.changed
}

func (s *Sidecar) post(w http.ResponseWriter, r *http.Request, state string) {
	if body, _ := io.ReadAll(r.Body); string(body) != "{}" || r.Header.Get("Content-Type") != "application/json" {
		http.Error(w, `{"code":3,"message":"the body must be {}"}`, http.StatusBadRequest)
		return
	}
	if state != "" {
		s.change(func() { s.state = state })
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.posts[r.URL.Path]++
	_, _ = io.WriteString(w, "{}")
}

func (s *Sidecar) watch(w http.ResponseWriter, r *http.Request) {
	for r.Context().Err() == nil {
		text, changed := s.describe()
		_, _ = fmt.Fprintf(w, "{\"result\":%s}\n", text)
		_ = http.NewResponseController(w).Flush()
		select {
		case <-changed:
		case <-r.Context().Done():
		}
	}
}
