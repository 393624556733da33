// Package agones runs a node as an Agones game server, by the REST API of the sidecar in its pod.
// docs/operations.md has the Fleet. It is tested against a stand-in, and has not met a real cluster.
//
// The sidecar may start after the node, and may restart, so every call is tried again until its time is up.
// Nothing is sent anywhere but to the sidecar's port on localhost. Any goroutine may call any method.
package agones

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/repnode/repnode/internal/crash"
	"github.com/repnode/repnode/internal/logs"
)

// PortVariable is the environment variable that Agones sets in a game server's containers.
const PortVariable = "AGONES_SDK_HTTP_PORT"

// Config is how to reach the sidecar, and what to tell it.
type Config struct {
	// Port is the value of PortVariable.
	Port string
	// Alive returns why no health ping is to be sent. It is usually the node's method of that name.
	Alive func() error
	// OnChange, if set, is told of the GameServer whenever that changes, as when it is allocated. It runs on a
	// goroutine of the Sidecar's, so it must not touch the world.
	OnChange func(GameServer)

	HealthInterval time.Duration // default 2 s; it must be under the Fleet's health.periodSeconds
	Patience       time.Duration // with a sidecar that does not answer; default 2 min
	Logger         *slog.Logger  // by default slog's
}

const (
	retryInterval = 250 * time.Millisecond
	callTime      = 5 * time.Second
	maxBytes      = 4 << 20 // of one GameServer, which is more than Kubernetes stores
)

// Sidecar is the link to Agones.
type Sidecar struct {
	config  Config
	url     string
	client  http.Client
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Connect waits for the sidecar, and returns the GameServer that this process is. From then until Close,
// health pings are sent and changes are watched for. Ctx bounds only the wait.
func Connect(ctx context.Context, c Config) (*Sidecar, GameServer, error) {
	var server GameServer
	port, err := strconv.ParseUint(c.Port, 10, 16)
	if err != nil || port == 0 {
		return nil, server, fmt.Errorf("%s is %.40q, and must be a port from 1 to 65535", PortVariable, c.Port)
	}
	c.HealthInterval, c.Patience = cmp.Or(c.HealthInterval, 2*time.Second), cmp.Or(c.Patience, 2*time.Minute)
	c.Logger = logs.Limit(cmp.Or(c.Logger, slog.Default()))
	s := &Sidecar{config: c, url: fmt.Sprintf("http://localhost:%d", port), client: http.Client{
		Transport:     new(http.Transport), // which knows no proxy
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	read := func(body io.Reader) error { return json.NewDecoder(io.LimitReader(body, maxBytes)).Decode(&server) }
	if err := s.insist(ctx, http.MethodGet, "/gameserver", read); err != nil {
		return nil, server, err
	}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.running.Go(func() { crash.Guard(func() { s.ping(ctx) }) })
	if c.OnChange != nil {
		s.running.Go(func() { crash.Guard(func() { s.watch(ctx) }) })
	}
	return s, server, nil
}

// Ready tells Agones that the game server can be allocated.
func (s *Sidecar) Ready(ctx context.Context) error {
	return s.insist(ctx, http.MethodPost, "/ready", nil)
}

// Close tells Agones that the match is over, upon which it deletes the pod: close the node first. It waits
// only a few seconds, since a pod that is being deleted may have lost its sidecar already.
func (s *Sidecar) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), min(callTime, s.config.Patience))
	defer cancel()
	defer s.client.CloseIdleConnections()
	s.stop()
	s.running.Wait()
	return s.insist(ctx, http.MethodPost, "/shutdown", nil)
}

func (s *Sidecar) ping(ctx context.Context) {
	for next := time.Tick(s.config.HealthInterval); ctx.Err() == nil; {
		err := s.config.Alive()
		if err == nil {
			err = s.try(ctx, http.MethodPost, "/health", nil)
		}
		if err != nil && ctx.Err() == nil {
			s.config.Logger.Warn("Agones has had no health ping", "error", err)
		}
		wait(ctx, next)
	}
}

func wait(ctx context.Context, until <-chan time.Time) {
	select {
	case <-until:
	case <-ctx.Done():
	}
}

// insist makes a call until it succeeds, is refused for good, or patience is at an end.
func (s *Sidecar) insist(ctx context.Context, method, path string, read func(io.Reader) error) error {
	var last error
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, s.try(ctx, method, path, read) },
		backoff.WithBackOff(backoff.NewConstantBackOff(retryInterval)), backoff.WithMaxElapsedTime(s.config.Patience),
		backoff.WithNotify(func(err error, _ time.Duration) {
			if last == nil {
				s.config.Logger.Info("waiting for the Agones sidecar", "error", err)
			}
			last = err
		}))
	if err == nil {
		return nil
	}
	if last != nil && ctx.Err() != nil {
		err = fmt.Errorf("%w, after %w", err, last)
	}
	return fmt.Errorf("the Agones sidecar at %s (%s): %s %s: %w", s.url, PortVariable, method, path, err)
}

func (s *Sidecar) try(ctx context.Context, method, path string, read func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	return s.call(ctx, method, path, read)
}

func (s *Sidecar) call(ctx context.Context, method, path string, read func(io.Reader) error) error {
	var body io.Reader
	if method == http.MethodPost {
		body = strings.NewReader("{}")
	}
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // which is without the method and URL
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK && read != nil {
		return read(response.Body)
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, 200))
	if response.StatusCode == http.StatusOK {
		return err
	}
	if err = fmt.Errorf("it answered %d: %q", response.StatusCode, text); response.StatusCode < http.StatusInternalServerError {
		return backoff.Permanent(err)
	}
	return err
}
