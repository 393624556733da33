//go:build e2e && linux

package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/node"
)

func TestJoinsAndLeavesLeakNothing(t *testing.T) {
	t.Parallel()
	const samples = 15
	c := newCrowd(newHost(t, *crowdSize, settings{Timeout: 5 * time.Second}), *crowdSize)
	before := c.ask(measure)
	ctx, stop := context.WithCancel(t.Context())
	ch := &churn{crowd: c}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		c.each(func(place int, _ *player) { assert.NoError(t, ch.occupy(ctx, place)) })
	}()
	defer func() { stop(); <-ended }()

	var reports []report
	for start := time.Now(); len(reports) < samples; {
		time.Sleep(time.Until(start.Add(*soakTime * time.Duration(len(reports)+1) / samples)))
		r := c.ask(measure)
		t.Logf("%6v: %d players, %d joins, %s", time.Since(start).Round(time.Second), r.Players, r.Joins, r.footprint())
		reports = append(reports, r)
	}
	stop()
	<-ended
	require.False(t, t.Failed())
	c.stayedFresh()
	c.until("those who vanished time out", func() bool { return c.ask(look).Players == *crowdSize })
	c.converge()

	end, last := c.ask(look), reports[samples-1]
	t.Logf("%d joins and %d takeovers; leaves %v; the node used %.0f%% of a core", end.Joins, ch.takeovers.Load(), end.Leaves, 100*(last.CPU-before.CPU).Seconds()/soakTime.Seconds())
	t.Logf("%s; socket overflow %d", end.counts(), c.overflow())
	assert.Equal(t, map[string]int{node.Left.String(): int(ch.left.Load()), node.TimedOut.String(): int(ch.vanished.Load())}, end.Leaves)

	// Pools fill in the first third. After that, the least of each third shows a trend through the noise.
	middle, late := reports[samples/3:2*samples/3], reports[2*samples/3:]
	least := func(reports []report, of func(report) int) int {
		return of(slices.MinFunc(reports, func(a, b report) int { return of(a) - of(b) }))
	}
	heap, rss := func(r report) int { return r.Heap }, func(r report) int { return r.RSS }
	assert.Less(t, least(late, heap), least(middle, heap)*21/20+2*mebibyte, "the heap")
	assert.Less(t, least(late, rss), least(middle, rss)*5/4+16*mebibyte, "RSS")
	assert.Equal(t, before.Goroutines, last.Goroutines, "goroutines")
	assert.Equal(t, before.Descriptors, last.Descriptors, "descriptors")
}

// churn replaces the players of a crowd, and counts how they went.
type churn struct {
	*crowd
	left, vanished, takeovers atomic.Int32
}

// occupy keeps a place filled by one player after another, until ctx ends.
func (c *churn) occupy(ctx context.Context, place int) (err error) {
	for err == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(rand.N(2 * *meanStay)):
			c.players[place], err = c.replace(c.players[place], place)
		}
	}
	return err
}

func (c *churn) replace(old *player, place int) (*player, error) {
	if old.gone() {
		return nil, fmt.Errorf("%s was dropped: %w", old.name, old.err)
	}
	switch rand.IntN(8) {
	case 0:
		c.takeovers.Add(1)
		p, err := c.enter(c.ticket(old.name, old.room))
		if <-old.ended; !endedAs(old.err, client.Replaced) {
			err = errors.Join(err, fmt.Errorf("%s was taken over, and told: %w", old.name, old.err))
		}
		return p, errors.Join(err, old.fault)
	case 1:
		c.vanished.Add(1)
		old.line.Load().cut.Store(true)
		old.stop() // not waited for: it may have a message that nobody will confirm
	default:
		c.left.Add(1)
		if err := old.leave(); err != nil {
			return nil, err
		}
	}
	return c.enter(c.newPlayer(place))
}

func endedAs(err error, cause client.Cause) bool {
	reason, ok := errors.AsType[*client.Reason](err)
	return ok && reason.Cause == cause
}
