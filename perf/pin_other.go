//go:build !linux

package perf

import "errors"

// Pin does nothing if there are no CPUs, and otherwise fails: only Linux pins.
func Pin(cpus ...int) (unpin func(), err error) {
	if len(cpus) > 0 {
		return nil, errors.New("only Linux can pin to a CPU")
	}
	return func() {}, nil
}
