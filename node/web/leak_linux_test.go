package web

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// It is not parallel, since it counts all goroutines and descriptors, those of its clients too.
func TestJoinsAndLeavesLeakNothing(t *testing.T) {
	const players = 12
	m := start(t, Config{}, time.Hour)
	round := func(t *testing.T) {
		var all sync.WaitGroup
		for name, dial := range transports {
			for i := range players {
				all.Go(func() {
					t.Run(fmt.Sprint(name, i), func(t *testing.T) {
						l := m.open(t, dial)
						if i%3 == 0 { // it never joins
							return
						}
						p := m.join(t, t.Name(), l)
						if p.plays(t, m); i%3 == 1 { // the line ends before the session
							require.NoError(t, p.socket.Close())
							require.NoError(t, l.close())
						}
					})
				})
			}
		}
		all.Wait()
		m.awaitOpen(t, 0)
	}
	descriptors := func() int { return len(must(os.ReadDir("/proc/self/fd"))) }
	m.join(t, "ada", nil).plays(t, m) // by now the node has opened all that it keeps
	goroutines, files := runtime.NumGoroutine(), descriptors()
	t.Run("first", round)
	t.Run("second", round)
	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.LessOrEqual(t, runtime.NumGoroutine(), goroutines+2, "goroutines") // two are the assertion's
		assert.LessOrEqual(t, descriptors(), files, "descriptors")
	}, deadline, 10*time.Millisecond)
}
