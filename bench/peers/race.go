package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/repnode/repnode/bench"
)

// The libraries. allPairs is the baseline that repnode's bench times itself.
const (
	repnode  = "repnode"
	colyseus = "colyseus"
	bitECS   = "bitecs"
	rTree    = "rtree"
	allPairs = "all-pairs"
)

var (
	peers     = []string{colyseus, bitECS, rTree}
	libraries = []string{repnode, colyseus, bitECS, rTree, allPairs}
)

// figures are one library's on one scene. Times are medians, and zero is a job that it does not do.
type figures struct {
	Replicate float64 `json:"replicate_us,omitzero"`
	Gather    float64 `json:"gather_us,omitzero"`
	Bytes     float64 `json:"bytes_per_client_tick,omitzero"`
	Decode    float64 `json:"decode_us_per_client_tick,omitzero"`
	Visible   float64 `json:"visible_mean"`
}

// round is one run of each library.
type round map[string]figures

// race is how the libraries are run against each other.
type race struct {
	peers    []string
	rounds   int
	progress io.Writer
}

func (r race) run(ctx context.Context, s stage) (*result, error) {
	dir, err := os.MkdirTemp("", "repnode-peers")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	js := scripts{s, dir}
	if err := s.saveFrames(js.framesPath()); err != nil {
		return nil, err
	}
	res, order := newResult(s), append([]string{repnode}, r.peers...)
	for number := range r.rounds {
		fmt.Fprintf(r.progress, "%s: round %d of %d\n", s.Name, number+1, r.rounds)
		this := round{}
		for _, name := range order {
			switch name {
			case repnode:
				if res.Kernel, err = runNode(ctx, s, this); err == nil && slices.Contains(r.peers, colyseus) {
					ours := this[repnode]
					ours.Decode, err = js.runTypeScript(ctx)
					this[repnode] = ours
				}
			case rTree:
				this[name], err = runTree(ctx, s)
			default:
				this[name], err = js.runPeer(ctx, name)
			}
			if err != nil {
				return nil, fmt.Errorf("%s on %s: %w", name, s.Name, err)
			}
		}
		if err := this.agree(r.peers); err != nil {
			return nil, fmt.Errorf("%s: %w", s.Name, err)
		}
		res.Rounds = append(res.Rounds, this)
		order = append(order[1:], order[0]) // so that none always runs first
	}
	res.judge()
	return res, nil
}

// runNode runs repnode's own bench. A missed budget is not this command's business; a wrong mirror is.
func runNode(ctx context.Context, s stage, into round) (kernel string, err error) {
	r, err := bench.Run(ctx, s.options, bench.Subprocess(botsCommandName))
	if err != nil {
		return "", err
	}
	if !r.Verified {
		return "", r.Err()
	}
	into[repnode] = figures{Replicate: r.Replicate.P50, Gather: r.Gather.P50, Bytes: r.BytesPerClientTick, Visible: r.VisibleMean}
	into[allPairs] = figures{Gather: r.AllPairs.P50, Visible: r.AllPairsVisibleMean}
	return r.Kernel, nil
}

// agree covers the clients that are not checked: each peer must have found as many pairs in all.
func (r round) agree(peers []string) error {
	for _, name := range peers {
		if got, first := r[name].Visible, r[peers[0]].Visible; got != first {
			return fmt.Errorf("a client of %s sees %v objects on average, and one of %s %v", name, got, peers[0], first)
		}
	}
	return nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
