package node_test

import (
	"bufio"
	"bytes"
	"compress/flate"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/replay"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/schema"
)

// inflated returns all of a recording's blocks, decompressed.
func inflated(t *testing.T, path string) (all string) {
	const preamble, head, sizeAt = 16, 21, 9
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	for data = data[preamble:]; len(data) > 0; data = data[head+binary.LittleEndian.Uint32(data[sizeAt:]):] {
		block, err := io.ReadAll(flate.NewReader(bytes.NewReader(data[head:])))
		require.NoError(t, err)
		all += string(block)
	}
	return all
}

// lastState plays a recording to its end.
func lastState(t *testing.T, path string) (*replay.File, *replay.State) {
	t.Helper()
	f, err := replay.Open(path)
	require.NoError(t, err)
	defer f.Close()
	s := replay.NewState(f.Catalog, nil)
	require.NoError(t, f.Play(s, f.Duration, nil))
	return f, s
}

func TestRecordingHoldsNothingPrivate(t *testing.T) {
	type Letter struct{ Text string }
	type Dossier struct {
		Others   string   `rep:"others"`
		Replay   string   `rep:"replay"`
		Owner    string   `rep:"owner"`
		List     []string `rep:"owner"`
		Live     string   `rep:"live"`
		Nobody   string   `rep:"nobody"`
		Switched string   `rep:"switch"`
		Unset    string   `rep:"switch"`
	}
	g := newGame(t)
	w, letters, dossiers, post := g.world, register[Letter](g, core.Settings{}), register[Dossier](g, core.Settings{}), declare[Letter](g, node.Reliable)
	ada := g.join("ada", perfect).seat
	recording, path := g.record()
	var public []string
	open := func(text string) string { public = append(public, "open "+text); return "open " + text }
	shown := func(text string) core.Handle { return letters.spawn(Letter{open(text)}) }
	hidden := func(text string) core.Handle { return letters.spawn(Letter{"secret " + text}) }

	dossier := dossiers.spawn(Dossier{open("others"), open("replay"), "secret owner", []string{"secret list"}, "secret live", "secret nobody", "secret switch", "secret unset"})
	g.ok(w.SetOwner(dossier, ada), dossiers.SetCondition(dossier, "Switched", schema.Owner))
	mine, sub := hidden("owner-only"), letters.spawnIn(dossier, Letter{"secret subobject"})
	letters.spawnIn(mine, Letter{"secret subobject of a hidden root"})
	g.ok(w.SetOwner(mine, ada), w.SetOwnerOnly(mine, true), w.SetOwnerOnly(sub, true))
	g.ok(w.Restrict(hidden("restricted"), ada), w.SetRoute(hidden("never"), core.Never))
	team, squad, level := g.group(w.NewExclusionGroup("team")), g.group(w.NewInclusionGroup("squad")), g.group(w.NewLevel("level", nil))
	mate, orphan, weapon := hidden("squad mate"), hidden("dependent"), shown("dependent")
	g.ok(team.Open(ada), team.Add(hidden("team")), squad.Open(ada), squad.Add(mate), level.Add(shown("level")))
	g.ok(w.SetRoute(mate, core.Indirect), w.SetRoute(orphan, core.Indirect), w.SetRoute(weapon, core.Indirect))
	g.ok(w.AddDependent(mine, orphan, core.AnyOrder), w.AddDependent(dossier, weapon, core.AnyOrder))
	flushed, destroyed, withdrawn := shown("flushed"), shown("destroyed"), shown("withdrawn")
	g.Step()

	g.ok(post.Broadcast(Letter{open("broadcast")}), post.Multicast(dossier, Letter{open("multicast")}))
	g.ok(post.Send(ada, Letter{"secret send"}), post.SendOn(ada, dossier, Letter{"secret send on"}))
	for _, h := range []core.Handle{flushed, destroyed, withdrawn} {
		letters.Get(h).Text = "secret last words"
		g.ok(w.Restrict(h, ada))
	}
	for _, h := range []core.Handle{mine, sub, mate, orphan, flushed, destroyed, withdrawn} {
		g.ok(post.Multicast(h, Letter{fmt.Sprint("secret multicast on ", h)}))
	}
	g.ok(w.FlushAndDestroy(flushed), w.Destroy(destroyed))
	g.Run(11 * time.Second) // for a keyframe
	g.ok(recording.Close())

	file := inflated(t, path)
	require.NotRegexp(t, "secret", file)
	for _, text := range public {
		require.Contains(t, file, text)
	}
}

