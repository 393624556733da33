//go:build unix

package main

import (
	"bufio"
	"context"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const beRepnode = "REPNODE_TEST_MAIN"

// TestMain lets the test binary stand in for the command, so that exit codes and signals are real.
func TestMain(m *testing.M) {
	if os.Getenv(beRepnode) != "" {
		main()
		return
	}
	m.Run()
}

// workdir is a directory to run the command in, with keys in "keys".
type workdir string

func newWorkdir(t *testing.T) workdir {
	dir := workdir(t.TempDir())
	dir.succeed(t, "", "keygen")
	return dir
}

// command's time limit turns a hang into a failure.
func (d workdir) command(t *testing.T, line string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, self, strings.Fields(line)...)
	cmd.Dir, cmd.Env = string(d), append(os.Environ(), beRepnode+"=1", "GORACE=atexit_sleep_ms=0")
	return cmd
}

func (d workdir) run(t *testing.T, stdin, line string) (stdout, stderr string, code int) {
	var out, errs strings.Builder
	cmd := d.command(t, line)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &errs
	if err := cmd.Run(); err != nil {
		require.IsType(t, &exec.ExitError{}, err)
	}
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

func (d workdir) succeed(t *testing.T, stdin, line string) string {
	t.Helper()
	stdout, stderr, code := d.run(t, stdin, line)
	require.Empty(t, stderr, line)
	require.Zero(t, code, line)
	return stdout
}

func (d workdir) fail(t *testing.T, line, cause string) (stdout string) {
	t.Helper()
	stdout, stderr, code := d.run(t, "", line)
	assert.Equal(t, 1, code, line)
	assert.Regexp(t, `^repnode: .*\n$`, stderr, "%s: one line", line)
	assert.Contains(t, stderr, cause, line)
	return stdout
}

// running is a command that goes on until it is signalled.
type running struct {
	*exec.Cmd
	input  io.WriteCloser
	output *bufio.Reader
}

func (d workdir) start(t *testing.T, line string) running {
	cmd := d.command(t, line)
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	cmd.Stderr = t.Output()
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // its context has ended, which kills it
	return running{cmd, input, bufio.NewReader(output)}
}

// expect skips output up to a line that matches, and returns the match's last group.
func (r running) expect(t *testing.T, pattern string) string {
	t.Helper()
	for re := regexp.MustCompile(pattern); ; {
		line, err := r.output.ReadString('\n')
		require.NoError(t, err, "waiting for %s", pattern)
		if match := re.FindStringSubmatch(line); match != nil {
			return match[len(match)-1]
		}
	}
}

// stop requires a clean exit, and returns the rest of the output.
func (r running) stop(t *testing.T, signal os.Signal) string {
	require.NoError(t, r.Process.Signal(signal))
	rest, err := io.ReadAll(r.output)
	require.NoError(t, err)
	require.NoError(t, r.Wait())
	return string(rest)
}

func TestMistakesGetOneLineThatNamesTheCause(t *testing.T) {
	t.Parallel()
	dir := newWorkdir(t)
	for _, name := range []string{"damaged", "no-signer", "no-node"} {
		dir.succeed(t, "", "keygen --dir "+name)
	}
	require.NoError(t, os.WriteFile(filepath.Join(string(dir), "damaged", "node.key"), []byte("scribble"), 0o600))
	require.NoError(t, os.Remove(filepath.Join(string(dir), "no-signer", "token.key")))
	require.NoError(t, os.Remove(filepath.Join(string(dir), "no-node", "node.key")))
	taken, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	addr := " --addr " + taken.LocalAddr().String()
	token := "token --player ada" + addr

	for line, cause := range map[string]string{
		"frobnicate":                                  `unknown command "frobnicate"`,
		"demo extra":                                  `"extra"`,
		"demo --bogus":                                "unknown flag: --bogus",
		"demo --bots many":                            `invalid argument "many" for "--bots"`,
		"demo --bots -1":                              "--bots is -1",
		"demo --actors 9999999":                       "--actors is 9999999",
		"demo --shards 999":                           "--shards is 999",
		"demo --duration -1s":                         "--duration is -1s",
		"demo --addr 127.0.0.1":                       "127.0.0.1",
		"demo" + addr:                                 "address already in use",
		"demo --keys absent" + addr:                   "absent: no such file",
		"demo --keys damaged" + addr:                  "node.key is not a PEM file",
		"demo --keys no-node" + addr:                  "node.key",
		"demo --keys no-signer --addr 127.0.0.1:0":    "token.key; --bots 0",
		"demo --page 0.0.0.0:0":                       "--page is \"0.0.0.0:0\"",
		token + " --keys keys --web nonsense":         "--web: ",
		"demo --link pigeon":                          "--link: ",
		"demo --record keys/node.key":                 "file exists",
		"bots --link pigeon nonsense":                 "mobile",
		token + " --keys keys --delay 1s":             "--delay needs --spectator",
		token + " --keys keys --spectator --delay 1h": "--delay is 1h",
		"keygen":                                "never overwritten",
		token:                                   "--keys is needed",
		token + " --keys no-signer":             "token.key",
		token + " --keys keys --ttl 25h":        "--ttl is 25h",
		token + " --keys keys --claim red":      "must be name=text",
		token + " --keys keys --claim sub=bo":   "JWT reserves",
		token + " --keys keys --addr 127.0.0.1": "must be host:port",
		"token --keys keys" + addr:              "--player is needed",
		"bots":                                  "no join strings",
		"bots nonsense":                         "bot 1: bad join string",
		"bots --count 2 nonsense":               "do not go with join strings",
		"bots --keys keys":                      "--addr is needed",
		"bots --keys keys --count 0" + addr:     "--count is 0",
	} {
		assert.Empty(t, dir.fail(t, line, cause), line)
	}
	dir.fail(t, "bots --keys keys --count 2 --duration 100ms"+addr, "2 did not join")
}

func TestTokenPrintsAJoinStringAlone(t *testing.T) {
	t.Parallel()
	dir := newWorkdir(t)
	for flags, want := range map[string]jwt.MapClaims{
		"--match m --claim team=red,blue --claim sum=a=b": {"sub": "ada", "aud": "m", "team": "red,blue", "sum": "a=b"},
		"--spectator --delay 1m30s":                       {"spectator": true, "spectatorDelay": 90.0},
	} {
		join := dir.succeed(t, "", "token --keys keys --addr 127.0.0.1:7777 --player ada "+flags)
		parts := regexp.MustCompile(`^repnode://127\.0\.0\.1:7777/[\w-]{43}/(\S+)\n$`).FindStringSubmatch(join)
		require.NotNil(t, parts, join)
		claims := jwt.MapClaims{}
		_, _, err := jwt.NewParser().ParseUnverified(parts[1], claims)
		require.NoError(t, err)
		assert.Subset(t, claims, want)
	}
}

func TestTokenAddsTheQueryForBrowsers(t *testing.T) {
	t.Parallel()
	join := newWorkdir(t).succeed(t, "", "token --keys keys --addr 127.0.0.1:7777 --player ada --web ws=wss://example.com/")
	assert.Regexp(t, `^repnode://[^?]+\?ws=wss%3A%2F%2Fexample\.com%2F\n$`, join)
}

func TestDemoNeedsNoSetUp(t *testing.T) {
	t.Parallel()
	demo := workdir(t.TempDir()).start(t, "demo --bots 3 --actors 20")
	demo.expect(t, `Play at http://127\.0\.0\.1:\d+/\n`)
	demo.expect(t, `repnode://127\.0\.0\.1:`)
	demo.expect(t, `^3 players, \d+ objects \| per bot: [1-9]\d* visible, [1-9]\d* B/s, \d+ ms round trip \| p99: gather \d+ of 300 µs, replicate \d+ µs \| missed: \d+ ticks, \d+ inputs\n$`)
	assert.Regexp(t, `(?s)3 of 3 bots joined, 3 stayed.* p99 .* gather .* replicate `, demo.stop(t, os.Interrupt))
}

func TestDemoEndsAfterItsDuration(t *testing.T) {
	t.Parallel()
	assert.Contains(t, workdir(t.TempDir()).succeed(t, "", "demo --bots 0 --actors 5 --duration 100ms"), " replicate ")
}

func TestBotsJoinADemoFromOtherProcesses(t *testing.T) {
	t.Parallel()
	dir := newWorkdir(t)
	demo := dir.start(t, "demo --keys keys --addr 127.0.0.1:0 --match final --bots 1 --actors 20 --shards 2")
	guest := demo.expect(t, `repnode://\S+`)
	backend := " --keys keys --addr " + strings.Split(guest, "/")[2]
	token := func(player string) string { return dir.succeed(t, "", "token --match final --player "+player+backend) }

	signing, given := dir.start(t, "bots --match final --count 3"+backend), dir.start(t, "bots "+guest)
	assert.Contains(t, dir.succeed(t, token("ada")+token("bo"), "bots --duration 2s"), "2 of 2 bots joined, 2 stayed")
	signing.expect(t, `^3 of 3 bots playing \| per bot: [1-9]\d* visible`)
	assert.Contains(t, signing.stop(t, os.Interrupt), "3 of 3 bots joined, 3 stayed")

	given.expect(t, `^1 of 1 bots playing`)
	dir.fail(t, "bots "+guest, "did not join: refused")
	dir.fail(t, "bots --match semi --count 1"+backend, `for match "semi"`)

	assert.Contains(t, demo.stop(t, syscall.SIGTERM), " replicate ")
	given.expect(t, `1 dropped: node shut down`)
	assert.EqualError(t, given.Wait(), "exit status 1")
}

func TestBotsPlayAndSpectateOverASimulatedLink(t *testing.T) {
	t.Parallel()
	const slow = `[1-9]\d* visible, .* [1-9]\d\d+ ms round trip` // which no load on the machine can shorten
	dir := newWorkdir(t)
	demo := dir.start(t, "demo --keys keys --addr 127.0.0.1:0 --bots 1 --actors 20 --link mobile")
	addr := demo.expect(t, `addr=(\S+)`)
	spectator := dir.start(t, "bots --link mobile "+dir.succeed(t, "", "token --keys keys --player eve --spectator --delay 100ms --addr "+addr))
	spectator.expect(t, slow)
	demo.expect(t, `^1 players, .* `+slow)
	assert.Contains(t, spectator.stop(t, os.Interrupt), "1 of 1 bots joined, 1 stayed")
	assert.Contains(t, demo.stop(t, os.Interrupt), "1 of 1 bots joined, 1 stayed")
}
