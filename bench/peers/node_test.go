//go:build e2e

package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryAdapterIsRightOnATinyScene(t *testing.T) {
	chart := filepath.Join(t.TempDir(), "chart.svg")
	out, err := execute(t, "--scenes=match", "--objects=300", "--conns=20", "--world=1000", "--ticks=40", "--rounds=2",
		"--movement=stop-and-go", "--json", "--chart", chart)
	require.NoError(t, err)
	var results []result
	require.NoError(t, json.Unmarshal([]byte(out), &results))
	require.Len(t, results, 1)
	r := results[0]
	assert.Equal(t, "stop-and-go", r.Movement)
	assert.Len(t, r.Rounds, 2)
	assert.Len(t, r.Ratios, 7)
	assert.InEpsilon(t, r.Medians[allPairs].Visible, r.Medians[colyseus].Visible, 0.001, "the bench's baseline played the same movement")
	assert.InEpsilon(t, 13*r.Medians[bitECS].Visible, r.Medians[bitECS].Bytes, 1e-9, "an entity, four 16-bit fields and a byte")
	assert.Positive(t, r.Medians[colyseus].Decode)
	assert.Positive(t, r.Medians[repnode].Decode)
	assert.FileExists(t, chart)
}

// Viewers come late and go early, slots are used again in the tick that frees them, and the world is empty for a while.
func TestEveryAdapterIsRightAsObjectsComeAndGo(t *testing.T) {
	const seed = 1
	t.Log("seed", seed)
	random, csv := rand.New(rand.NewPCG(seed, 0)), []byte("tick,id,x,y,z,yaw,health\n")
	for id := range 120 {
		first := id/60*50 + random.IntN(30)
		for tick := range 1 + random.IntN(15) {
			csv = fmt.Appendf(csv, "%d,%d,%d,%d,%d,%d,%d\n", first+tick, id,
				5000+random.IntN(60), -random.IntN(60), random.IntN(9), random.IntN(20)-10, random.IntN(256))
		}
	}
	path := filepath.Join(t.TempDir(), "trace.csv")
	require.NoError(t, os.WriteFile(path, csv, 0o600))
	out, err := execute(t, "--trace", path, "--conns=16", "--radius=25", "--rounds=1")
	require.NoError(t, err)
	assert.Regexp(t, `bytes_per_client_tick +bitecs .* 3× (met|missed)`, out)
}

func TestWrongOutputIsCaught(t *testing.T) {
	require.NoError(t, install(t.Context()))
	for _, peer := range []string{colyseus, bitECS} {
		t.Run(peer, func(t *testing.T) {
			s := scripts{tinyStage(t), t.TempDir()}
			require.NoError(t, s.saveFrames(s.framesPath()))
			_, err := s.runPeer(t.Context(), peer)
			require.NoError(t, err)
			decode := func(s scripts) error {
				_, err := s.run(t.Context(), "decode.js", peer)
				return err
			}

			wider, narrower := s, s
			wider.Radius, narrower.Radius = s.Radius+0.1, s.Radius-0.1
			assert.ErrorContains(t, decode(wider), "it lacks object")
			assert.ErrorContains(t, decode(narrower), "objects, and should have")

			capture, err := os.ReadFile(s.capturePath())
			require.NoError(t, err)
			capture[len(capture)-1] ^= 1
			require.NoError(t, os.WriteFile(s.capturePath(), capture, 0o600))
			assert.ErrorContains(t, decode(s), "client 7 is wrong at tick 40: object")
		})
	}
}

func TestAWrongMirrorOfTheTypeScriptClientIsCaught(t *testing.T) {
	require.NoError(t, install(t.Context()))
	s := scripts{tinyStage(t), t.TempDir()}
	require.NoError(t, s.saveFrames(s.framesPath()))
	_, err := s.runTypeScript(t.Context())
	require.NoError(t, err)
	for radius, want := range map[float32]string{s.Radius + 0.1: "it lacks object", s.Radius - 0.1: "objects, and should have"} {
		s.Radius = radius
		_, err := s.run(t.Context(), "decode.js", typeScript)
		assert.ErrorContains(t, err, want)
	}
}
