package tune

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/repnode/repnode/bench"
)

// A match's process and the tuner take turns to write one JSON value: the scene; that the players have
// joined; that the scene is to begin; the Match.
type cue struct{}

// ServeMatch runs one match of a trial, until the other end of the pipes is closed or dies.
func ServeMatch(ctx context.Context, in io.Reader, out io.Writer, bots bench.Launcher) error {
	var scene bench.Options
	orders, answers := json.NewDecoder(in), json.NewEncoder(out)
	if err := orders.Decode(&scene); err != nil {
		return fmt.Errorf("a match takes its input from repnode tune, and this is not that: %w", err)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	start := make(chan struct{})
	go func() {
		defer stop()
		if orders.Decode(new(cue)) == nil {
			close(start)
			_ = orders.Decode(new(cue)) // no more comes
		}
	}()
	// If an answer cannot be written the tuner has gone, which the reader will find.
	return bench.Trial(ctx, scene, bots, bench.Cues{
		Start: start, Joined: func() { _ = answers.Encode(cue{}) },
		Measured: func(r *bench.Result) { _ = answers.Encode(Match{*r, r.Phases()}) },
	})
}

// joinAtOnce is few matches, since a crowd of handshakes is not what is being measured.
const joinAtOnce = 8

// Subprocesses measures by launching this program again for each match, with arguments that make it call
// ServeMatch on its standard input and output.
func Subprocesses(args ...string) Measure {
	return func(ctx context.Context, scene bench.Options, load Load) ([]Match, error) {
		ctx, kill := context.WithCancel(ctx)
		var all []*process
		defer func() {
			kill()
			for _, p := range all {
				p.wait()
			}
		}()
		for len(all) < load.Matches {
			joined := len(all)
			for range min(joinAtOnce, load.Matches-joined) {
				p, err := launch(ctx, args, load.GOMAXPROCS)
				if err != nil {
					return nil, fmt.Errorf("starting a match: %w", err)
				}
				if all = append(all, p); p.orders.Encode(scene) != nil {
					break // its answer will say why
				}
			}
			for _, p := range all[joined:] {
				if err := p.answers.Decode(new(cue)); err != nil {
					return nil, p.failure(err)
				}
			}
		}
		for _, p := range all {
			if err := p.orders.Encode(cue{}); err != nil {
				return nil, p.failure(err)
			}
		}
		matches := make([]Match, len(all))
		for i, p := range all {
			if err := p.answers.Decode(&matches[i]); err != nil {
				return nil, p.failure(err)
			}
		}
		return matches, nil
	}
}

type process struct {
	*exec.Cmd
	orders  *json.Encoder
	answers *json.Decoder
	stderr  bytes.Buffer
}

func launch(ctx context.Context, args []string, procs int) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &process{Cmd: exec.CommandContext(ctx, self, args...)}
	p.Env, p.Stderr = append(os.Environ(), fmt.Sprint("GOMAXPROCS=", procs)), &p.stderr
	in, inErr := p.StdinPipe()
	out, outErr := p.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	p.orders, p.answers = json.NewEncoder(in), json.NewDecoder(out)
	return p, p.Start()
}

// wait outlasts the match's bots too, since they hold its standard error. How it ended is known already.
func (p *process) wait() { _ = p.Wait() }

// matchFailure is why a match's process ended early.
type matchFailure struct{ text string }

func (f *matchFailure) Error() string { return f.text }

func (p *process) failure(err error) error {
	_ = p.Process.Kill() // it has most likely ended
	p.wait()
	said, _, _ := strings.Cut(strings.TrimPrefix(p.stderr.String(), "repnode: "), "\n")
	return &matchFailure{cmp.Or(said, fmt.Sprintf("%v (%v)", err, p.ProcessState))}
}
