package node_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
)

// The variables that make a test's process a doomed game.
const doomVariable, doomDirVariable = "REPNODE_TEST_DOOM", "REPNODE_TEST_DOOM_DIR"

const secret = "the password is swordfish"

// doomed is a game with a trap in each kind of code that a node calls. A message from a client arms one of them.
type doomed struct {
	site, how string
	armed     atomic.Bool
	stuck     atomic.Int32 // shards
}

// doom is global for the sake of the Quantiser, which has nowhere else to find it.
var doom doomed

func (d *doomed) trap(site string) {
	switch {
	case site != d.site || !d.armed.Load():
	case d.how == "goexit":
		runtime.Goexit()
	default:
		panic(secret)
	}
}

type (
	trappedFilter struct{}
	trappedLog    struct{ slog.Handler }
	trappedFile   struct{ io.WriteCloser }
	trappedValue  uint8
	Trapped       struct {
		Count int32
		Fuel  float32
		Value trappedValue `rep:"bits=8"`
	}
)

func (trappedFilter) Hide(core.Onlooker, []core.Candidate) { doom.trap("filter") }
func (*trappedValue) Quantise() uint64                     { doom.trap("quantiser"); return 0 }
func (*trappedValue) Dequantise(uint64)                    {}

func (trappedLog) Enabled(context.Context, slog.Level) bool  { return true }
func (trappedLog) Handle(context.Context, slog.Record) error { doom.trap("log"); return nil }

func (f trappedFile) Write(data []byte) (int, error) {
	doom.trap("recorder")
	return f.WriteCloser.Write(data)
}

func (d *doomed) setUp(t *testing.T, dir string) *node.Node {
	n, err := node.New(node.Config{
		Shards: 2, DrainTime: time.Minute, Logger: slog.New(trappedLog{slog.DiscardHandler}),
		Admit: func(node.Claims) error { d.trap("admit"); return nil },
	})
	require.NoError(t, err)
	things, err := core.Register[Trapped](n.World(), core.Settings{Priority: func(core.Sight) float32 { d.trap("priority"); return 1 }})
	require.NoError(t, err)
	thing := new(Trapped)
	h, err := things.Spawn(thing)
	require.NoError(t, err)
	things.SetFilter(trappedFilter{})
	things.BeforePoll(func(core.Handle, *Trapped) { d.trap("before poll") })
	n.World().SetNode("trapped", onShard(func() {
		if d.trap("node"); d.how == "stuck" && d.armed.Load() {
			d.stuck.Add(1)
			select {}
		}
	}))
	n.OnJoin(func(*node.Player) { d.trap("join") })
	n.OnLeave(func(*node.Player, *node.Reason) { d.trap("leave") })
	n.OnTick(func(time.Duration) {
		if thing.Count++; d.how == "fault" && d.armed.Load() {
			thing.Fuel = nan // which is logged
		}
		if d.how != "stuck" || d.stuck.Load() == 2 {
			d.trap("tick")
		}
	})
	require.NoError(t, node.Handle(n, node.Reliable, func(from *node.Player, _ core.Handle, _ Note) {
		if d.how == "early" { // so that this recording never sees a tick
			require.NoError(t, second(n.Record(filepath.Join(dir, "late"))))
		}
		d.armed.Store(true)
		fmt.Println("armed")
		d.trap("message")
		require.NoError(t, n.Explain(from, h, func(node.Explanation, error) { d.trap("answer") }))
	}))
	require.NoError(t, second(n.Record(filepath.Join(dir, "match"))))
	if d.site == "recorder" {
		file, err := os.Create(filepath.Join(dir, "..", "trapped"))
		require.NoError(t, err)
		n.RecordTo(trappedFile{file})
	}
	return n
}

func (d *doomed) run(n *node.Node) {
	ctx, stop := context.WithCancel(context.Background())
	go node.Guard(func() {
		for range time.Tick(20 * time.Millisecond) {
			if d.trap("goroutine"); d.armed.Load() && d.how == "drain" {
				stop() // which is logged
			}
		}
	})
	switch {
	case d.site == "loop":
		node.Guard(func() {
			for second(n.Wait()) == nil && n.Step() == nil {
				d.trap("loop")
			}
		})
	case d.how == "step":
		for second(n.Wait()) == nil && n.Step() == nil {
			continue
		}
	case d.how == "finish":
		for n.Receive(); second(n.Wait()) == nil && n.Finish() == nil; {
			n.Receive()
		}
	default:
		_ = n.Run(ctx)
	}
}

