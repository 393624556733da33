//go:build unix

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/bench/tune"
)

// Whether a load fits depends on the machine, so this holds the report to itself.
func TestTuneRunsRealMatches(t *testing.T) {
	t.Parallel()
	dir := workdir(t.TempDir())
	stdout, stderr, code := dir.run(t, "", "tune --scene duel --ticks 8 --budget 1s --gomaxprocs 1 --max-players 0 --max-matches 2 --json --out node.toml")
	var r struct {
		tune.Report
		Config string
	}
	require.NoError(t, json.Unmarshal([]byte(stdout), &r), stderr)
	assert.Contains(t, stderr, "trial 1 of about")
	for _, trial := range r.Matches.Trials {
		assert.Positive(t, trial.P50, trial.Why)
	}
	written, err := os.ReadFile(filepath.Join(string(dir), "node.toml"))
	if r.Chosen.Fits {
		assert.Equal(t, []any{0, 2, r.Config}, []any{code, r.Matches.Trials[1].Matches, string(written)})
	} else {
		assert.Equal(t, 1, code)
		assert.ErrorIs(t, err, os.ErrNotExist)
	}
}

func TestTuneRefusesWhatCannotBe(t *testing.T) {
	t.Parallel()
	dir := newWorkdir(t)
	for line, cause := range map[string]string{
		"tune --gomaxprocs 1,9999":         "--gomaxprocs is 9999, and must be from 1 to",
		"tune --shards 0":                  "--shards is 0",
		"tune --budget 0":                  "--budget is 0s",
		"tune --phase lunch":               `--phase is "lunch"`,
		"tune --max-matches -1":            "--max-matches is -1",
		"tune --out keys/node.key":         "--out: open keys/node.key: file exists",
		"tune --out new.toml --trace none": "--trace: ",
		"tune-match":                       "takes its input from repnode tune",
	} {
		dir.fail(t, line, cause)
	}
	assert.NoFileExists(t, filepath.Join(string(dir), "new.toml"))
}

func TestVersionAndCompletion(t *testing.T) {
	t.Parallel()
	dir := workdir(t.TempDir())
	line := dir.succeed(t, "", "version")
	assert.Regexp(t, `^repnode version \S+ \(go.* kernel \w+\)\n$`, line)
	assert.Equal(t, line, dir.succeed(t, "", "--version"))
	assert.Contains(t, dir.succeed(t, "", "completion bash"), "__start_repnode")
	offers, _, _ := dir.run(t, "", "__complete tune --scene=")
	assert.Contains(t, offers, "hotspot\n")
}
