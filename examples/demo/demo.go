// Package demo is what the repnode command does: it hosts the royale, loads a node with bots, serves
// recordings and signs join strings. Its settings are that command's flags, and its errors call them by
// those names.
package demo

import (
	"context"
	"errors"
	"fmt"
	"time"
)

func within(flag string, value, least, most int) error {
	if value < least || value > most {
		return fmt.Errorf("%s is %d, and must be from %d to %d", flag, value, least, most)
	}
	return nil
}

func checkDuration(duration time.Duration) error {
	if duration < 0 {
		return fmt.Errorf("--duration is %v, and must not be negative", duration)
	}
	return nil
}

// limit applies --duration to a context.
func limit(ctx context.Context, duration time.Duration) (context.Context, context.CancelFunc) {
	if duration == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, duration, errors.New("--duration ran out"))
}

func botNames(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%d", prefix, i+1)
	}
	return names
}
