package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/examples/royale/bot"
	"github.com/repnode/repnode/node/nodetest"
)

// swarm is bots over UDP, each on a goroutine of its own.
type swarm struct {
	size int
	done chan struct{} // closed when the last bot has ended

	// The bots write these.
	dialling, playing, visible, bytes, roundTrips atomic.Int64
	fates                                         []fate // each its own; to be read once done is closed

	// These belong to the caller of traffic.
	lastBytes int64
	lastTime  time.Time
}

// fate is how a bot ended.
type fate struct {
	joined bool
	err    error // nil if it left when it was told to
}

func (f fate) String() string {
	if f.joined {
		return fmt.Sprint("dropped: ", f.err)
	}
	return fmt.Sprint("did not join: ", f.err)
}

// dialerOver applies --link.
func dialerOver(preset string) (client.Dialer, error) {
	if preset == "" {
		return client.Dialer{}, nil
	}
	link, err := nodetest.Preset(preset)
	if err != nil {
		return client.Dialer{}, fmt.Errorf("--link: %w", err)
	}
	return client.Dialer{Open: link.Dial}, nil
}

// launch starts a bot for each join string. They play until ctx ends.
func launch(ctx context.Context, dialer client.Dialer, joins []string, seed uint64) *swarm {
	s := &swarm{size: len(joins), done: make(chan struct{}), fates: make([]fate, len(joins)), lastTime: time.Now()}
	s.dialling.Store(int64(s.size))
	var bots sync.WaitGroup
	for i, join := range joins {
		bots.Go(func() {
			c, err := dialer.Dial(ctx, join)
			if s.dialling.Add(-1); err == nil {
				err = s.play(ctx, c, seed+uint64(i))
			}
			s.fates[i] = fate{c != nil, err}
		})
	}
	go func() {
		bots.Wait()
		close(s.done)
	}()
	return s
}

// play runs one bot. In another game than the royale it only receives.
func (s *swarm) play(ctx context.Context, c *client.Client, seed uint64) error {
	failure := func() error { return nil }
	if bot.IsRoyale(c) {
		b, err := bot.New(c, seed)
		if err != nil {
			return cmp.Or(err, c.Close())
		}
		failure = b.Err
	}
	playing, visible, bytes, roundTrip := shareOf(&s.playing), shareOf(&s.visible), shareOf(&s.bytes), shareOf(&s.roundTrips)
	playing(1)
	defer playing(0)
	defer visible(0)
	defer roundTrip(0)

	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	err := c.Run(ctx, func() {
		if failure() != nil {
			giveUp()
		}
		visible(int64(c.Len()))
		bytes(int64(c.Stats().Bytes))
		roundTrip(int64(c.Clock().RoundTrip))
	})
	if err == nil && c.Resuming() {
		err = errors.New("timed out, and was still trying to resume")
	}
	return cmp.Or(failure(), err)
}

// shareOf returns a function that sets one bot's share of a sum.
func shareOf(sum *atomic.Int64) func(int64) {
	var share int64
	return func(next int64) {
		sum.Add(next - share)
		share = next
	}
}

// traffic describes the average bot since the last call. Its bytes are those inside the encryption.
func (s *swarm) traffic() string {
	now, bytes, bots := time.Now(), s.bytes.Load(), float64(max(s.playing.Load(), 1))
	rate := float64(bytes-s.lastBytes) / now.Sub(s.lastTime).Seconds()
	s.lastBytes, s.lastTime = bytes, now
	return fmt.Sprintf("per bot: %.0f visible, %.0f B/s, %.0f ms round trip",
		float64(s.visible.Load())/bots, rate/bots, float64(s.roundTrips.Load())/bots/float64(time.Millisecond))
}

// summary waits for the bots to end, and says how they did: a line, and one more for each distinct
// reason for failing. The error is nil if none failed.
func (s *swarm) summary() (string, error) {
	<-s.done
	joined, failed, reasons := 0, 0, map[string]int{}
	for _, f := range s.fates {
		if f.joined {
			joined++
		}
		if f.err != nil {
			reasons[f.String()]++
			failed++
		}
	}
	text := fmt.Sprintf("%d of %d bots joined, %d stayed to the end, %d bytes received\n", joined, s.size, s.size-failed, s.bytes.Load())
	if failed == 0 {
		return text, nil
	}
	commonest := ""
	for _, reason := range slices.Sorted(maps.Keys(reasons)) {
		if text += fmt.Sprintf("  %d %s\n", reasons[reason], reason); reasons[reason] > reasons[commonest] {
			commonest = reason
		}
	}
	return text, fmt.Errorf("%d of %d bots failed; %d %s", failed, s.size, reasons[commonest], commonest)
}
