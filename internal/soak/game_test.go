//go:build e2e && linux

package soak

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/schema"
)

// thing is a player's avatar, or a spark, of which each room gets a new one in each tick. A player sees
// all that is in its room and nothing else.
type thing struct {
	Name  string
	Room  int32
	Pos   schema.Vec3 `rep:"position,step=0.25"`
	Stamp int64       // when it last moved, by millis
}

type (
	ping    struct{ N uint32 } // reliable, and answered
	pong    struct{ N uint32 }
	chatter struct{ N uint32 } // unreliable
)

// The numbers of the messages that clients send, by the order in which they are declared.
const (
	pingNumber = iota
	chatterNumber
)

// settings is what a node's process is started with.
type settings struct {
	Addr, Keys, SpentFile string
	Rooms, TickRate       int
	Timeout, ResumeTime   time.Duration
}

// The commands that it reads, one a line. It answers each with a report.
const (
	look    = "look"
	measure = "measure" // also the process, after a collection
	freeze  = "freeze"  // stop all change, and list the things
)

type report struct {
	Addr           string
	Players, Joins int
	Leaves         map[string]int    // by cause
	Left           map[string]string // why, of the players that have the claim "watched"
	Messages       int
	Counters       [perf.Counters]uint64
	Things         map[uint64]thing

	Heap, RSS               int // bytes
	Goroutines, Descriptors int
	CPU                     time.Duration
}

// game belongs to the node's goroutine.
type game struct {
	*node.Node
	things *core.Class[thing]
	sparks []core.Handle // by room
	frozen bool
	report report
}

// runGame is the node's process. It closes the node when its standard input ends.
func runGame(encoded string) {
	var s settings
	check(json.Unmarshal([]byte(encoded), &s))
	g := newGame(s)
	commands, reports := make(chan string), make(chan report)
	g.OnTick(func(time.Duration) {
		select {
		case command := <-commands:
			reports <- g.obey(command)
		default:
		}
		if !g.frozen {
			g.step()
		}
	})
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		for in, out := bufio.NewScanner(os.Stdin), json.NewEncoder(os.Stdout); in.Scan(); {
			commands <- in.Text()
			r := <-reports
			if in.Text() == measure {
				r.measure()
			}
			check(out.Encode(r))
		}
	}()
	check(g.Run(ctx))
}

func newGame(s settings) *game {
	g := &game{sparks: make([]core.Handle, s.Rooms), report: report{Leaves: map[string]int{}, Left: map[string]string{}}}
	g.Node = must(node.New(node.Config{
		Addr: s.Addr, Keys: new(must(node.LoadKeys(s.Keys))), Match: match, SpentFile: s.SpentFile, TickRate: s.TickRate,
		MaxConnections: node.MostConnections / 2, Timeout: s.Timeout, ResumeTime: s.ResumeTime,
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}))
	g.things = must(core.Register[thing](g.World(), core.Settings{Cull: 100}))
	var pongs node.Message[pong]
	check(node.Handle(g.Node, node.Reliable, func(p *node.Player, _ core.Handle, m ping) {
		g.report.Messages++
		check(pongs.Send(p, pong(m)))
	}))
	check(node.Handle(g.Node, node.Unreliable, func(*node.Player, core.Handle, chatter) { g.report.Messages++ }))
	pongs = must(node.Declare[pong](g.Node, node.Reliable))

	g.OnJoin(func(p *node.Player) {
		avatar := g.spawn(p.Name, int(p.Claims["room"].(float64)))
		check(p.Control(avatar))
		p.Data = avatar
		g.report.Joins++
	})
	g.OnLeave(func(p *node.Player, why *node.Reason) {
		check(g.World().Destroy(p.Data.(core.Handle)))
		if g.report.Leaves[why.Cause.String()]++; p.Claims["watched"] == true {
			g.report.Left[p.Name] = why.Error()
		}
	})
	return g
}

func (g *game) spawn(name string, room int) core.Handle {
	t := &thing{Name: name, Room: int32(room)}
	t.move()
	return must(g.things.Spawn(t))
}

// move keeps to whole numbers, which quantising leaves as they are.
func (t *thing) move() {
	t.Pos, t.Stamp = schema.Vec3{X: float32(1000*t.Room + rand.Int32N(20)), Y: float32(rand.IntN(20))}, millis()
}

func (g *game) step() {
	for room, old := range g.sparks {
		if !old.IsZero() {
			check(g.World().Destroy(old))
		}
		g.sparks[room] = g.spawn("a spark", room)
	}
	for _, t := range g.things.All() {
		t.move()
	}
}

func (g *game) obey(command string) report {
	r, stats := g.report, g.Stats()
	r.Addr, r.Players, r.Counters = g.Addr(), stats.Players, stats.Counters
	r.Leaves, r.Left = maps.Clone(r.Leaves), maps.Clone(r.Left)
	if command == freeze {
		g.frozen, r.Things = true, map[uint64]thing{}
		for h, t := range g.things.All() {
			r.Things[h.ID()] = *t
		}
	}
	return r
}

func (r *report) measure() {
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	var size, resident int
	must(fmt.Sscan(string(must(os.ReadFile("/proc/self/statm"))), &size, &resident))
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	r.Heap, r.RSS, r.CPU = int(memory.HeapAlloc), resident*os.Getpagesize(), time.Duration(usage.Utime.Nano()+usage.Stime.Nano())
	r.Goroutines, r.Descriptors = runtime.NumGoroutine(), len(must(os.ReadDir("/proc/self/fd")))
}
