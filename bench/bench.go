// Package bench measures a node: it plays a scene to real clients, times each phase of each tick,
// and checks every mirror against a brute-force answer. docs/benchmark.md gives the method.
//
// The node runs in the caller's process and is driven through its public API alone. The clients run
// wherever a [Launcher] puts them.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bench/internal/bots"
	"github.com/repnode/repnode/bench/scene"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/admin"
	"github.com/repnode/repnode/node/bridge"
	"github.com/repnode/repnode/perf"
)

// Run runs one benchmark, and selects the kernel for the whole process. A wrong mirror or a missed
// budget is not an error here: see [Result.Err].
func Run(ctx context.Context, options Options, launch Launcher) (*Result, error) {
	if err := asm.Use(options.Kernel); err != nil {
		return nil, fmt.Errorf("--kernel: %w", err)
	}
	p, err := options.plan()
	if err != nil {
		return nil, err
	}
	pipes, err := launch()
	if err != nil {
		return nil, fmt.Errorf("starting the bots: %w", err)
	}
	var result *Result
	r, err := newRun(p, pipes)
	if err == nil {
		result, err = r.play(ctx)
	}
	return result, cmp.Or(context.Cause(ctx), err, pipes.Close())
}

// run is one benchmark under way.
type run struct {
	plan
	bots      *bots.Remote
	setup     bots.Setup
	node      *node.Node
	transport transport
	game      *game
	owner     *perf.Profile // its Wall is the node's time on the world's owner
}

func newRun(p plan, pipes io.ReadWriter) (*run, error) {
	r := &run{plan: p, bots: bots.NewRemote(pipes, p.Players()), owner: perf.NewProfile()}
	r.setup = bots.Setup{Spec: p.Spec, Loss: p.loss, LongestDelay: p.longest}
	config, reach := nodeConfig(p), embed
	if p.bridge {
		b := bridge.New(bridge.Config{Node: config, MaxBytes: bridge.MostBytes, Timeout: time.Minute})
		config, reach = b.NodeConfig(), through(b)
	}
	if p.transport == onUDP {
		l, err := newLoopback(config, r.bots)
		if err != nil {
			return nil, err
		}
		r.node, r.transport, r.setup.Addr, r.setup.Epoch = l.node, l, l.node.Addr(), l.epoch
	} else {
		m, err := newMemory(p, config, r.bots)
		if err != nil {
			return nil, err
		}
		r.node, r.transport = m.node.Node, m
	}
	var err error
	if r.game, err = newGame(r.node, p.Spec, reach); err != nil {
		return nil, errors.Join(err, r.transport.close())
	}
	return r, nil
}

// play takes the run through its stages, and closes the node.
func (r *run) play(ctx context.Context) (_ *Result, err error) {
	defer func() { err = cmp.Or(err, r.game.server.close(), r.transport.close()) }()
	profile, err := createProfile(r.cpuProfile)
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, profile.close()) }()
	if r.admin != "" {
		port, err := admin.Listen(r.node, admin.Config{Addr: r.admin, Budgets: []perf.Budget{{Phase: perf.Gather, Limit: r.GatherBudget}}})
		if err != nil {
			return nil, fmt.Errorf("--admin: %w", err)
		}
		defer port.Close()
	}

	result := newResult(r.plan)
	if err := r.assemble(ctx); err != nil {
		return nil, err
	}
	if err := r.start(); err != nil {
		return nil, err
	}
	if err := r.recording(result, func() error { return r.measure(ctx, profile, result) }); err != nil {
		return nil, err
	}
	if err := r.admitJoiner(ctx, result); err != nil {
		return nil, err
	}
	if err := r.verify(ctx, result); err != nil {
		return nil, err
	}
	result.setBaseline(allPairs(ctx, r.plan))
	return result, nil
}

func (r *run) step() error {
	took, err := r.game.server.step()
	r.owner.Record(perf.Sample{perf.Wall: took})
	return err
}

func (r *run) ticks(ctx context.Context, count int) error {
	step := r.step
	for range count {
		if err := cmp.Or(r.transport.tick(step), r.game.err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// patience is how many ticks the bots are given for anything that is waited for.
const patience = 60 * scene.TickRate

// await gives an order every so many ticks, until a report is done or tells of something wrong, or
// patience is at an end.
func (r *run) await(ctx context.Context, every int, order bots.Order, done func(bots.Report) bool) (report bots.Report, err error) {
	for waited := 0; waited < patience; waited += every {
		if err := r.ticks(ctx, every); err != nil {
			return report, err
		}
		if report, err = r.bots.Ask(order); err != nil || report.Wrong != "" || done(report) {
			break
		}
	}
	return report, err
}

// invite adds the bots of a range of players.
func (r *run) invite(from, to int) error {
	var order bots.Order
	for player := from; player < to; player++ {
		join, err := r.game.invite(player)
		if err != nil {
			return err
		}
		order.Invites = append(order.Invites, bots.Invite{Join: join, RoundTrip: r.roundTrip(player)})
	}
	_, err := r.bots.Ask(order)
	return err
}

// assemble joins the players while the scene stands still.
func (r *run) assemble(ctx context.Context) error {
	if _, err := r.bots.Ask(bots.Order{Setup: &r.setup}); err != nil {
		return err
	}
	const perTick = 32 // as many handshakes as a node takes from one address
	for player := 0; player < r.Conns; player += perTick {
		if err := cmp.Or(r.invite(player, min(player+perTick, r.Conns)), r.ticks(ctx, 1)); err != nil {
			return err
		}
	}
	report, err := r.await(ctx, 1, bots.Order{}, func(report bots.Report) bool { return report.Joined == r.Conns })
	if err != nil {
		return err
	}
	if report.Joined < r.Conns {
		return fmt.Errorf("only %d of %d clients joined: %s", report.Joined, r.Conns, cmp.Or(report.Wrong, "the rest took too long"))
	}
	return nil
}

// start sets the scene moving.
func (r *run) start() error {
	r.game.start()
	_, err := r.bots.Ask(bots.Order{Start: r.node.World().Tick()})
	return err
}

// admitJoiner has one more player join the running scene, if it calls for that.
func (r *run) admitJoiner(ctx context.Context, result *Result) error {
	if !r.Joiner {
		return nil
	}
	if err := r.invite(r.Conns, r.Players()); err != nil {
		return err
	}
	report, err := r.await(ctx, 1, bots.Order{}, func(report bots.Report) bool { return report.Arrival != nil })
	result.setArrival(report.Arrival)
	return err
}

// verify stops the scene, heals the links, and waits for every mirror to be right.
func (r *run) verify(ctx context.Context, result *Result) error {
	r.game.moving = false
	if _, err := r.bots.Ask(bots.Order{Stop: r.node.World().Tick()}); err != nil {
		return err
	}
	// Long enough for all that is on its way to land, so that a mirror is not right only in passing.
	calm := int((500*time.Millisecond + 2*r.longest) / scene.TickLength)
	report, err := r.await(ctx, calm, bots.Order{Audit: true}, func(report bots.Report) bool { return report.Unsettled == "" })
	result.Wrong, result.StatesChecked = cmp.Or(report.Wrong, report.Unsettled), report.Checked
	result.Verified = result.Wrong == ""
	return err
}
