package perf

import (
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

// Pin keeps the calling goroutine on a thread of its own, and that thread on these CPUs, until the same
// goroutine calls unpin or ends. With no CPUs it does nothing.
func Pin(cpus ...int) (unpin func(), err error) {
	if len(cpus) == 0 {
		return func() {}, nil
	}
	runtime.LockOSThread() // the runtime also starts no thread from a locked one, so none inherits its CPUs
	var before unix.CPUSet
	if err := unix.SchedGetaffinity(0, &before); err != nil {
		runtime.UnlockOSThread()
		return nil, fmt.Errorf("the thread's CPUs cannot be read: %w", err)
	}
	thread := unix.Gettid()
	unpin = func() {
		if unix.Gettid() == thread && unix.SchedSetaffinity(0, &before) == nil {
			runtime.UnlockOSThread()
		}
	}
	if err := moveTo(cpus); err != nil {
		unpin()
		return nil, err
	}
	return unpin, nil
}

// moveTo asks the kernel, since the thread's present CPUs leave out isolated ones, which it may well have.
// That takes any set with one good CPU in it, so the result is read back.
func moveTo(cpus []int) error {
	var wanted, got unix.CPUSet
	for _, cpu := range cpus {
		if cpu >= 0 {
			wanted.Set(cpu)
		}
	}
	err := unix.SchedSetaffinity(0, &wanted)
	if err == nil {
		err = unix.SchedGetaffinity(0, &got)
	}
	if err != nil && !errors.Is(err, unix.EINVAL) { // which means that none is good
		return fmt.Errorf("this process may not choose its CPUs: %w", err)
	}
	for _, cpu := range cpus {
		if cpu < 0 || !got.IsSet(cpu) {
			return fmt.Errorf("CPU %d is not there, or is outside this process's cpuset", cpu)
		}
	}
	return nil
}
