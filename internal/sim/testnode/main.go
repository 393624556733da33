// Command testnode is a small game on real sockets of loopback, for the tests of clients in other
// languages. For each line of JSON on its standard input, a player's name and claims, it prints a join
// string. It ends when that input does.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"math"
	"os"
	"strings"
	"time"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/web"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/schema"
)

// Avatar is a player's own object, which moves by its Stick.
type Avatar struct {
	Name string
	Pos  schema.Vec2 `rep:"position,step=0.01"`
}

// Stick is the input.
type Stick struct {
	Push float32 `rep:"step=0.1,min=-1,max=1"`
}

// Bot goes round in a circle.
type Bot struct {
	Pos schema.Vec2 `rep:"position,step=0.01"`
}

// Chest is in the level "cave".
type Chest struct{ Gold uint8 }

// Hoard has fields of every shape, for the checksums that a token can ask for with the claim "checksums".
type Hoard struct {
	Text   string
	Data   []byte
	Depth  int64
	Rooms  map[string][]float32
	Maker  uint8 `rep:"initial"`
	Rumour uint8 `rep:"others"`
}

func newHoard() *Hoard {
	return &Hoard{"\ufeff🦊", []byte{0xff, 0}, -1 << 40, map[string][]float32{"hall": {-1.5, 2}}, 3, 4}
}

// Echo comes back to its sender, on the same object. The text "kick" gets the sender kicked instead, "largest"
// comes back as large as can be, and "checksums" as how many have been compared. A desync is sent as one too.
type Echo struct {
	Text  string
	Data  []byte
	Flags []bool
}

// Ping is an unreliable Echo.
type Ping Echo

func main() {
	record := flag.String("record", "", "record the match to this `file`")
	replay := flag.String("replay", "", "play this `file` in place of the game")
	timeout := flag.Duration("timeout", 20*time.Second, "the node's Timeout")
	resume := flag.Duration("resume", time.Minute, "the node's ResumeTime")
	flag.Parse()
	logger := slog.New(slog.DiscardHandler)
	n := must(node.New(node.Config{Timeout: *timeout, ResumeTime: *resume, Logger: logger}))
	if *replay != "" {
		must(n.Play(*replay))
	} else {
		play(n)
	}
	if *record != "" {
		must(n.Record(*record))
	}
	browsers := must(web.Listen(n, web.Config{Logger: logger}))

	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		for in := json.NewDecoder(os.Stdin); in.More(); {
			var request struct {
				Player string
				Claims map[string]any
			}
			check(in.Decode(&request))
			fmt.Println(must(browsers.Invite(request.Player, request.Claims)))
		}
	}()
	check(errors.Join(n.Run(ctx), browsers.Close()))
}

func play(n *node.Node) {
	w := n.World()
	avatars := must(core.Register[Avatar](w, core.Settings{Route: core.Always, Predicted: true}))
	bots := must(core.Register[Bot](w, core.Settings{}))
	chests := must(core.Register[Chest](w, core.Settings{}))
	hoards := must(core.Register[Hoard](w, core.Settings{OwnerOnly: true}))
	cave := must(w.NewLevel("cave", func(*node.Player) bool { return true }))
	check(cave.Add(must(chests.SpawnStatic(math.MaxUint64, &Chest{Gold: 7}))))
	bot := &Bot{}
	must(bots.Spawn(bot))

	n.OnTick(func(time.Duration) {
		sin, cos := math.Sincos(float64(w.Tick()) / 20)
		bot.Pos = schema.Vec2{X: float32(10 * cos), Y: float32(10 * sin)}
	})
	n.OnJoin(func(p *node.Player) {
		p.Data = must(avatars.Spawn(&Avatar{Name: p.Name}))
		check(p.Control(p.Data.(core.Handle)))
		if p.Claims["checksums"] == true {
			check(n.SetChecksums(p, true))
			check(w.SetOwner(must(hoards.Spawn(newHoard())), p))
		}
	})
	n.OnLeave(func(p *node.Player, _ *node.Reason) { check(w.Destroy(p.Data.(core.Handle))) })
	check(node.HandleInput(n, func(p *node.Player, in node.Input[Stick]) {
		avatars.Get(p.Data.(core.Handle)).Pos.X += in.Value.Push / 10
	}))

	echoes, pings := must(node.Declare[Echo](n, node.Reliable)), must(node.Declare[Ping](n, node.Unreliable))
	check(node.Handle(n, node.Reliable, func(p *node.Player, on core.Handle, m Echo) {
		switch {
		case m.Text == "kick":
			check(n.Kick(p, "as asked"))
		case m.Text == "checksums":
			check(echoes.Send(p, Echo{Text: fmt.Sprint(n.Stats().Counters[perf.Checksums])}))
		case m.Text == "largest":
			const fields = 3 * 8
			check(echoes.Send(p, Echo{Text: strings.Repeat("x", node.DefaultObjectBytes-fields)}))
		case on.IsZero():
			check(echoes.Send(p, m))
		default:
			check(echoes.SendOn(p, on, m))
		}
	}))
	check(node.Handle(n, node.Unreliable, func(p *node.Player, _ core.Handle, m Ping) { check(pings.Send(p, m)) }))
	n.OnDesync(func(p *node.Player, d node.Desync) {
		check(echoes.Send(p, Echo{Text: fmt.Sprint(d.Class, " ", d.Object, " differs")}))
	})
	n.OnSpawnFailed(func(p *node.Player, object core.Handle, text string) {
		check(echoes.Send(p, Echo{Text: fmt.Sprint(object.ID(), " failed: ", text)}))
	})
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
