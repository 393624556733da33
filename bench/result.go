package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"strings"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bench/internal/bots"
	"github.com/repnode/repnode/bench/scene"
	"github.com/repnode/repnode/perf"
)

// Stage is the scene that a result is of.
type Stage struct {
	Scene         string  `json:"scene"`
	Movement      string  `json:"movement,omitzero"`
	Objects       int     `json:"objects"`
	Connections   int     `json:"connections"`
	World         float32 `json:"world_m,omitzero"`
	Radius        float32 `json:"radius_m"`
	Ticks         int     `json:"ticks"`
	MeasuredTicks int     `json:"measured_ticks"`
	Seed          uint64  `json:"seed"`
}

// StageOf describes a scene whose first ticks are left out as warm-up.
func StageOf(s scene.Spec, warmUp int) Stage {
	stage := Stage{
		Scene: s.Name, Objects: s.Objects, Connections: s.Conns, World: s.Side, Radius: s.Radius,
		Ticks: s.Ticks, MeasuredTicks: s.Ticks - warmUp, Seed: s.Seed,
	}
	if s.Trace == nil {
		stage.Movement = s.Movement.String()
	}
	return stage
}

// Result is what a run found. Scripts read its JSON keys, which docs/benchmark.md explains.
type Result struct {
	Stage
	Loss       float64 `json:"loss"`
	Transport  string  `json:"transport"`
	Bridge     bool    `json:"bridge"`
	Shards     int     `json:"shards"`
	GOMAXPROCS int     `json:"gomaxprocs"`
	Kernel     string  `json:"kernel"`

	Publish   Micros `json:"publish_us"`
	Gather    Micros `json:"gather_us"`
	Write     Micros `json:"write_us"`
	Replicate Micros `json:"replicate_us"`
	Receive   Micros `json:"receive_us"`
	Seal      Micros `json:"seal_us"`
	Send      Micros `json:"send_us"`
	TickWall  Micros `json:"tick_wall_us"`
	TickLate  Micros `json:"tick_late_us"`
	Owner     Micros `json:"owner_us"`

	AllPairs            Micros  `json:"all_pairs_us"`
	AllPairsOverGather  float64 `json:"all_pairs_over_gather"`
	AllPairsVisibleMean float64 `json:"all_pairs_visible_mean"`

	VisibleMean          float64 `json:"visible_mean"`
	ReplicateNsPerPair   float64 `json:"replicate_ns_per_pair"`
	UpdatesPerTick       float64 `json:"updates_per_tick"`
	BytesPerClientTick   float64 `json:"bytes_per_client_tick"`
	BytesPerUpdate       float64 `json:"bytes_per_update"`
	PacketsPerClientTick float64 `json:"packets_per_client_tick"`
	UpBytesPerClientTick float64 `json:"upstream_bytes_per_client_tick"`
	MessagesPerTick      float64 `json:"messages_per_tick"`
	InputsPerTick        float64 `json:"inputs_per_tick"`
	BotFramesPerTick     float64 `json:"bot_frames_per_tick"`

	AllocsPerTick float64 `json:"allocs_per_tick"`
	PeakRSSMB     float64 `json:"peak_rss_mb"`
	MissedTicks   int     `json:"missed_ticks"`
	ShedTicks     int     `json:"shed_ticks"`

	RecordingBytes int64 `json:"recording_bytes,omitzero"`

	JoinerMs        float64   `json:"joiner_ms,omitzero"`
	JoinerObjects   int       `json:"joiner_objects,omitzero"`
	JoinerDistances []float64 `json:"joiner_distance_by_tenth_m,omitzero"`

	GatherBudget  float64 `json:"gather_budget_us,omitzero"`
	StatesChecked uint64  `json:"states_checked"`
	Verified      bool    `json:"verified"`
	Wrong         string  `json:"wrong,omitzero"`

	phases perf.Table
	budget perf.Budget
	joiner bool // the scene has one
}

// Micros is a distribution of times in microseconds.
type Micros struct {
	P50 float64 `json:"p50"`
	P99 float64 `json:"p99"`
	Max float64 `json:"max"`
}

func micros(s perf.Spread) Micros {
	return Micros{perf.Micros(s.P50), perf.Micros(s.P99), perf.Micros(s.Max)}
}

func rounded(x float64) float64 { return math.Round(x*1000) / 1000 }

// ratio is zero where there is nothing to divide by, since JSON has no infinity.
func ratio[A, B int | uint64 | float64](a A, b B) float64 {
	if b == 0 {
		return 0
	}
	return rounded(float64(a) / float64(b))
}

func newResult(p plan) *Result {
	return &Result{
		Stage: StageOf(p.Spec, p.warmUp()), Loss: p.loss,
		Transport: p.transport, Bridge: p.bridge, GOMAXPROCS: runtime.GOMAXPROCS(0), Kernel: asm.Active().String(),
		GatherBudget: perf.Micros(p.GatherBudget), budget: perf.Budget{Phase: perf.Gather, Limit: p.GatherBudget}, joiner: p.Joiner,
	}
}

