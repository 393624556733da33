package demo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/examples/royale/bot"
)

// swarm is bots over UDP, each on a goroutine of its own.
type swarm struct {
	size int
	done chan struct{} // closed when the last bot has ended

	// The bots write these.
	dialling, playing, visible, bytes atomic.Int64
	fates                             []fate // each its own; to be read once done is closed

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

// launch starts a bot for each join string. They play until ctx ends.
func launch(ctx context.Context, joins []string, seed uint64) *swarm {
	s := &swarm{size: len(joins), done: make(chan struct{}), fates: make([]fate, len(joins)), lastTime: time.Now()}
	s.dialling.Store(int64(s.size))
	var bots sync.WaitGroup
	for i, join := range joins {
		bots.Go(func() {
			c, err := client.Dial(ctx, join)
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

func (s *swarm) play(ctx context.Context, c *client.Client, seed uint64) error {
	b, failure := bot.New(c, seed)
	if failure != nil {
		return cmp.Or(failure, c.Close())
	}
	var visible, bytes int64 // this bot's share of the swarm's
	s.playing.Add(1)
	defer func() {
		s.playing.Add(-1)
		s.visible.Add(-visible)
	}()
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	err := c.Run(ctx, func() {
		if failure = b.Step(); failure != nil {
			giveUp()
		}
		nowVisible, nowBytes := int64(c.Len()), int64(c.Stats().Bytes)
		s.visible.Add(nowVisible - visible)
		s.bytes.Add(nowBytes - bytes)
		visible, bytes = nowVisible, nowBytes
	})
	return cmp.Or(failure, err)
}

// traffic describes the average bot since the last call. Its bytes are those inside the encryption.
func (s *swarm) traffic() string {
	now, bytes, bots := time.Now(), s.bytes.Load(), float64(max(s.playing.Load(), 1))
	rate := float64(bytes-s.lastBytes) / now.Sub(s.lastTime).Seconds()
	s.lastBytes, s.lastTime = bytes, now
	return fmt.Sprintf("per bot: %.0f visible, %.0f B/s", float64(s.visible.Load())/bots, rate/bots)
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
