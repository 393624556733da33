package serve

import (
	"io"
	"log/slog"

	"github.com/repnode/repnode/internal/logs"
)

// Logger returns the log that the config asks for.
func (c *Config) Logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: c.Log.Level}
	if c.Log.Format == "json" {
		return logs.Limit(slog.New(slog.NewJSONHandler(w, options)))
	}
	return logs.Limit(slog.New(slog.NewTextHandler(w, options)))
}
