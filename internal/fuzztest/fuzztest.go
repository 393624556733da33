// Package fuzztest is what every fuzz target asks of the code under it, besides not to panic: that it ends, and
// that it allocates in proportion to its input. It also cuts an input into the steps of a conversation.
package fuzztest

import (
	"fmt"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"testing"
	"time"
)

const (
	// slack covers the runtime's count, which takes in small objects a span at a time.
	slack = 1 << 20
	// A hang is counted in beats and not read off a clock, so that a suspended process is not taken for one.
	beat = 100 * time.Millisecond
)

var (
	patience = 80 // beats
	leniency = 1  // multiplies the bytes that are allowed
)

// Bound runs f, which may allocate so many bytes in all, and take 8 s. Nothing else in the process may be at work.
// An f that does not return cannot be stopped, so that ends the process, with every goroutine's stack.
func Bound(t testing.TB, bytes int, f func()) {
	t.Helper()
	before := allocated()
	excess := func() error {
		if used := allocated() - before; used > uint64(leniency*bytes)+slack {
			return fmt.Errorf("%d bytes were allocated, and this input is allowed %d", used, bytes)
		}
		return nil
	}
	var ended atomic.Bool
	defer ended.Store(true)
	var watch func(beats int) *time.Timer
	watch = func(beats int) *time.Timer {
		return time.AfterFunc(beat, func() {
			err := excess()
			if beats == patience {
				err = fmt.Errorf("this input has run for %v", time.Duration(patience)*beat)
			}
			switch {
			case ended.Load():
			case err != nil:
				debug.SetTraceback("all")
				panic(err)
			default:
				watch(beats + 1)
			}
		})
	}
	defer watch(1).Stop()
	f()
	if err := excess(); err != nil {
		t.Fatal(err)
	}
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
