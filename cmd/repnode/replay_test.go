//go:build unix

package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node/nodetest"
)

func (d workdir) write(t *testing.T, name string, data []byte) {
	require.NoError(t, os.WriteFile(filepath.Join(string(d), name), data, 0o600))
}

// Watch shows how far into its match it is.
type Watch struct{ Seconds uint32 }

// recordWatch records ten minutes of a Watch to watch.rec, and returns the file's bytes.
func (d workdir) recordWatch(t *testing.T) []byte {
	m, err := nodetest.New(nodetest.Config{})
	require.NoError(t, err)
	require.NoError(t, m.SetTickRate(20))
	watches, err := core.Register[Watch](m.World(), core.Settings{})
	require.NoError(t, err)
	watch := new(Watch)
	_, err = watches.Spawn(watch)
	require.NoError(t, err)
	m.OnTick(func(time.Duration) { watch.Seconds = uint32(m.Now().Seconds()) })
	path := filepath.Join(string(d), "watch.rec")
	recording, err := m.Record(path)
	require.NoError(t, err)
	m.Run(10 * time.Minute)
	require.NoError(t, recording.Close())
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func TestADemoIsRecordedDescribedDumpedAndBenchmarked(t *testing.T) {
	t.Parallel()
	dir := workdir(t.TempDir())
	demo := dir.start(t, "demo --bots 3 --actors 20 --record match.rec")
	demo.expect(t, `^3 players`)
	demo.stop(t, os.Interrupt)

	description := dir.succeed(t, "", "replay match.rec")
	assert.Contains(t, description, "Fighter × 3")
	assert.Contains(t, description, "Inventory × 0", "which only an owner sees")
	assert.NotContains(t, description, "cut off")

	var fighters []any
	for line := range strings.Lines(dir.succeed(t, "", "replay json match.rec")) {
		var event struct {
			Event, Type string
			Fields      map[string]any
		}
		require.NoError(t, json.Unmarshal([]byte(line), &event))
		if event.Event == "spawn" && event.Type == "Fighter" {
			fighters = append(fighters, event.Fields["Name"])
		}
	}
	assert.ElementsMatch(t, []any{"bot-1", "bot-2", "bot-3"}, fighters)

	dir.write(t, "match.csv", []byte(dir.succeed(t, "", "replay trace match.rec")))
	table := dir.succeed(t, "", "bench --trace match.csv --conns 4 --record again.rec")
	assert.Regexp(t, `verified   true, with [1-9]\d* states`, table)
	assert.Regexp(t, `recording  [1-9]\d* bytes`, table)
}

func TestABadRecordingGetsOneLineThatNamesTheCause(t *testing.T) {
	t.Parallel()
	dir := newWorkdir(t)
	good := dir.recordWatch(t)
	damaged := slices.Clone(good)
	damaged[len(good)/2] ^= 1
	newer := []byte("REPNODE\x1a\x02\x00\x00\x00")
	newer = binary.LittleEndian.AppendUint32(newer, crc32.Checksum(newer, crc32.MakeTable(crc32.Castagnoli)))
	dir.write(t, "damaged.rec", damaged)
	dir.write(t, "newer.rec", newer)
	dir.write(t, "empty.rec", nil)

	for _, command := range []string{"replay ", "replay json ", "replay trace ", "replay serve "} {
		for file, cause := range map[string]string{
			"":              "one recording is needed",
			"absent.rec":    "absent.rec: no such file",
			"keys/node.pub": "node.pub: this is not a repnode recording",
			"empty.rec":     "empty.rec: this is not a repnode recording",
			"damaged.rec":   "damaged.rec: the recording is damaged",
			"newer.rec":     "newer.rec: the recording is of format version 2",
		} {
			assert.Empty(t, dir.fail(t, command+file, cause), command+file)
		}
	}
	dir.fail(t, "replay serve watch.rec --from 11m", "--from: 11m0s is outside the recording")
	dir.fail(t, "replay serve watch.rec --speed 65", "--speed: ")

	dir.write(t, "cut.rec", good[:len(good)/2])
	assert.Contains(t, dir.succeed(t, "", "replay cut.rec"), "cut off")
}

func TestAServedRecordingObeysWhatIsTyped(t *testing.T) {
	t.Parallel()
	dir := newWorkdir(t)
	dir.recordWatch(t)
	server := dir.start(t, "replay serve watch.rec --keys keys --addr 127.0.0.1:0 --match final --from 5m0.5s --speed 0")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	viewer, err := client.Dial(ctx, server.expect(t, `repnode://\S+`))
	require.NoError(t, err)
	watches, err := client.Mirror(viewer, client.Hooks[Watch]{})
	require.NoError(t, err)
	sees := func(seconds uint32) {
		for {
			require.NoError(t, viewer.Update())
			require.NoError(t, ctx.Err(), "waiting to see %d", seconds)
			for _, watch := range watches.All() {
				if watch.Seconds == seconds {
					return
				}
			}
			time.Sleep(5 * time.Millisecond)
		}
	}
	say := func(line, answer string) {
		fmt.Fprintln(server.input, line)
		server.expect(t, answer)
	}

	sees(300)
	server.expect(t, `^5m0.5s of 10m0s \| 1 watching`)
	say("seek 1m30.5s", "going to 1m30.5s")
	sees(90)
	say("seek soon", "type one of: seek")
	say("seek 1h", "1h0m0s is outside the recording")
	say("speed -1", "a speed of -1 is not")
	say("speed 64", "playing at speed 64")
	say("pause", "paused at")
	say("seek 9m50.5s", "going to")
	sees(590)
	say("play", "playing at speed 64")
	require.NoError(t, server.input.Close())
	sees(599)

	ended := make(chan error)
	go func() { ended <- viewer.Run(ctx, nil) }()
	server.stop(t, os.Interrupt)
	assert.EqualError(t, <-ended, "node shut down")
}
