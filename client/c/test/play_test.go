//go:build e2e && linux

package test

import (
	"bufio"
	"encoding/json"
	"errors"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

// Each scene is the node's half of the function of that name in testdata/play.c or misuse.c.
func TestACProgramPlays(t *testing.T) {
	play := compile(t, checked, "testdata/play.c")
	for name, scene := range map[string]func(*game){
		"fields": fields, "notices": notices, "messages": nil, "interpolation": nil, "prediction": prediction, "kick": kick, "mismatch": nil,
	} {
		t.Run(name, func(t *testing.T) {
			g := newGame(t, node.Config{})
			if scene != nil {
				scene(g)
			}
			run(t, play, name, g.start())
		})
	}
	t.Run("largest", func(t *testing.T) {
		g := newGame(t, node.Config{ByteRate: 4 << 20})
		g.order = func(p *node.Player, _ string) {
			g.ok(g.orders.Send(p, Order{strings.Repeat("y", node.DefaultObjectBytes-8)}))
		}
		run(t, play, "largest", g.start())
	})
	t.Run("refusal", func(t *testing.T) {
		run(t, play, "refusal", newGame(t, node.Config{Admit: func(node.Claims) error { return errors.New("the match is full") }}).start())
	})
	t.Run("resume", func(t *testing.T) {
		g := newGame(t, node.Config{Timeout: 4 * time.Second, ResumeTime: time.Minute})
		var pid int
		g.order = func(_ *node.Player, text string) { pid, _ = strconv.Atoi(text) }
		g.OnDrop(func(*node.Player) { // it has stopped itself
			if assert.Positive(t, pid) {
				g.ok(syscall.Kill(pid, syscall.SIGCONT))
			}
		})
		run(t, play, "resume", g.start())
	})
	t.Run("replay", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "match.rec")
		record(t, path)
		g := newNode(t, node.Config{})
		must(g.Play(path))
		run(t, play, "replay", g.start())
	})
}

func TestMisuseIsNamedAndHarmless(t *testing.T) {
	g := newGame(t, node.Config{})
	g.order = func(*node.Player, string) {}
	run(t, compile(t, checked, "testdata/misuse.c"), g.start(), must(g.Invite("bob", nil)))
}

func fields(g *game) {
	value := sample(must(g.crates.Spawn(new(Crate))))
	must(g.kinds.Spawn(&value))
	g.order = func(*node.Player, string) {
		value.I8, value.Name, value.Items, value.Newer = 5, strings.Repeat("x", 5000), nil, 1
		delete(value.Stock, "apples")
	}
}

func notices(g *game) {
	w := g.World()
	level := must(w.NewLevel("cellar", nil))
	hidden := must(g.crates.SpawnStatic(77, &Crate{Number: 2}))
	g.ok(level.Add(hidden))
	root := must(g.crates.Spawn(&Crate{Number: 1, Next: hidden}))
	must(g.crates.SpawnIn(root, &Crate{Number: 3}))
	g.OnSpawnFailed(func(p *node.Player, h core.Handle, text string) {
		assert.Equal(g.t, root, h)
		g.ok(g.Kick(p, "heard "+text))
	})
	g.order = func(_ *node.Player, text string) {
		switch text {
		case "destroy":
			g.ok(w.Destroy(hidden))
		case "spawn":
			hidden = must(g.crates.Spawn(&Crate{Number: 4}))
		case "tear off":
			g.crates.Get(hidden).Number = 5
			g.ok(w.TearOff(hidden))
		}
	}
}

func prediction(g *game) {
	g.order = func(p *node.Player, _ string) { g.bodies.Get(p.Data.(core.Handle)).Pos.Y += 500 }
}

func kick(g *game) {
	g.order = func(p *node.Player, _ string) { g.ok(g.Kick(p, "for the test")) }
}

// record writes ten minutes of a train that goes 1 in each tick.
func record(t *testing.T, path string) {
	match, train := must(nodetest.New(nodetest.Config{})), new(Train)
	must(must(core.Register[Train](match.World(), core.Settings{})).Spawn(train))
	match.OnTick(func(time.Duration) { train.Pos.X++ })
	recording := must(match.Record(path))
	match.Run(10 * time.Minute)
	require.NoError(t, recording.Close())
}

func TestDumpPrintsTheMirrorAndThenTheReason(t *testing.T) {
	g := newGame(t, node.Config{})
	must(g.kinds.Spawn(new(sample(schema.Handle{}))))
	dump := command(t, compile(t, checked, "../../../examples/c/dump.c"), g.start(), "5")
	lines := bufio.NewScanner(must(dump.StdoutPipe()))
	require.NoError(t, dump.Start())
	var all []string
	for lines.Scan() {
		if all = append(all, lines.Text()); strings.Contains(lines.Text(), "Body") {
			g.stop()
		}
	}
	require.NoError(t, dump.Wait())
	require.Greater(t, len(all), 2)
	require.JSONEq(t, `{"cause":4,"reason":"node shut down"}`, all[len(all)-1])

	var mirror struct{ Objects []json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(all[len(all)-2]), &mirror))
	require.Len(t, mirror.Objects, 3)
	require.Contains(t, string(mirror.Objects[1]), `"U64":18446744073709551615`)
	require.Contains(t, string(mirror.Objects[1]), `"Stock":[{"Key":"apples","Value":3},{"Key":"pears","Value":4}]`)
	require.JSONEq(t, `{"id":3,"class":"Body","root":3,"static":0,"owned":true,"fields":{"Pos":[0,0]}}`, string(mirror.Objects[2]))
}

func TestTheExamplesWalkOnTheHelloServer(t *testing.T) {
	server, sharp := filepath.Join(t.TempDir(), "server"), filepath.Join(t.TempDir(), "Hello.exe")
	run(t, "go", "build", "-o", server, "../../../examples/hello/server")
	run(t, "mcs", "-unsafe", "-warnaserror", "-out:"+sharp, "../../../examples/c/Hello.cs")
	logged := follow(t, server)
	for i, example := range [][]string{{compile(t, cpp, "../../../examples/c/hello.c")}, {"env", "LD_LIBRARY_PATH=" + *bin, "mono", sharp}} {
		expect, guest := follow(t, example[0], append(example[1:], logged(`repnode://\S+`))...), "^guest-"+strconv.Itoa(i+1)
		expect(guest + ` appears$`)
		expect(guest + ` is at [0.]*[1-9]`)
	}
}

// follow runs a program until the test ends. What it returns skips output up to a match, and returns that.
func follow(t *testing.T, program string, args ...string) (expect func(pattern string) string) {
	cmd := command(t, program, args...)
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	cmd.Stderr = cmd.Stdout
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	return func(pattern string) string {
		for re := regexp.MustCompile(pattern); lines.Scan(); {
			if match := re.FindString(lines.Text()); match != "" {
				return match
			}
		}
		require.FailNow(t, "missing output", "%s never printed %s", program, pattern)
		return ""
	}
}
