package bench

import (
	"cmp"
	"context"
	"fmt"

	"github.com/repnode/repnode/bench/internal/bots"
	"github.com/repnode/repnode/bench/scene"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/perf"
)

// Spec returns the scene that the options come to, or what is wrong with them.
func (o Options) Spec() (scene.Spec, error) {
	p, err := o.plan()
	return p.Spec, err
}

// MostConns returns the most connections, up to a limit, with which a scene can be run.
func MostConns(s scene.Spec, limit int) int {
	for s.Conns = limit; s.Conns > 0 && (s.Players() > node.MostConnections || checkSize(s) != nil); {
		s.Conns--
	}
	return s.Conns
}

// Phases returns the spread of each phase. It is lost in JSON.
func (r *Result) Phases() perf.Table { return r.phases }

// Cues keep several runs on one machine in step, so that each is measured while all are at work.
type Cues struct {
	Joined   func()          // is called once the players have joined
	Start    <-chan struct{} // is closed when the scene is to begin
	Measured func(*Result)
}

// Trial is Run for one of several matches. After it has been measured it plays on, so that the others still
// have its company, until ctx ends. Its bots check the states that arrive, but there is no final audit and no
// baseline, which would take the others' cores.
func Trial(ctx context.Context, options Options, launch Launcher, cues Cues) (err error) {
	p, err := options.plan()
	if err != nil {
		return err
	}
	pipes, err := launch()
	if err != nil {
		return fmt.Errorf("starting the bots: %w", err)
	}
	defer func() { err = cmp.Or(err, pipes.Close()) }()
	r, err := newRun(p, pipes)
	if err != nil {
		return err
	}
	return cmp.Or(r.trial(ctx, cues), r.game.server.close(), r.transport.close())
}

func (r *run) trial(ctx context.Context, cues Cues) error {
	if err := r.assemble(ctx); err != nil {
		return err
	}
	cues.Joined()
	if err := cmp.Or(r.ticksUntil(ctx, cues.Start), r.start()); err != nil {
		return err
	}
	result := newResult(r.plan)
	if err := r.measure(ctx, cpuProfile{}, result); err != nil {
		return err
	}
	report, err := r.bots.Ask(bots.Order{})
	if err != nil {
		return err
	}
	result.Wrong, result.StatesChecked = report.Wrong, report.Checked
	cues.Measured(result)
	return r.ticksUntil(context.WithoutCancel(ctx), ctx.Done())
}

func (r *run) ticksUntil(ctx context.Context, done <-chan struct{}) error {
	for {
		select {
		case <-done:
			return nil
		default:
		}
		if err := r.ticks(ctx, 1); err != nil {
			return err
		}
	}
}
