// Package crash ends the process after a panic, once players have been told and recordings finished.
//
// A panic ends every node of a process, so the state here is the process's. Its invariants:
//
//   - The stack is printed first, by the goroutine that panicked, before anything has been unwound.
//   - That goroutine never goes on, so no deferred call or recover above it can turn the crash into a clean exit.
//   - Whoever is stuck, the process ends within patience.
package crash

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"
)

const patience = 3 * time.Second

var (
	// Context ends when a crash begins.
	Context, begin = context.WithCancel(context.Background())

	begun   atomic.Bool
	awaited atomic.Int64 // goroutines that a crash waits for
)

// Begun reports whether the process is crashing.
func Begun() bool { return begun.Load() }

// Guard calls run, and crashes if that panics or calls runtime.Goexit. It never returns during a crash.
func Guard(run func()) { guard(run, func() {}) }

// Attend is Guard for a goroutine that has a part in a crash, wherever that began: the process waits for run to
// end, and then for last. Neither Guard nor Attend may be called inside it, or the process waits in vain.
func Attend(run, last func()) {
	awaited.Add(1)
	guard(run, func() {
		defer awaited.Add(-1)
		last()
	})
	awaited.Add(-1)
}

func guard(run, last func()) {
	returned := false
	defer func() {
		if !returned {
			report(recover())
		}
		if Begun() {
			defer func() { select {} }() // even if last panics
			last()
		}
	}()
	run()
	returned = true
}

// report begins the crash. Only the first cause is printed, since a filter that fails does so on every shard.
func report(cause any) {
	if begun.Swap(true) {
		return
	}
	if cause == nil {
		cause = "runtime.Goexit was called in code that the node runs"
	}
	deadline := time.AfterFunc(patience, exit)
	fmt.Fprintf(os.Stderr, "panic: %v\n\n%s\n", cause, debug.Stack())
	begin()
	go func() {
		for range time.Tick(10 * time.Millisecond) {
			if awaited.Load() == 0 && deadline.Stop() {
				exit()
			}
		}
	}()
}

// exit leaves it to the runtime, so that GOTRACEBACK has its usual effect.
func exit() { panic("repnode has stopped, because of the panic above") }
