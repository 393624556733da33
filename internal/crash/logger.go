package crash

import (
	"context"
	"log/slog"
)

// Logger returns log with its handler under Guard, for goroutines whose only call of a game's code is to log.
func Logger(log *slog.Logger) *slog.Logger { return slog.New(guarded{log.Handler()}) }

type guarded struct{ inner slog.Handler }

func (g guarded) Enabled(ctx context.Context, level slog.Level) (enabled bool) {
	Guard(func() { enabled = g.inner.Enabled(ctx, level) })
	return enabled
}

func (g guarded) Handle(ctx context.Context, r slog.Record) (err error) {
	Guard(func() { err = g.inner.Handle(ctx, r) })
	return err
}

func (g guarded) WithAttrs(attrs []slog.Attr) slog.Handler { return guarded{g.inner.WithAttrs(attrs)} }
func (g guarded) WithGroup(name string) slog.Handler       { return guarded{g.inner.WithGroup(name)} }
