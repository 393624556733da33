package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/repnode/repnode/bench/scene"
)

// install gets the peers, and builds repnode's TypeScript client.
func install(ctx context.Context) error {
	if err := installIn(ctx, ".", "--omit=dev"); err != nil {
		return err
	}
	if err := installIn(ctx, clientDir, "--include=dev"); err != nil {
		return err
	}
	return npm(ctx, clientDir, "run", "--silent", "build")
}

// installIn runs npm ci, unless npm has done that since the lock file last changed.
func installIn(ctx context.Context, dir, which string) error {
	lock, err := os.Stat(filepath.Join(dir, "package-lock.json"))
	if err != nil {
		return fmt.Errorf("this runs in its own directory, as with go run -C bench/peers: %w", err)
	}
	if done, err := os.Stat(filepath.Join(dir, "node_modules", ".package-lock.json")); err == nil && !done.ModTime().Before(lock.ModTime()) {
		return nil
	}
	return npm(ctx, dir, "ci", which, "--ignore-scripts", "--no-audit", "--no-fund")
}

func npm(ctx context.Context, dir string, args ...string) error {
	cmd := exec.CommandContext(ctx, "npm", args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("npm %s: %w", strings.Join(args, " "), err)
	}
	return nil
}

// scripts runs the programs in js on one stage.
type scripts struct {
	stage
	dir string // for the files that they share
}

func (s scripts) framesPath() string  { return filepath.Join(s.dir, "frames") }
func (s scripts) capturePath() string { return filepath.Join(s.dir, "capture") }

// measured is what a script prints of the measured ticks.
type measured struct {
	Micros       []float64
	Pairs, Bytes int
}

// run gives a script a process of its own, so that no other code shapes what the JIT makes of it.
func (s scripts) run(ctx context.Context, script, peer string) (m measured, err error) {
	settings, err := json.Marshal(map[string]any{
		"frames": s.framesPath(), "capture": s.capturePath(),
		"slots": s.slots, "conns": s.Conns, "radius": float64(s.Radius), "ticks": s.Ticks, "warmUp": s.warmUp, "checked": s.checked(),
		"stepsPerMetre": scene.StepsPerMetre, "stepsPerTurn": scene.StepsPerTurn,
	})
	if err != nil {
		return m, err
	}
	var complaints bytes.Buffer
	node := exec.CommandContext(ctx, "node", filepath.Join("js", script), peer, string(settings))
	node.Stderr = &complaints
	out, err := node.Output()
	if err != nil {
		return m, fmt.Errorf("%s: %w\n%s", script, err, bytes.TrimSpace(complaints.Bytes()))
	}
	err = json.Unmarshal(out, &m)
	return m, err
}

// runPeer times the server of the module js/PEER.js, and checks and times its client on what that sent.
func (s scripts) runPeer(ctx context.Context, peer string) (figures, error) {
	server, err := s.run(ctx, "encode.js", peer)
	if err != nil {
		return figures{}, err
	}
	client, err := s.run(ctx, "decode.js", peer)
	if err != nil {
		return figures{}, err
	}
	return figures{
		Replicate: median(server.Micros), Decode: median(client.Micros),
		Bytes: s.perClientTick(server.Bytes), Visible: s.perClientTick(server.Pairs),
	}, nil
}
