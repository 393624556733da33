package bench

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"

	"github.com/repnode/repnode/bench/internal/bots"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/perf"
)

// reading is all the counts at one end of the measured ticks.
type reading struct {
	bots    bots.Report
	node    node.Stats
	inputs  uint64
	mallocs uint64
	skipped int
}

// recording records what play does, if the plan asks for that. The warm-up is in the file, so that the
// measured ticks do not pay for starting it.
func (r *run) recording(result *Result, play func() error) error {
	if r.record == "" {
		return play()
	}
	recording, err := r.node.Record(r.record)
	if err != nil {
		return fmt.Errorf("--record: %w", err)
	}
	if err := cmp.Or(play(), recording.Close()); err != nil {
		return err
	}
	file, err := os.Stat(r.record)
	if err == nil {
		result.RecordingBytes = file.Size()
	}
	return err
}

// measure runs the scene's ticks, and fills in the figures of those after the warm-up.
func (r *run) measure(ctx context.Context, profile cpuProfile, result *Result) (err error) {
	// The garbage of joining is collected now, and not during some measured tick.
	runtime.GC()
	if err := cmp.Or(r.ticks(ctx, r.warmUp()), profile.start()); err != nil {
		return err
	}
	var from, to reading
	if from.bots, err = r.bots.Ask(bots.Order{}); err != nil {
		return err
	}
	if err := r.transport.catchUp(); err != nil {
		return err
	}
	r.node.Receive()
	r.node.ResetPhases()
	r.owner.Reset()
	from.node, from.inputs = r.node.Stats(), r.game.inputs

	from.mallocs, from.skipped = mallocs(), r.transport.missed()
	err = r.ticks(ctx, result.MeasuredTicks)
	to.skipped, to.mallocs = r.transport.missed(), mallocs()
	if err != nil {
		return err
	}

	r.node.Receive() // the shards' reports of the last tick
	to.node, to.inputs = r.node.Stats(), r.game.inputs
	result.Owner, result.PeakRSSMB = micros(r.owner.Table()[perf.Wall]), peakRSSMB()
	profile.stop()
	if to.bots, err = r.bots.Ask(bots.Order{}); err != nil {
		return err
	}
	result.setFigures(from, to)
	return nil
}

func mallocs() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Mallocs
}

// peakRSSMB returns the most memory that this process has held, in MiB, or zero off Linux. The figure
// of getrusage would not do: it starts from that of the parent.
func peakRSSMB() float64 {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, _ = fmt.Sscan(rest, &kib)
	return rounded(kib / 1024)
}

// cpuProfile does nothing if it has no file.
type cpuProfile struct {
	file   *os.File
	unmark func()
}

func createProfile(path string) (p cpuProfile, err error) {
	if path == "" {
		return p, nil
	}
	if p.file, err = os.Create(path); err != nil {
		return p, fmt.Errorf("--cpuprofile: %w", err)
	}
	p.unmark = perf.Mark()
	return p, nil
}

func (p cpuProfile) start() error {
	if p.file == nil {
		return nil
	}
	return pprof.StartCPUProfile(p.file)
}

func (p cpuProfile) stop() {
	if p.file != nil {
		pprof.StopCPUProfile()
	}
}

func (p cpuProfile) close() error {
	if p.stop(); p.file == nil {
		return nil
	}
	p.unmark()
	return p.file.Close()
}
