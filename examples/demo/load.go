package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/node"
)

// Load is bots for a node in another process.
type Load struct {
	Duration time.Duration // zero for as long as the context lasts
	Link     string        // a preset of nodetest, or empty for none
	Seed     uint64
}

// InviteBots returns join strings for bots. Their names are new each time, so that the bots of one
// process do not take the places of another's.
func (b Backend) InviteBots(count int) ([]string, error) {
	if err := within("--count", count, 1, node.MostConnections); err != nil {
		return nil, err
	}
	return b.Invite(botNames("bot-"+strings.ToLower(rand.Text()[:6]), count)...)
}

// ReadJoins returns the join strings in a text, which has white space between them.
func ReadJoins(ctx context.Context, in io.Reader) ([]string, error) {
	var text []byte
	read := make(chan error, 1)
	go func() { // a read cannot be interrupted, and Ctrl-C must not wait for one
		var err error
		text, err = io.ReadAll(in)
		read <- err
	}()
	select {
	case err := <-read:
		return strings.Fields(string(text)), err
	case <-ctx.Done():
		return nil, fmt.Errorf("reading join strings: %w", context.Cause(ctx))
	}
}

// Run plays a bot for each join string until the time is up, ctx ends or none is left. It returns an
// error if any did not join or was dropped.
func (l Load) Run(ctx context.Context, joins []string, out io.Writer) error {
	dialer, err := dialerOver(l.Link)
	if err := cmp.Or(err, checkDuration(l.Duration), checkJoins(joins)); err != nil {
		return err
	}
	ctx, stop := limit(ctx, l.Duration)
	defer stop()
	screen, bots := newConsole(out), launch(ctx, dialer, joins, l.Seed)
	ticker := time.NewTicker(statusInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			screen.status(fmt.Sprintf("%d of %d bots playing | %s", bots.playing.Load(), bots.size, bots.traffic()))
		case <-bots.done:
			summary, failure := bots.summary()
			_, err := io.WriteString(screen, summary)
			return cmp.Or(failure, err)
		}
	}
}

// checkJoins finds a mistake before any bot has spent its token.
func checkJoins(joins []string) error {
	if len(joins) == 0 {
		return errors.New("no join strings: give them as arguments or on standard input, or give --keys and --addr")
	}
	for i, join := range joins {
		if err := client.CheckJoin(join); err != nil {
			return fmt.Errorf("bot %d: %w", i+1, err)
		}
	}
	return nil
}
