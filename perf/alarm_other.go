//go:build !linux

package perf

import "time"

type alarm struct{}

func (alarm) open() error              { return nil }
func (alarm) sleep(span time.Duration) { time.Sleep(span) }
func (alarm) close() error             { return nil }
