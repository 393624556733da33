package demo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/repnode/repnode/examples/royale/server"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/admin"
	"github.com/repnode/repnode/perf"
)

const (
	mostActors   = 100_000
	guestSeats   = 1024    // besides the bots'
	spareObjects = 1 << 17 // besides the actors: what players carry, doors and loot
	lootPerRound = 400
	botPrefix    = "bot"
)

// Match is a node that runs the royale, bots that play it from the same process, and a page to join them on.
type Match struct {
	Host
	Bots, Actors int
	Duration     time.Duration // zero for as long as the context lasts
	Link         string        // of the bots: a preset of nodetest, or empty for none
	Record       string        // a file, or empty for none
	Page         string        // the loopback address of the page to play on, or empty for any port
	Admin        string        // the loopback address of the admin port, or empty for any port
	Shards       int
	Seed         uint64
}

// Run plays the match until the time is up or ctx ends, and then reports on it.
func (m Match) Run(ctx context.Context, out io.Writer) error {
	dialer, err := dialerOver(m.Link)
	if err := cmp.Or(err, m.check()); err != nil {
		return err
	}
	screen := newConsole(out)
	n, err := m.listen(node.Config{
		Shards: m.Shards, ResumeTime: server.ResumeTime,
		MaxConnections: min(m.Bots+guestSeats, node.MostConnections), MaxObjects: m.Actors + spareObjects,
	}, screen)
	if err != nil {
		return err
	}
	defer n.Close() // if it never runs
	game, err := server.New(n.Node, server.Config{
		Actors: m.Actors, Loot: lootPerRound, Seed: m.Seed,
		OnError: func(err error) { n.log.Error("the royale went wrong", "error", err) },
	})
	if err != nil {
		return err
	}
	joins, err := m.inviteBots(n.Node)
	if err != nil {
		return err
	}
	recorded, err := m.record(n.Node)
	if err != nil {
		return err
	}
	url, closePage, err := m.servePage(n)
	if err != nil {
		return err
	}
	defer closePage()
	inspector, err := admin.Listen(n.Node, admin.Config{Addr: m.Admin, Budgets: []perf.Budget{perf.MatchBudget}, Logger: n.log})
	if err != nil {
		return fmt.Errorf("--admin: %w", err)
	}
	defer inspector.Close()
	if err := n.announce("the royale is on", "bots", m.Bots, "actors", m.Actors); err != nil {
		return err
	}
	links := "    Inspect at " + inspector.URL()
	if url != "" {
		links = "    Play at " + url + "\n" + links
	}
	_, _ = fmt.Fprintf(screen, "\n%s\n\n", links) // as with the status, the match goes on without

	ctx, stop := limit(ctx, m.Duration)
	defer stop()
	bots := launch(ctx, dialer, joins, m.Seed)
	err = serve(ctx, n.Node, game, bots, screen)
	stop()
	return cmp.Or(err, report(screen, n.Stats(), bots), recorded())
}

func (m Match) check() error {
	return cmp.Or(
		within("--bots", m.Bots, 0, node.MostConnections),
		within("--actors", m.Actors, 0, mostActors),
		within("--shards", m.Shards, 0, node.MostShards),
		checkDuration(m.Duration),
	)
}

func (m Match) inviteBots(n *node.Node) (joins []string, err error) {
	for _, name := range botNames(botPrefix, m.Bots) {
		join, err := n.Invite(name, nil)
		if err != nil {
			return nil, fmt.Errorf("inviting bots: %w; --bots 0 runs without them", err)
		}
		joins = append(joins, join)
	}
	return joins, nil
}

// record applies --record, and returns a function that says at the end whether the file is whole.
func (m Match) record(n *node.Node) (outcome func() error, err error) {
	if m.Record == "" {
		return func() error { return nil }, nil
	}
	recording, err := n.Record(m.Record)
	if err != nil {
		return nil, fmt.Errorf("--record: %w", err)
	}
	return recording.Err, nil
}

// serve runs the node until ctx has ended and the bots have left, or until it fails.
func serve(ctx context.Context, n *node.Node, game *server.Game, bots *swarm, screen *console) error {
	// The node's goroutine must not wait for a slow terminal.
	samples, shown := make(chan node.Stats, 1), make(chan struct{})
	go func() {
		defer close(shown)
		for stats := range samples {
			screen.status(status(stats, bots))
		}
	}()

	nodeCtx, stopNode := context.WithCancel(context.WithoutCancel(ctx))
	defer stopNode()
	sampled, settled := time.Now(), false
	n.OnTick(func(dt time.Duration) {
		game.Tick(dt)
		if !settled && bots.dialling.Load() == 0 {
			settled = true
			n.ResetPhases() // ticks with the island half empty would flatter the times
		}
		if time.Since(sampled) >= statusInterval && len(samples) == 0 {
			sampled = time.Now()
			samples <- n.Stats()
		}
	})
	context.AfterFunc(ctx, func() {
		<-bots.done
		stopNode()
	})
	err := n.Run(nodeCtx)
	close(samples)
	<-shown
	return err
}

func status(stats node.Stats, bots *swarm) string {
	line := fmt.Sprintf("%d players, %d objects | ", stats.Players, stats.Objects)
	if bots.size > 0 {
		line += bots.traffic() + " | "
	}
	return line + fmt.Sprintf("p99: gather %.0f of %.0f µs, replicate %.0f µs | missed: %d ticks, %d inputs",
		perf.Micros(stats.Phases[perf.Gather].P99), perf.Micros(perf.MatchBudget.Limit),
		perf.Micros(stats.Phases[perf.Replicate].P99), stats.Counters[perf.MissedTicks], stats.Counters[perf.MissingInputs])
}

func report(out io.Writer, stats node.Stats, bots *swarm) error {
	summary, _ := bots.summary() // it names any failure, and Ctrl-C while bots are joining is none of the node's
	_, err := fmt.Fprintf(out, "%s%d ticks timed, %d missed; the budget for gather is %.0f µs at p99\n",
		summary, stats.Ticks, stats.Counters[perf.MissedTicks], perf.Micros(perf.MatchBudget.Limit))
	return cmp.Or(err, stats.Phases.Print(out))
}
