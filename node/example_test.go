package node_test

import (
	"fmt"
	"log"
	"time"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A ship for each player. The match is in memory; node.New and client.Dial do the same over UDP.
func Example() {
	type Ship struct {
		Pos  schema.Vec3 `rep:"position,step=0.5"`
		Fuel uint8       `rep:"owner"`
	}
	match, err := nodetest.New(nodetest.Config{})
	check(err)
	ships, err := core.Register[Ship](match.World(), core.Settings{})
	check(err)
	match.OnJoin(func(p *node.Player) {
		ship, err := ships.Spawn(&Ship{Pos: schema.Vec3{X: 10.4}, Fuel: 100})
		check(err)
		check(p.Control(ship))
	})

	ada, err := match.Connect("ada", nodetest.Link{RoundTrip: 100 * time.Millisecond, Loss: 0.2})
	check(err)
	_, err = client.Mirror(ada.Client, client.Hooks[Ship]{
		Spawn: func(_ schema.Handle, s *Ship) { fmt.Println("a ship at", s.Pos, "with fuel", s.Fuel) },
	})
	check(err)
	match.Run(5 * time.Second)
	// Output: a ship at {10.5 0 0} with fuel 100
}

// One type of message can go both ways.
func ExampleHandle() {
	type Chat struct{ From, Text string }
	match, err := nodetest.New(nodetest.Config{})
	check(err)
	chat, err := node.Declare[Chat](match.Node, node.Reliable)
	check(err)
	check(node.Handle(match.Node, node.Reliable, func(from *node.Player, _ core.Handle, m Chat) {
		check(chat.Broadcast(Chat{From: from.Name, Text: m.Text}))
	}))

	ada, err := match.Connect("ada", nodetest.Link{})
	check(err)
	check(client.Handle(ada.Client, func(_ schema.Handle, m Chat) { fmt.Printf("%s: %s\n", m.From, m.Text) }))
	match.Until(time.Second, ada.Joined)
	check(client.Send(ada.Client, Chat{Text: "hello"}))
	match.Run(time.Second)
	// Output: ada: hello
}

func ExampleNode_Kick() {
	match, err := nodetest.New(nodetest.Config{})
	check(err)
	match.OnJoin(func(p *node.Player) { check(match.Kick(p, "the match is over")) })

	ada, err := match.Connect("ada", nodetest.Link{})
	check(err)
	match.Run(time.Second)
	fmt.Println(ada.Err())
	// Output: kicked: the match is over
}
