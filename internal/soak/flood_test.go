//go:build e2e && linux

package soak

import (
	"cmp"
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/netio"
)

const (
	bystanders = 100
	// burst is how many datagrams in a row should have one source and size. The kernel then takes them as one
	// buffer, which spares the flood and not the node.
	burst = 8
	// mostGrowth is what a flood may add to the node's heap: about what its queues hold when full.
	mostGrowth = 32 * mebibyte
)

// flood is hostile traffic.
type flood struct {
	socket *netio.Socket
	next   func(i int) netio.Datagram
	// rate is its datagrams a second, if not that of the flag.
	rate int
	// crowdsOutJoins says that a newcomer is not sure to get in meanwhile.
	crowdsOutJoins bool
}

func newBystanders(t *testing.T) *crowd {
	return newCrowd(newHost(t, bystanders, settings{}), bystanders)
}

// listen returns a socket that can send from any loopback address, and hands on what it receives.
func listen(t *testing.T, receive func(netio.Datagram)) *netio.Socket {
	socket, served := must(netio.Listen("0.0.0.0:0")), make(chan error)
	go func() {
		served <- socket.Serve(func(batch []netio.Datagram) {
			for _, d := range batch {
				receive(d)
			}
		})
	}()
	t.Cleanup(func() { assert.NoError(t, errors.Join(socket.Close(), <-served)) })
	return socket
}

// pour sends the flood for its time, and returns how many datagrams the system took.
func (f flood) pour() (sent int) {
	sender, batch, rate := f.socket.NewSender(), make([]netio.Datagram, 0, 64), float64(cmp.Or(f.rate, *floodRate))
	var buffer []byte
	for start, i := time.Now(), 0; time.Since(start) < *floodTime; batch, buffer = batch[:0], buffer[:0] {
		for due := int(time.Since(start).Seconds() * rate); i < due && len(batch) < cap(batch); i++ {
			d := f.next(i)
			buffer = append(buffer, d.Data...)
			batch = append(batch, netio.Datagram{Path: d.Path, Data: buffer[len(buffer)-len(d.Data):]})
		}
		if sent += len(batch) - sender.Send(batch); len(batch) < cap(batch) {
			time.Sleep(time.Millisecond)
		}
	}
	return sent
}

// withstand checks that the crowd plays on through a flood, that newcomers get in, and that the node's
// memory is bounded. It returns the node's report as of the flood's end.
func (c *crowd) withstand(f flood) report {
	t := c.t
	t.Helper()
	c.forgetAges()
	ctx, stop := context.WithCancel(t.Context())
	before, sent, visited := c.ask(measure), 0, make(chan visits, 1)
	go func() {
		defer stop()
		sent = f.pour()
	}()
	go func() { visited <- c.visit(ctx) }()
	defer func() { <-ctx.Done() }()

	after, heap := before, 0
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(*floodTime / 4):
		}
		after = c.ask(measure)
		heap = max(heap, after.Heap)
	}
	v := <-visited
	t.Logf("reached %.0f datagrams a second for %v; the node used %.0f%% of a core", float64(sent)/floodTime.Seconds(), *floodTime, 100*(after.CPU-before.CPU).Seconds()/floodTime.Seconds())
	t.Logf("before: %s", before.footprint())
	t.Logf("after:  %s; most heap %.1f MiB", after.footprint(), float64(heap)/mebibyte)
	t.Logf("%s; socket overflow %d", after.counts(), c.overflow())
	t.Logf("newcomers: %d joined, the slowest in %v; %d failed", v.joined, v.slowest.Round(time.Millisecond), len(v.failures))

	c.stayedFresh()
	if !f.crowdsOutJoins {
		assert.NoError(t, errors.Join(v.failures...))
	}
	assert.Less(t, heap, before.Heap+mostGrowth, "the heap")
	assert.Equal(t, before.Goroutines, after.Goroutines, "goroutines")
	assert.Equal(t, before.Descriptors, after.Descriptors, "descriptors")
	late, err := c.enter(c.newPlayer(0))
	require.NoError(t, err, "joining after the flood")
	c.players = append(c.players, late)
	c.converge()
	return after
}

type visits struct {
	joined   int
	slowest  time.Duration
	failures []error
}

// visit has one newcomer after another join and leave, until ctx ends.
func (c *crowd) visit(ctx context.Context) (v visits) {
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		start := time.Now()
		p, err := c.enter(c.newPlayer(0))
		if err == nil {
			v.joined, v.slowest = v.joined+1, max(v.slowest, time.Since(start))
			err = p.leave()
		}
		if err != nil {
			v.failures = append(v.failures, err)
		}
	}
	return v
}
