package serve

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"strings"

	"github.com/repnode/repnode/internal/logs"
)

// mostCPUs is as many as Linux's usual mask has.
const mostCPUs = 1024

// Logger returns the log that the config asks for.
func (c *Config) Logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: c.Log.Level}
	if c.Log.Format == "json" {
		return logs.Limit(slog.New(slog.NewJSONHandler(w, options)))
	}
	return logs.Limit(slog.New(slog.NewTextHandler(w, options)))
}

// checkProcess is checkRanges for the settings of the whole process.
func (c *Config) checkProcess() error {
	switch {
	case c.GOMAXPROCS < 0 || c.GOMAXPROCS > mostCPUs:
		return fmt.Errorf("it is %d, and must be from 1 to %d", c.GOMAXPROCS, mostCPUs)
	case c.Log.Format != "text" && c.Log.Format != "json":
		return fmt.Errorf("it is %.80q, and must be text or json", c.Log.Format)
	default:
		return nil
	}
}

// checkGiven refuses a zero that package node would take for no setting, and so for its default.
func (c *Config) checkGiven(s setting) error {
	if count, isCount := s.value.(*int); isCount && *count == 0 || s.value == &c.Node.Timeout && c.Node.Timeout == 0 {
		return errors.New("it is 0, and must be more: leave it out for the default")
	}
	return nil
}

// parseCPUs reads a list as taskset and systemd do.
func parseCPUs(text string) (cpus []int, err error) {
	for part := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		if firstErr != nil || lastErr != nil || last < first || last-first >= mostCPUs-len(cpus) {
			return nil, strconv.ErrSyntax
		}
		for i := range last - first + 1 {
			cpus = append(cpus, first+i)
		}
	}
	return cpus, nil
}
