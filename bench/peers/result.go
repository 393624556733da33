package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"text/tabwriter"

	"github.com/repnode/repnode/bench"
	"github.com/repnode/repnode/bench/scene"
)

// result is all that was found on one scene.
type result struct {
	bench.Stage
	Kernel string `json:"kernel"`

	Medians round   `json:"medians"`
	Ratios  []ratio `json:"ratios"`
	Rounds  []round `json:"rounds"`

	rough bool // the movement is harder to predict than the scenes' own
}

func newResult(s stage) *result {
	return &result{Stage: bench.StageOf(s.Spec, s.warmUp), rough: s.Trace != nil || s.Movement == scene.StopAndGo}
}

// title names the scene, and its movement unless that is the usual.
func (r *result) title() string {
	if r.Movement == "" || r.Movement == scene.Steady.String() {
		return r.Scene
	}
	return r.Scene + ", " + r.Movement
}

// measure is one of the figures.
type measure struct {
	key string
	of  func(figures) float64
}

var (
	replicateTime = measure{"replicate_us", func(f figures) float64 { return f.Replicate }}
	gatherTime    = measure{"gather_us", func(f figures) float64 { return f.Gather }}
	bytesSent     = measure{"bytes_per_client_tick", func(f figures) float64 { return f.Bytes }}
	decodeTime    = measure{"decode_us_per_client_tick", func(f figures) float64 { return f.Decode }}
	visible       = measure{"visible_mean", func(f figures) float64 { return f.Visible }}
)

// ratio is a peer's figure over repnode's, so more is better.
type ratio struct {
	Figure  string  `json:"figure"`
	Peer    string  `json:"peer"`
	Ratio   float64 `json:"ratio"` // of the medians
	Least   float64 `json:"least"` // in one round
	Most    float64 `json:"most"`
	Target  float64 `json:"target,omitzero"`
	Verdict string  `json:"verdict,omitzero"`
}

// judge works out the medians and the ratios from the rounds.
func (r *result) judge() {
	r.Medians = round{}
	for name := range r.Rounds[0] {
		mid := func(m measure) float64 { return median(r.each(func(o round) float64 { return m.of(o[name]) })) }
		r.Medians[name] = figures{mid(replicateTime), mid(gatherTime), mid(bytesSent), mid(decodeTime), mid(visible)}
	}
	// A quarter of the smallest peer's bytes is a quarter of each one's.
	fewerBytes := 4.0
	if r.rough {
		fewerBytes = 3
	}
	for _, t := range []struct {
		measure
		peer         string
		target, duel float64
	}{
		{replicateTime, colyseus, 10, 0},
		{replicateTime, bitECS, 3, 0},
		{gatherTime, rTree, 4, 0},
		{gatherTime, allPairs, 0, 1},
		{bytesSent, colyseus, fewerBytes, 0},
		{bytesSent, bitECS, fewerBytes, 0},
		{decodeTime, colyseus, 1, 0},
	} {
		if r.Scene == "duel" {
			t.target = t.duel
		}
		r.compare(t.measure, t.peer, t.target)
	}
}

func (r *result) each(value func(round) float64) (values []float64) {
	for _, o := range r.Rounds {
		values = append(values, value(o))
	}
	return values
}

// compare adds a ratio, if the peer ran and repnode's figure can be divided by. A zero target is none.
func (r *result) compare(m measure, peer string, target float64) {
	_, ran := r.Medians[peer]
	if !ran || slices.Contains(r.each(func(o round) float64 { return m.of(o[repnode]) }), 0) {
		return
	}
	over := func(o round) float64 { return m.of(o[peer]) / m.of(o[repnode]) }
	all := r.each(over)
	c := ratio{Figure: m.key, Peer: peer, Ratio: over(r.Medians), Least: slices.Min(all), Most: slices.Max(all), Target: target}
	switch {
	case c.Ratio < target:
		c.Verdict = "missed"
	case target > 0:
		c.Verdict = "met"
	}
	r.Ratios = append(r.Ratios, c)
}

func (r *result) writeTable(w io.Writer) error {
	t := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintf(t, "%s: %d objects, %d connections, radius %v m, seed %d, kernel %s; medians of %d × %d ticks\n\n",
		r.title(), r.Objects, r.Connections, r.Radius, r.Seed, r.Kernel, len(r.Rounds), r.MeasuredTicks)
	fmt.Fprintln(t, "  \treplicate µs\tgather µs\tbytes a client\tdecode µs a client\tvisible")
	for _, name := range libraries {
		if f, ran := r.Medians[name]; ran {
			fmt.Fprintf(t, "  %s\t%s\t%s\t%s\t%s\t%s\n", name, short(f.Replicate), short(f.Gather), short(f.Bytes), short(f.Decode), short(f.Visible))
		}
	}
	fmt.Fprintln(t, "\n  figure\tpeer\tover repnode\tby round\ttarget")
	for _, c := range r.Ratios {
		target := "-"
		if c.Target > 0 {
			target = fmt.Sprintf("%v× %s", c.Target, c.Verdict)
		}
		fmt.Fprintf(t, "  %s\t%s\t%.2f×\t%.2f-%.2f\t%s\n", c.Figure, c.Peer, c.Ratio, c.Least, c.Most, target)
	}
	fmt.Fprintln(t)
	return t.Flush()
}

// short gives a figure three significant digits, or all of its whole ones.
func short(x float64) string {
	if x == 0 {
		return "-"
	}
	return strconv.FormatFloat(x, 'f', max(0, 2-int(math.Floor(math.Log10(x)))), 64)
}
