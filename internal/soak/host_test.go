//go:build e2e && linux

package soak

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/perf"
)

const (
	match    = "soak"
	roomSize = 20
	mebibyte = 1 << 20
)

// host is a node's process, and the backend that signs its tokens. The test's goroutine owns it, but any
// may invite.
type host struct {
	t        *testing.T
	keys     node.Keys
	settings settings
	addr     netip.AddrPort

	process  *exec.Cmd
	commands io.WriteCloser
	reports  *json.Decoder
}

// newHost starts a node with rooms for so many players.
func newHost(t *testing.T, players int, s settings) *host {
	s.Addr, s.Keys, s.Rooms, s.TickRate = "127.0.0.1:0", t.TempDir(), max(players/roomSize, 1), *tickRate
	h := &host{t: t, keys: must(node.GenerateKeys()), settings: s}
	require.NoError(t, h.keys.Save(s.Keys))
	h.start()
	h.settings.Addr = h.ask(look).Addr // and so a restart keeps the port
	h.addr = netip.MustParseAddrPort(h.settings.Addr)
	t.Cleanup(h.stop)
	return h
}

func (h *host) start() {
	h.process = exec.Command(must(os.Executable()))
	h.process.Env, h.process.Stderr = append(os.Environ(), settingsVar+"="+string(must(json.Marshal(h.settings)))), h.t.Output()
	h.commands, h.reports = must(h.process.StdinPipe()), json.NewDecoder(must(h.process.StdoutPipe()))
	require.NoError(h.t, h.process.Start())
}

func (h *host) stop() {
	assert.NoError(h.t, h.commands.Close())
	defer h.watchdog().Stop()
	assert.NoError(h.t, h.process.Wait(), "the node's exit")
}

func (h *host) kill() {
	require.NoError(h.t, h.process.Process.Kill())
	require.Error(h.t, h.process.Wait())
}

// watchdog makes a node that hangs print its goroutines and end.
func (h *host) watchdog() *time.Timer {
	process := h.process.Process
	return time.AfterFunc(patience, func() { _ = process.Signal(syscall.SIGQUIT) })
}

func (h *host) ask(command string) (r report) {
	h.t.Helper()
	defer h.watchdog().Stop()
	_, err := fmt.Fprintln(h.commands, command)
	require.NoError(h.t, cmp.Or(err, h.reports.Decode(&r)), "asking the node")
	return r
}

func (h *host) invite(name string, claims map[string]any) string {
	return must(node.JoinString(h.keys, h.settings.Addr, node.Claims{Player: name, Match: match, Expires: time.Now().Add(2*time.Minute + *floodTime), Game: claims}))
}

// until waits for a condition, on the test's goroutine.
func (h *host) until(what string, done func() bool) {
	h.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		require.True(h.t, time.Now().Before(deadline), "never happened: %s", what)
	}
}

// overflow returns how many datagrams the kernel dropped because the node's socket was full.
func (h *host) overflow() int {
	for line := range strings.Lines(string(must(os.ReadFile("/proc/net/udp")))) {
		if fields := strings.Fields(line); fields[1] == fmt.Sprintf("0100007F:%04X", h.addr.Port()) {
			return must(strconv.Atoi(fields[len(fields)-1]))
		}
	}
	require.Fail(h.t, "the node has no socket")
	return 0
}

func (r report) footprint() string {
	return fmt.Sprintf("heap %.1f MiB, RSS %.1f MiB, %d goroutines, %d descriptors",
		float64(r.Heap)/mebibyte, float64(r.RSS)/mebibyte, r.Goroutines, r.Descriptors)
}

// counts lists the counters that are not zero.
func (r report) counts() string {
	var list []string
	for c, count := range r.Counters {
		if count > 0 {
			list = append(list, fmt.Sprint(perf.Counter(c), " ", count))
		}
	}
	return strings.Join(list, ", ")
}
