package main

import (
	"bufio"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/node/agones/agonestest"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

// served is repnode serve with keys, on loopback. Its output is its log.
type served struct {
	running
	dir workdir
	log io.Closer
}

func startServe(t *testing.T, flags string, environment ...string) served {
	dir := newWorkdir(t)
	cmd := dir.command(t, "serve --keys keys --addr 127.0.0.1:0 "+flags)
	cmd.Env = append(cmd.Env, environment...)
	log, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // its context has ended, which kills it
	return served{running{Cmd: cmd, output: bufio.NewReader(log)}, dir, log}
}

// attach runs a game that ticks and records until it is stalled or the node hangs up.
func (s served) attach(t *testing.T) (welcome *pb.Welcome, stalled *atomic.Bool) {
	s.expect(t, "waiting for a game")
	link, err := net.Dial("unix", filepath.Join(string(s.dir), "repnode.sock"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = link.Close() })
	in, answer := bufio.NewReader(link), new(pb.FromNode)
	ask := func(m *pb.FromGame) bool {
		_, err := protodelim.MarshalTo(link, m)
		return err == nil && protodelim.UnmarshalFrom(in, answer) == nil && answer.GetGoodbye() == nil
	}
	require.True(t, ask(&pb.FromGame{Body: &pb.FromGame_Hello{Hello: &pb.Hello{Version: pb.Version}}}))
	welcome, stalled = answer.GetWelcome(), new(atomic.Bool)
	ask(&pb.FromGame{Id: 1, Body: &pb.FromGame_Record{Record: &pb.Record{File: "match.rec"}}}) // refused without --recordings
	go func() {
		for tick := welcome.Tick; !stalled.Load() && ask(&pb.FromGame{Body: &pb.FromGame_Commit{Commit: &pb.Commit{Tick: tick}}}); tick++ {
			time.Sleep(time.Second / 30)
		}
	}()
	return welcome, stalled
}

func (s served) dial(t *testing.T, w *pb.Welcome, player string) (*client.Client, error) {
	return client.Dial(t.Context(), s.dir.succeed(t, "", "token --keys keys --addr "+w.Addr+" --match="+w.Match+" --player "+player))
}

// standInForSystemd returns its variable, and a function that waits for a notification.
func standInForSystemd(t *testing.T) (variable string, await func(state string)) {
	socket, err := net.ListenPacket("unixgram", filepath.Join(t.TempDir(), "n"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	require.NoError(t, socket.SetDeadline(time.Now().Add(time.Minute)))
	states := make(chan string, 1<<16) // its queue is short, and a full one would block the node
	go func() {
		defer close(states)
		for data := make([]byte, 256); ; {
			n, _, err := socket.ReadFrom(data)
			if err != nil {
				return
			}
			states <- string(data[:n])
		}
	}()
	return "NOTIFY_SOCKET=" + socket.LocalAddr().String(), func(want string) {
		t.Helper()
		for state := range states {
			if strings.HasPrefix(state, want) {
				return
			}
		}
		require.Fail(t, "systemd was never told", want)
	}
}

func TestServeUnderSystemdDrainsOnSIGTERM(t *testing.T) {
	t.Parallel()
	variable, await := standInForSystemd(t)
	s := startServe(t, "--drain-time 1h --recordings films --gomaxprocs 1", variable, "WATCHDOG_USEC=100000")
	await("READY=1")
	await("WATCHDOG=1")
	welcome, _ := s.attach(t)
	ada, err := s.dial(t, welcome, "ada")
	require.NoError(t, err)
	ended := make(chan error, 1)
	go func() { ended <- ada.Run(t.Context(), nil) }()

	require.NoError(t, s.Process.Signal(syscall.SIGTERM))
	await("STOPPING=1\nEXTEND_TIMEOUT_USEC=3630000000")
	s.expect(t, "draining players=1")
	_, err = s.dial(t, welcome, "bob")
	assert.ErrorContains(t, err, "the node is shutting down")
	require.Empty(t, ended, "the match goes on")

	s.stop(t, syscall.SIGTERM) // a second signal ends the wait, and no more
	assert.ErrorContains(t, <-ended, "node shut down")
	assert.NotContains(t, s.dir.succeed(t, "", "replay films/match.rec"), "cut off")
}

func TestServeFinishesItsRecordingThoughSignalledTwiceOrLeftWithNoLog(t *testing.T) {
	t.Parallel()
	variable, await := standInForSystemd(t)
	for drainTime, logGone := range map[string]bool{"0s": false, "1h": true} {
		s := startServe(t, "--recordings films --drain-time "+drainTime, variable)
		welcome, _ := s.attach(t)
		_, err := s.dial(t, welcome, "ada") // who acknowledges nothing more, so that closing takes its time
		require.NoError(t, err)
		if logGone {
			require.NoError(t, s.log.Close())
		}
		require.NoError(t, s.Process.Signal(syscall.SIGTERM))
		await("STOPPING=1")
		require.NoError(t, s.Process.Signal(syscall.SIGTERM))
		require.NoError(t, s.Wait())
		assert.NotContains(t, s.dir.succeed(t, "", "replay films/match.rec"), "cut off")
	}
}

func TestServeNamesANewcomersMistakes(t *testing.T) {
	t.Parallel()
	newWorkdir(t).fail(t, "serve node.toml", "give a config file with --config")
	startServe(t, "", "REPNODE_ADRR=:7778").expect(t, "no setting.*REPNODE_ADRR")
}

func TestServeUnderAgonesWithALateSidecar(t *testing.T) {
	t.Parallel()
	sidecar := agonestest.New(t)
	s := startServe(t, "--log-format json", "AGONES_SDK_HTTP_PORT="+sidecar.Port)
	s.expect(t, `"msg":"waiting for the Agones sidecar"`)
	sidecar.Start()
	require.Eventually(t, func() bool { return sidecar.Posts("/health") > 0 }, time.Minute, time.Millisecond)
	require.Zero(t, sidecar.Posts("/ready"), "not without a game")
	welcome, _ := s.attach(t)
	assert.Equal(t, agonestest.Name, welcome.Match)
	s.expect(t, `"state":"Ready"`)
	sidecar.Allocate()
	assert.Equal(t, agonestest.Addr, s.expect(t, `"state":"Allocated","public_addr":"(.*)"`))
	ada, err := s.dial(t, welcome, "ada")
	require.NoError(t, err)

	sidecar.Delete()
	assert.ErrorContains(t, ada.Run(t.Context(), nil), "node shut down")
	require.NoError(t, s.Wait())
	assert.Equal(t, []int{1, 1}, []int{sidecar.Posts("/ready"), sidecar.Posts("/shutdown")})
}

func TestServeUnderAgonesEndsWithItsGame(t *testing.T) {
	t.Parallel()
	sidecar := agonestest.New(t)
	sidecar.Start()
	s := startServe(t, "--bridge-timeout 1s", "AGONES_SDK_HTTP_PORT="+sidecar.Port)
	_, stalled := s.attach(t)
	s.expect(t, "state=Ready")
	stalled.Store(true)
	s.expect(t, "the game server did not respond")
	require.IsType(t, &exec.ExitError{}, s.Wait())
	assert.Equal(t, 1, sidecar.Posts("/shutdown"))
}
