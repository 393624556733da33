package sim

// The shared vectors hold other clients to this one. docs/protocol.md gives their format.

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var vectorsDir = flag.String("vectors", "", "write vectors of the seeds to this directory")

const committedVectors = "../../client/vectors"

// header is a vector's first line.
type header struct {
	Format int    `json:"format"`
	Scene  string `json:"scene"`
	Seed   uint64 `json:"seed"`
}

// line is one thing that happens to a client, and what must come of it.
type line struct {
	At      int64  `json:"at"` // in microseconds
	Connect bool   `json:"connect,omitzero"`
	Packet  []byte `json:"packet,omitzero"`
	TimeOut bool   `json:"timeOut,omitzero"`
	Call    []any  `json:"call,omitzero"`
	Frame   *frame `json:"frame,omitzero"`
	Mirror  []any  `json:"mirror,omitzero"`

	Notices []any    `json:"notices,omitzero"`
	Sent    [][]byte `json:"sent,omitzero"`
}

type frame struct {
	Clock     []float64 `json:"clock,omitzero"`
	Inputs    []any     `json:"inputs,omitzero"`
	Drawn     []any     `json:"drawn,omitzero"`
	Predicted []any     `json:"predicted,omitzero"`
}

// scenes each play a match and return what one client was sent; and set up a client for that.
var scenes = map[string]struct {
	capture func(t *testing.T, seed uint64, ticks int) []line
	bind    func(p *playback, seed uint64)
}{
	"sim":   {captureSim, bindSim},
	"kinds": {captureKinds, bindKinds},
}

// tapInto appends a line for each connection and packet.
func tapInto(lines *[]line) func(time.Duration, uint32, []byte) {
	var current uint32
	return func(now time.Duration, connection uint32, packet []byte) {
		if connection != current {
			*lines, current = append(*lines, line{At: now.Microseconds(), Connect: true}), connection
		}
		*lines = append(*lines, line{At: now.Microseconds(), Packet: slices.Clone(packet)})
	}
}

// captureSim plays the simulator, and keeps what its busiest client was sent.
func captureSim(_ *testing.T, seed uint64, ticks int) []line {
	s := newSim(seed)
	var captures []*[]line
	s.curiosity, s.onConnect = nil, func(p *peer) {
		lines := new([]line)
		p.SetTap(tapInto(lines))
		p.Clock()
		p.fussy, captures = false, append(captures, lines)
	}
	s.start(0)
	// The client that replays the packets sends nothing, so the node must have nothing to acknowledge.
	s.moves = slices.DeleteFunc(s.moves, func(m move) bool { return m.name == "client message" || m.name == "level report" })
	for range ticks {
		s.injectFaults()
		s.step(s.oneIn(60) && s.faults.stalls)
	}
	s.heal()
	s.pace = onlyMoving
	for after := 0; after < 30; after++ {
		s.endOutages()
		if s.step(false); slices.ContainsFunc(s.peers, func(p *peer) bool { return p.dropped }) {
			after = 0
		}
	}
	worth := func(lines *[]line) (n int) {
		for _, l := range *lines {
			if n += len(l.Packet); l.Connect {
				n += 1 << 30
			}
		}
		return n
	}
	return *slices.MaxFunc(captures, func(a, b *[]line) int { return worth(a) - worth(b) })
}

func bindSim(p *playback, _ uint64) {
	for _, name := range []string{"Mover", "Pushed", "Slow", "Loot", "Score", "Private", "Gear", "Lazy"} {
		watch[state](p, name)
	}
	watch[lean](p, "Lean")
	watch[lean](p, "FarLean")
	listen[reliable](p)
	listen[bulk](p)
	listen[unreliable](p)
}

func encodeVector(t *testing.T, h header, lines []line) []byte {
	var file bytes.Buffer
	packer, err := gzip.NewWriterLevel(&file, gzip.BestCompression)
	require.NoError(t, err)
	out := json.NewEncoder(packer)
	require.NoError(t, out.Encode(h))
	for _, l := range lines {
		require.NoError(t, out.Encode(l))
	}
	require.NoError(t, packer.Close())
	return file.Bytes()
}

func decodeVector(t *testing.T, file []byte) (h header, lines []line) {
	unpacker, err := gzip.NewReader(bytes.NewReader(file))
	require.NoError(t, err)
	in := json.NewDecoder(unpacker)
	require.NoError(t, in.Decode(&h))
	for in.More() {
		lines = append(lines, line{})
		require.NoError(t, in.Decode(&lines[len(lines)-1]))
	}
	return h, lines
}

// TestNewVectors writes them if it is given a directory, and otherwise only shows that it can.
func TestNewVectors(t *testing.T) {
	dir, count := *vectorsDir, uint64(*seeds)
	if dir == "" {
		dir, count = t.TempDir(), 1
	}
	for _, name := range slices.Sorted(maps.Keys(scenes)) {
		for seed := *firstSeed; seed < *firstSeed+count; seed++ {
			h := header{1, name, seed}
			file := encodeVector(t, h, play(t, h, scenes[name].capture(t, seed, *ticks)))
			require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%d.jsonl.gz", name, seed)), file, 0o644))
		}
	}
	writeHandshake(t, filepath.Join(dir, "handshake.json"))
	checkHandshake(t, filepath.Join(dir, "handshake.json"))
}

func TestTheClientMatchesTheCommittedVectors(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(committedVectors, "*.jsonl.gz"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		file, err := os.ReadFile(path)
		require.NoError(t, err)
		h, want := decodeVector(t, file)
		got := play(t, h, slices.DeleteFunc(slices.Clone(want), func(l line) bool { return !l.Connect && l.Packet == nil }))
		require.Len(t, got, len(want), path)
		for i := range want {
			if w, g := plain(t, want[i]), plain(t, got[i]); !near(w, g) {
				require.Equal(t, w, g, "%s, line %d", path, i+2)
			}
		}
	}
	checkHandshake(t, filepath.Join(committedVectors, "handshake.json"))
}

// plain returns a value as it is after a trip through JSON.
func plain(t *testing.T, value any) (parsed any) {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &parsed))
	return parsed
}

// near compares JSON, and lets fractions differ as they do between CPUs.
func near(want, got any) bool {
	switch w := want.(type) {
	case []any:
		g, ok := got.([]any)
		return ok && slices.EqualFunc(w, g, near)
	case map[string]any:
		g, ok := got.(map[string]any)
		return ok && maps.EqualFunc(w, g, near)
	case float64:
		g, ok := got.(float64)
		whole := w == math.Trunc(w) && g == math.Trunc(g)
		return ok && (w == g || !whole && math.Abs(w-g) <= 1e-5+1e-6*math.Abs(w))
	default:
		return want == got
	}
}
