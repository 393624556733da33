// Package logs keeps a flood of one kind of line from filling a log.
//
// Each call site has a rate of its own, so a flood hides nothing else, and memory is bounded by the size of
// the program. What is left out is counted, and the count goes with that site's next line.
package logs

import (
	"context"
	"log/slog"
	"sync"

	"golang.org/x/time/rate"
)

// A call site may log Burst lines at once, and then perSecond.
const (
	Burst     = 20
	perSecond = 1
)

type exemption struct{}

// Always is the context of a line that must not be left out.
var Always = context.WithValue(context.Background(), exemption{}, true)

// Limit returns a logger that passes on to log what is within the rate.
func Limit(log *slog.Logger) *slog.Logger {
	if _, already := log.Handler().(limited); already {
		return log
	}
	return slog.New(limited{log.Handler(), &sites{byPC: map[uintptr]*site{}}})
}

type limited struct {
	slog.Handler
	sites *sites
}

func (l limited) Handle(ctx context.Context, r slog.Record) error {
	if ctx.Value(exemption{}) != nil {
		return l.Handler.Handle(ctx, r)
	}
	suppressed, allowed := l.sites.take(r)
	if !allowed {
		return nil
	}
	if suppressed > 0 {
		r = r.Clone()
		r.AddAttrs(slog.Int("suppressed", suppressed))
	}
	return l.Handler.Handle(ctx, r)
}

func (l limited) WithAttrs(attrs []slog.Attr) slog.Handler {
	return limited{l.Handler.WithAttrs(attrs), l.sites}
}

func (l limited) WithGroup(name string) slog.Handler {
	return limited{l.Handler.WithGroup(name), l.sites}
}

type sites struct {
	mutex sync.Mutex
	byPC  map[uintptr]*site
}

type site struct {
	limiter    *rate.Limiter
	suppressed int
}

func (s *sites) take(r slog.Record) (suppressed int, allowed bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	at := s.byPC[r.PC]
	if at == nil {
		at = &site{limiter: rate.NewLimiter(perSecond, Burst)}
		s.byPC[r.PC] = at
	}
	if !at.limiter.AllowN(r.Time, 1) {
		at.suppressed++
		return 0, false
	}
	suppressed, at.suppressed = at.suppressed, 0
	return suppressed, true
}
