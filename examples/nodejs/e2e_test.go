//go:build e2e && linux

package nodejs

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
)

var bin = flag.String("bin", "", "the directory in which .ci/bridge has built repnode and the C witness")

const patience, often = time.Minute, 10 * time.Millisecond

// start runs a program until the test ends, and returns what it prints.
func start(t *testing.T, name string, args ...string) (*os.Process, io.Reader) {
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Stderr = t.Output()
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it has been killed
	return cmd.Process, out
}

// startGame returns the game's process, and a join string for each player.
func startGame(t *testing.T, socket string, players ...string) (game *os.Process, joins []string) {
	game, out := start(t, "node", append([]string{"dist/main.js", socket}, players...)...)
	for lines := bufio.NewScanner(out); len(joins) < len(players); joins = append(joins, strings.Fields(lines.Text())[1]) {
		require.True(t, lines.Scan(), "the game printed no join string")
	}
	return game, joins
}

func goWitness(t *testing.T, join string) *witness {
	out, in := io.Pipe()
	go func() {
		defer in.Close()
		fmt.Fprintln(in, "ended", playInGo(t.Context(), join, in))
	}()
	return listenTo(out)
}

func TestThreeClientsPlayThroughAStallAndADeath(t *testing.T) {
	require.NotEmpty(t, *bin, "run .ci/bridge, which builds what this test needs")
	config := filepath.Join(t.TempDir(), "node.toml")
	socket := filepath.Join(filepath.Dir(config), "s")
	// The node would drop a player well within the stall, if the stall silenced either end.
	require.NoError(t, os.WriteFile(config, []byte("timeout = '3s'\n[bridge]\nsocket = 's'\n"), 0o600))
	start(t, filepath.Join(*bin, "repnode"), "serve", "--config", config)
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.FileExists(t, socket) }, patience, often)

	game, joins := startGame(t, socket, "go", "ts", "c", strings.Repeat("x", 21))
	_, ts := start(t, "node", "testdata/witness.js", joins[1])
	_, c := start(t, filepath.Join(*bin, "witness"), joins[2])
	witnesses := map[string]*witness{"go": goWitness(t, joins[0]), "ts": listenTo(ts), "c": listenTo(c)}
	all := func(holds func(t *assert.CollectT, name string, k knowledge)) {
		t.Helper()
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			for name, w := range witnesses {
				holds(t, name, w.knows())
			}
		}, patience, often)
	}

	all(func(t *assert.CollectT, name string, k knowledge) {
		east, _ := k.runner("go")
		_, north := k.runner("ts")
		west, _ := k.runner("c")
		assert.Greater(t, min(east, north, -west), 500, "%s sees each runner go where its client steers", name)
		assert.Contains(t, k.said, name+" hello")
	})
	_, err := client.Dial(t.Context(), joins[3])
	assert.ErrorContains(t, err, "a name can have 20 letters at most")
	second, err := exec.CommandContext(t.Context(), "node", "dist/main.js", socket).CombinedOutput()
	assert.Error(t, err)
	assert.Equal(t, "refused: another game is attached to this node\n", string(second))

	require.NoError(t, game.Signal(syscall.SIGSTOP))
	time.Sleep(5 * time.Second)
	still := witnesses["go"].knows()
	require.GreaterOrEqual(t, len(still.now), 4+8, "the runners, and most of the coins")
	all(func(t *assert.CollectT, name string, k knowledge) { assert.Equal(t, still.now, k.now, name) })
	require.NoError(t, game.Signal(syscall.SIGCONT))
	all(func(t *assert.CollectT, name string, k knowledge) {
		assert.Empty(t, k.ended, name)
		assert.Greater(t, len(k.past), len(still.past)+60, "%s sees the game go on", name)
	})

	require.NoError(t, game.Kill())
	all(func(t *assert.CollectT, name string, k knowledge) {
		assert.Contains(t, k.ended, "shut down: the game server stopped unexpectedly", name)
	})
	for _, name := range []string{"ts", "c"} {
		want, shared := witnesses["go"].knows().past, 0
		for moment, state := range witnesses[name].knows().past {
			if want[moment] != "" {
				assert.Equal(t, want[moment], state, "%s: object %s at tick %s", name, moment[0], moment[1])
				shared++
			}
		}
		t.Logf("%s and go agree on %d states of an object at a tick", name, shared)
		assert.Greater(t, shared, 50)
	}

	// The node takes another game, which this time ends well.
	game, joins = startGame(t, socket, "go")
	witnesses = map[string]*witness{"go": goWitness(t, joins[0])}
	all(func(t *assert.CollectT, _ string, k knowledge) { assert.Equal(t, []string{"go hello"}, k.said) })
	require.NoError(t, game.Signal(os.Interrupt))
	all(func(t *assert.CollectT, _ string, k knowledge) {
		assert.Equal(t, "ended node shut down: thanks for playing", k.ended)
	})
}
