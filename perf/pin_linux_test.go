package perf

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func allowed(t *testing.T) (cpus []int) {
	var set unix.CPUSet
	require.NoError(t, unix.SchedGetaffinity(0, &set))
	for cpu := 0; len(cpus) < set.Count(); cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

func TestPinLastsUntilUnpinAndRefusesACPUThatIsNotThere(t *testing.T) {
	runtime.LockOSThread() // so that it is the same thread that is looked at afterwards
	defer runtime.UnlockOSThread()
	all := allowed(t)
	last := all[len(all)-1]
	unpin, err := Pin(last)
	require.NoError(t, err)
	assert.Equal(t, []int{last}, allowed(t))
	unpin()
	assert.Equal(t, all, allowed(t))

	for want, cpus := range map[string][]int{"CPU 1023 ": {1023}, "CPU 1022 ": {last, 1022}, "CPU -1 ": {last, -1}, "CPU 99999 ": {99999}} {
		_, err = Pin(cpus...)
		assert.ErrorContains(t, err, want+"is not there")
		assert.Equal(t, all, allowed(t))
	}
}
