package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Bench runs its own executable for the bots, and here that is the test binary.
func init() {
	if len(os.Args) == 2 && os.Args[1] == botsCommandName {
		main()
		os.Exit(0)
	}
}

func runBench(t *testing.T, flags ...string) (string, error) {
	var out bytes.Buffer
	root := rootCommand()
	root.SetOut(&out)
	root.SetArgs(append([]string{"bench"}, flags...))
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func TestBenchTakesItsFlags(t *testing.T) {
	profile := filepath.Join(t.TempDir(), "cpu.pprof")
	out, err := runBench(t, "--scene", "hotspot", "--objects", "30", "--conns", "3", "--world", "90", "--radius", "40", "--ticks", "20",
		"--seed", "7", "--shards", "2", "--loss", "0.1", "--rtt", "50ms", "--kernel", "go", "--cpuprofile", profile, "--json")
	require.NoError(t, err)
	var got map[string]any
	require.NoError(t, json.Unmarshal([]byte(out), &got))
	assert.Subset(t, got, map[string]any{
		"scene": "hotspot", "objects": 30.0, "connections": 3.0, "world_m": 90.0, "radius_m": 40.0, "ticks": 20.0,
		"seed": 7.0, "shards": 2.0, "loss": 0.1, "kernel": "go", "verified": true,
	})
	written, err := os.ReadFile(profile)
	require.NoError(t, err)
	assert.NotEmpty(t, written)
}

func TestBenchPrintsItsTableAndThenFailsAMissedBudget(t *testing.T) {
	out, err := runBench(t, "--ticks", "4", "--gather-budget", "1ns")
	assert.ErrorContains(t, err, "over its budget of 1ns")
	assert.Contains(t, out, "match, steady: 1000 objects, 100 connections")
	assert.Contains(t, out, "verified   true")
}

func TestBenchTellsAGivenZeroFromNoFlag(t *testing.T) {
	out, err := runBench(t, "--conns", "0")
	assert.ErrorContains(t, err, "--conns is 0")
	assert.Empty(t, out)
}