func TestRecordingRunsFromTheTickOfTheCallUntilTheNodeCloses(t *testing.T) {
	g := newGame(t)
	notes := declare[Note](g, node.Reliable)
	var path string
	g.OnTick(func(time.Duration) {
		if g.world.Tick() == 5 {
			_, path = g.record()
			g.ok(notes.Broadcast(Note{Data: []byte("kick-off")}))
		}
	})
	g.ticks(10, func(int) {})
	g.ok(g.Close())
	f, last := lastState(t, path)
	require.False(t, f.CutOff)
	require.Equal(t, 5*(time.Second/30), f.Duration)
	require.EqualValues(t, 10, last.Tick)
	require.Contains(t, inflated(t, path), "kick-off")
}

func TestRecordingOfNoTicksPlays(t *testing.T) {
	recording, path := newGame(t).record()
	require.NoError(t, recording.Close())
	require.NoError(t, recording.Close())
	c := newCinema(t, path)
	viewer := c.admit(perfect)
	c.ok(viewer.Seek(time.Second))
	viewer.sees()
}

func TestRecordNeverOverwrites(t *testing.T) {
	path := filepath.Join(t.TempDir(), "final")
	require.NoError(t, os.WriteFile(path, []byte("precious"), 0o600))
	require.ErrorIs(t, second(newGame(t).Record(path)), os.ErrExist)
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "precious", string(kept))
}

// smallDisk is a file on a disk with so many bytes of room.
type smallDisk struct {
	*os.File
	room int
}

func (d *smallDisk) Write(b []byte) (int, error) {
	n, err := d.File.Write(b[:min(len(b), d.room)])
	if d.room -= n; n < len(b) {
		err = syscall.ENOSPC
	}
	return n, err
}

func TestFullDiskStopsTheRecordingAndNotTheMatch(t *testing.T) {
	fill := func(t *testing.T, disk io.WriteCloser) {
		var log bytes.Buffer
		g := newGameWith(t, node.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))})
		scores, notes := register[Score](g, core.Settings{}), declare[Note](g, node.Reliable)
		h, ada := scores.spawn(Score{}), g.join("ada", lossy)
		seen, heard, recording := mirror[Score](ada), listen[Note](ada), g.RecordTo(disk)
		g.ticks(300, func(i int) {
			scores.Get(h).Points++
			g.ok(notes.Broadcast(Note{int32(i), noise(byte(i), 20)}))
		})
		seen.shows(h, Score{300})
		require.Equal(t, upTo(300), numbers(heard.got))
		require.ErrorIs(t, recording.Err(), syscall.ENOSPC)
		require.ErrorIs(t, recording.Close(), syscall.ENOSPC)
		require.Equal(t, 1, bytes.Count(log.Bytes(), []byte("the recording has stopped")))
		require.Contains(t, log.String(), syscall.ENOSPC.Error())
		g.ok(g.Err(), g.Close())
	}
	t.Run("part of the way", func(t *testing.T) {
		file, err := os.Create(filepath.Join(t.TempDir(), "match"))
		require.NoError(t, err)
		fill(t, &smallDisk{file, 3000})
		f, _ := lastState(t, file.Name())
		require.True(t, f.CutOff)
		require.Greater(t, f.Duration, time.Second)
	})
	t.Run("the full device", func(t *testing.T) {
		file, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
		if err != nil {
			t.Skip(err)
		}
		fill(t, file)
	})
}

const recordingChild = "REPNODE_TEST_RECORD_TO"

// recordUntilKilled prints the number of each tick, which is also what its one object holds.
func recordUntilKilled(t *testing.T, path string) {
	s := newServer(t, node.Config{})
	scores, err := core.Register[Score](s.World(), core.Settings{})
	require.NoError(t, err)
	score := new(Score)
	require.NoError(t, second(scores.Spawn(score)))
	require.NoError(t, second(s.Record(path)))
	s.OnTick(func(time.Duration) {
		score.Points++
		fmt.Println(s.World().Tick())
	})
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.NoError(t, s.Run(ctx))
}

func TestKilledProcessLeavesARecordingUpToItsLastSecond(t *testing.T) {
	if path := os.Getenv(recordingChild); path != "" {
		recordUntilKilled(t, path)
		return
	}
	t.Parallel()
	path := filepath.Join(t.TempDir(), "match")
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), recordingChild+"="+path)
	out, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	var reported uint64
	for lines := bufio.NewScanner(out); lines.Scan(); {
		reported, err = strconv.ParseUint(lines.Text(), 10, 64)
		require.NoError(t, err)
		if reported == 2*node.DefaultTickRate {
			require.NoError(t, child.Process.Kill())
		}
	}
	require.Error(t, child.Wait())

	f, last := lastState(t, path)
	require.True(t, f.CutOff)
	require.GreaterOrEqual(t, last.Tick+node.DefaultTickRate, reported)
	score := last.Objects[1]
	require.EqualValues(t, last.Tick, f.Catalog.Classes[score.Class].Values(score.Row)["Points"])
}