// play does all that a game could to exit with status 0.
func (d *doomed) play(t *testing.T, dir string) {
	n := d.setUp(t, dir)
	other, err := node.New(node.Config{Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	for _, seat := range []struct {
		*node.Node
		player string
		claims map[string]any
	}{{n, "ada", nil}, {n, "bob", nil}, {n, "spectator", map[string]any{node.SpectatorClaim: true}}, {other, "neighbour", nil}, {n, "cy", nil}} {
		join, err := seat.Invite(seat.player, seat.claims)
		require.NoError(t, err)
		fmt.Println(join)
	}
	go func() { _ = other.Run(context.Background()) }()
	defer os.Exit(0)
	defer func() { _ = recover() }()
	d.run(n)
}

func TestAPanicEndsTheProcessWell(t *testing.T) {
	if name := os.Getenv(doomVariable); name != "" {
		doom.site, doom.how, _ = strings.Cut(name, ",")
		doom.play(t, os.Getenv(doomDirVariable))
	}
	t.Parallel()
	test := t.Name()
	var all sync.WaitGroup
	turns := make(chan struct{}, 5) // they mostly wait, so more can run at once than Parallel would allow
	defer all.Wait()
	for _, name := range []string{
		"tick,stuck", "tick", "tick,step", "tick,finish", "tick,goexit", "join", "join,finish", "leave", "message", "message,step", "message,early",
		"before poll", "quantiser", "answer", "log,fault", "log,drain", "loop", "loop,goexit", "goroutine", "recorder",
		"admit", "admit,goexit", "filter", "filter,step", "filter,goexit", "node", "priority",
	} {
		turns <- struct{}{}
		all.Go(func() {
			defer func() { <-turns }()
			t.Run(name, func(t *testing.T) { witnessDoom(t, test, name) })
		})
	}
}

func witnessDoom(t *testing.T, test, name string) {
	site, how, _ := strings.Cut(name, ",")
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	defer cancel()
	dir, stderr := t.TempDir(), new(strings.Builder)
	child := exec.CommandContext(ctx, os.Args[0], "-test.run=^"+test+"$")
	child.Env, child.Stderr = append(os.Environ(), doomVariable+"="+name, doomDirVariable+"="+dir, "GOTRACEBACK=single"), stderr
	out, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	lines := bufio.NewScanner(out)
	next := func() string {
		require.True(t, lines.Scan())
		return lines.Text()
	}
	var clients []*client.Client // one on each shard, a spectator, and one of another node
	for range 4 {
		c, err := client.Dial(ctx, next())
		require.NoError(t, err)
		defer c.Close()
		clients = append(clients, c)
	}
	lateJoin, ada := next(), clients[0]
	require.NoError(t, second(client.Mirror(ada, client.Hooks[Trapped]{})))
	poll(t, "ada has the object", func() { require.NoError(t, ada.Update()) }, func() bool { return ada.Len() == 1 })
	require.NoError(t, client.Send(ada, Note{}))
	tick := ada.Tick()
	_ = ada.Update() // it sends, and may hear of the crash already
	require.Equal(t, "armed", next())

	switch site {
	case "admit":
		assert.EqualError(t, second(client.Dial(ctx, lateJoin)), "refused: the server crashed")
	case "join":
		assert.EqualError(t, second(client.Dial(ctx, lateJoin)), "node shut down: the server crashed")
	case "leave":
		_, clients = ada.Close(), clients[1:]
	}
	if how == "stuck" { // those shards can tell nobody
		clients = clients[2:]
	}
	for i, c := range clients {
		assert.EqualError(t, c.Run(ctx, nil), "node shut down: the server crashed", "client %d", i)
	}

	assert.EqualError(t, child.Wait(), "exit status 2")
	cause := secret
	if how == "goexit" {
		cause = "runtime.Goexit"
	}
	assert.Regexp(t, `(?s)^panic: `+cause+`.*\(\*doomed\)\.trap.*panic_test\.go`, stderr.String())
	recordings, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	require.NotEmpty(t, recordings)
	for _, path := range recordings {
		f, last := lastState(t, path)
		assert.False(t, f.CutOff)
		assert.GreaterOrEqual(t, last.Tick, tick)
		assert.EqualValues(t, last.Tick, f.Catalog.Classes[last.Objects[1].Class].Values(last.Objects[1].Row)["Count"])
	}
}

func TestUDPAStuckAdmitHookIsNamedAndDoesNotHangClose(t *testing.T) {
	t.Parallel()
	s := newServer(t, node.Config{Admit: func(node.Claims) error {
		<-t.Context().Done()
		return nil
	}})
	join := s.invite("ada")
	go func() { _, _ = client.Dial(t.Context(), join) }()
	s.until("the hook is missed", func() bool { return strings.Contains(fmt.Sprint(s.Alive()), "the Admit hook has been stuck") })
	assert.NotErrorIs(t, s.Alive(), node.ErrStalled)
	assert.ErrorContains(t, s.Status().Ready(), "nobody can join")
	s.shutDown()
	assert.Zero(t, s.Status().Admitting)
}