func (r *Result) setFigures(from, to reading) {
	t := to.node.Phases
	r.phases, r.Shards = t, to.node.Shards
	r.Publish, r.Gather, r.Write, r.Replicate = micros(t[perf.Publish]), micros(t[perf.Gather]), micros(t[perf.Write]), micros(t[perf.Replicate])
	r.Receive, r.Seal, r.Send, r.TickWall = micros(t[perf.Receive]), micros(t[perf.Seal]), micros(t[perf.Send]), micros(t[perf.Wall])

	counted := func(c perf.Counter) uint64 { return to.node.Counters[c] - from.node.Counters[c] }
	ticks, clientTicks := r.MeasuredTicks, r.MeasuredTicks*r.Connections
	rounds, updates := to.bots.Rounds-from.bots.Rounds, to.bots.Updates-from.bots.Updates
	pairs := ratio(to.bots.Visible-from.bots.Visible, rounds)
	r.VisibleMean, r.ReplicateNsPerPair = ratio(pairs, r.Connections), ratio(1000*r.Replicate.P50, pairs)
	r.UpdatesPerTick = ratio(updates, ticks)
	r.BytesPerClientTick, r.BytesPerUpdate = ratio(counted(perf.BytesOut), clientTicks), ratio(counted(perf.BytesOut), updates)
	r.PacketsPerClientTick = ratio(counted(perf.PacketsOut), clientTicks)
	r.UpBytesPerClientTick = ratio(to.bots.BytesUp-from.bots.BytesUp, clientTicks)
	r.MessagesPerTick, r.InputsPerTick = ratio(to.bots.Messages-from.bots.Messages, ticks), ratio(to.inputs-from.inputs, ticks)
	r.BotFramesPerTick = ratio(rounds, ticks)

	// This one is not rounded, so that zero means none.
	r.AllocsPerTick = float64(to.mallocs-from.mallocs) / float64(ticks)
	// A tick is missed if the owner never began it, or if some shard never finished it.
	r.MissedTicks = to.skipped - from.skipped + ticks - to.node.Ticks
	r.ShedTicks, r.TickLate = int(counted(perf.ShedTicks)), micros(t[perf.Late])
}

func (r *Result) setBaseline(b baseline) {
	r.AllPairs, r.AllPairsVisibleMean = micros(b.took), b.visible
	r.AllPairsOverGather = ratio(r.AllPairs.P50, r.Gather.P50)
}

func (r *Result) setArrival(a *bots.Arrival) {
	if a == nil {
		return
	}
	r.JoinerMs, r.JoinerObjects = rounded(perf.Micros(a.Took)/1000), a.Objects
	for _, d := range a.Distances {
		r.JoinerDistances = append(r.JoinerDistances, rounded(d))
	}
}

// Err returns why the run counts as failed: a wrong mirror, or a missed budget.
func (r *Result) Err() error {
	var wrong error
	if !r.Verified {
		wrong = fmt.Errorf("a mirror is wrong: %s", r.Wrong)
	}
	return errors.Join(wrong, r.budget.Check(r.phases))
}

// WriteJSON writes the result as one object.
func (r *Result) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

func (r *Result) gameMode() string {
	if r.Bridge {
		return "behind the bridge"
	}
	return "embedded"
}

// WriteTable writes the result for a person to read.
func (r *Result) WriteTable(w io.Writer) error {
	var text strings.Builder
	line := func(label, format string, args ...any) {
		fmt.Fprintf(&text, "%-11s%s\n", label, fmt.Sprintf(format, args...))
	}
	line("scene", "%s: %d objects, %d connections, radius %v m, seed %d", strings.TrimSuffix(r.Scene+", "+r.Movement, ", "), r.Objects, r.Connections, r.Radius, r.Seed)
	line("node", "transport %s, shards %d, GOMAXPROCS %d, kernel %s", r.Transport, r.Shards, r.GOMAXPROCS, r.Kernel)
	line("ticks", "%d measured of %d, %d missed, %d shed\n", r.MeasuredTicks, r.Ticks, r.MissedTicks, r.ShedTicks)
	_ = r.phases.Print(&text) // a strings.Builder takes everything
	text.WriteString("\n")
	line("owner", "%.1f µs at p50 and %.1f at p99 on the world's owner, with the game %s", r.Owner.P50, r.Owner.P99, r.gameMode())
	line("all-pairs", "%.1f µs at p50, which is %.2f× gather", r.AllPairs.P50, r.AllPairsOverGather)
	line("scope", "%.1f objects a client, %.1f updates a tick in all", r.VisibleMean, r.UpdatesPerTick)
	line("bytes", "%.1f to a client a tick, %.2f an update; %.1f from a client a tick", r.BytesPerClientTick, r.BytesPerUpdate, r.UpBytesPerClientTick)
	line("memory", "%.3g allocations a tick, %.1f MiB at peak", r.AllocsPerTick, r.PeakRSSMB)
	if r.RecordingBytes > 0 {
		line("recording", "%d bytes, %.0f a tick", r.RecordingBytes, float64(r.RecordingBytes)/float64(r.Ticks))
	}
	if r.JoinerMs > 0 {
		line("joiner", "%d objects in %.0f ms; each tenth of them at a mean of %.0f m", r.JoinerObjects, r.JoinerMs, r.JoinerDistances)
	} else if r.joiner {
		line("joiner", "still lacked objects after a minute")
	}
	if r.budget.Limit > 0 {
		line("budget", "gather p99 is %.1f µs of %v µs", r.Gather.P99, r.GatherBudget)
	}
	line("verified", "%t, with %d states checked as they arrived", r.Verified, r.StatesChecked)
	_, err := io.WriteString(w, text.String())
	return err
}
