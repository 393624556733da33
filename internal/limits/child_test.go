//go:build e2e && linux

package limits

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
)

const (
	mib = 1 << 20
	gib = 1 << 30

	// keysVariable makes a test's process a child, and names the directory of its keys.
	keysVariable = "REPNODE_TEST_LIMITS_KEYS"
	// patience only keeps a failing test from hanging.
	patience = 90 * time.Second
)

// status returns a size from the kernel's account of this process.
func status(t *testing.T, name string) (bytes int) {
	text, err := os.ReadFile("/proc/self/status")
	require.NoError(t, err)
	kib, err := strconv.Atoi(string(regexp.MustCompile(name + `:\s*(\d+) kB`).FindSubmatch(text)[1]))
	require.NoError(t, err)
	return kib << 10
}

// server is the child's end.
type server struct {
	*node.Node
	t        *testing.T
	keys     node.Keys
	commands map[string]func() any
	virtual  bool
	match    *nodetest.Match // if it is virtual
	zeros    []byte          // a gibibyte that is outside the cap and cannot be written
}

// newServer caps what the process can map from now on. It is the address space that is capped, since Linux lets the
// allocation that crosses RLIMIT_DATA pass if it was reserved first, as Go's are. The heap grows by 64 MiB at a time.
func newServer(t *testing.T, dir string, most int) *server {
	s := &server{t: t, commands: map[string]func() any{}}
	var err error
	s.keys, err = node.LoadKeys(dir)
	require.NoError(t, err)
	s.zeros, err = syscall.Mmap(-1, 0, gib, syscall.PROT_READ, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	require.NoError(t, err)
	limit := uint64(status(t, "VmSize") + most)
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: limit, Max: limit}))
	return s
}

func (s *server) text() string { return unsafe.String(&s.zeros[0], gib) }

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func (s *server) complete(config node.Config) node.Config {
	config.Addr, config.Keys, config.Timeout, config.Logger = "127.0.0.1:0", &s.keys, patience, slog.New(slog.DiscardHandler)
	return config
}

// listen makes the node: on loopback, or with its clients in this process and on virtual time.
func (s *server) listen(config node.Config) {
	var err error
	if s.virtual {
		s.match, err = nodetest.New(nodetest.Config{Config: config})
		require.NoError(s.t, err)
		s.Node = s.match.Node
		return
	}
	s.Node, err = node.New(s.complete(config))
	require.NoError(s.t, err)
}

// refuses requires that a call fails by name, and has not made a copy of what it was given.
func (s *server) refuses(name string, call func() error) {
	s.t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	began := time.Now()
	err := call()
	took := time.Since(began)
	runtime.ReadMemStats(&after)
	require.ErrorContains(s.t, err, name)
	require.Less(s.t, len(err.Error()), 1000)
	require.Less(s.t, after.TotalAlloc-before.TotalAlloc, uint64(mib))
	fmt.Printf("in %v: %v\n", took, err)
}

// tick runs the node, and between ticks the parent's commands, until that has no more.
func (s *server) tick() {
	require.NoError(s.t, s.Step()) // the first can take longer than a client waits
	fmt.Println("=", s.Addr())
	asked := make(chan string)
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			asked <- lines.Text()
		}
		close(asked)
	}()
	for {
		select {
		case command, open := <-asked:
			if !open {
				return
			}
			fmt.Println("=", s.commands[command]())
		default:
		}
		_, err := s.Wait()
		require.NoError(s.t, err)
		require.NoError(s.t, s.Step())
	}
}

// child is the parent's end.
type child struct {
	*exec.Cmd
	t       *testing.T
	keys    node.Keys
	first   string // its first answer: its address, if it has one
	in      io.WriteCloser
	answers chan string     // its lines that begin with "="
	log     strings.Builder // the rest, once answers is closed
}

// spawn runs serve in a copy of the test that can take so many bytes more than it starts with. In that copy it
// does not return.
func spawn(t *testing.T, most int, serve func(*server)) *child {
	if dir := os.Getenv(keysVariable); dir != "" {
		serve(newServer(t, dir, most))
		fmt.Printf("peak resident memory: %d MiB, under a cap of %d\n", status(t, "VmHWM")/mib, most/mib)
		t.SkipNow() // the rest of the test is the parent's
	}
	keys, err := node.GenerateKeys()
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, keys.Save(dir))
	only := "-test.run=^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$"
	c := &child{Cmd: exec.CommandContext(context.Background(), os.Args[0], only, "-test.timeout=5m"), t: t, keys: keys, answers: make(chan string, 1)}
	// Each thread takes address space, so their number must not follow the machine's cores.
	c.Env = append(os.Environ(), keysVariable+"="+dir, "GOMAXPROCS=2", "MALLOC_ARENA_MAX=1")
	c.in, err = c.StdinPipe()
	require.NoError(t, err)
	out, err := c.StdoutPipe()
	require.NoError(t, err)
	c.Stderr = c.Stdout
	require.NoError(t, c.Start())
	go func() {
		defer close(c.answers)
		for lines := bufio.NewScanner(out); lines.Scan(); {
			if answer, ok := strings.CutPrefix(lines.Text(), "= "); ok {
				c.answers <- answer
			} else {
				fmt.Fprintln(&c.log, lines.Text())
			}
		}
	}()
	return c
}

func (c *child) wait() error {
	_ = c.in.Close() // it may have gone
	for range c.answers {
		continue
	}
	return c.Wait()
}

// start is spawn for a child that must live. It returns once that has first answered.
func start(t *testing.T, most int, serve func(*server)) *child {
	c := spawn(t, most, serve)
	t.Cleanup(func() {
		err := c.wait()
		t.Logf("the child took %v of CPU time, and said:\n%s", c.ProcessState.UserTime()+c.ProcessState.SystemTime(), &c.log)
		require.NoError(t, err, "the child failed")
	})
	c.first = c.answer()
	return c
}

func (c *child) answer() string {
	answer, alive := <-c.answers
	require.True(c.t, alive, "the child has ended")
	return answer
}

func (c *child) ask(command string) int {
	_, err := fmt.Fprintln(c.in, command)
	require.NoError(c.t, err)
	number, err := strconv.Atoi(c.answer())
	require.NoError(c.t, err)
	return number
}

func TestTheCapBinds(t *testing.T) {
	c := spawn(t, 512*mib, func(s *server) { fmt.Println(len(strings.Clone(s.text()))) })
	require.Error(t, c.wait())
	require.Contains(t, c.log.String(), "out of memory")
}
