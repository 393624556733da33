// Server is the smallest whole game. It listens on loopback, and logs a string to join it with.
package main

import (
	"context"
	"log"
	"time"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/examples/hello/game"
	"github.com/repnode/repnode/node"
)

func main() {
	n, err := node.New(node.Config{})
	check(err)
	avatars, err := core.Register[game.Avatar](n.World(), core.Settings{})
	check(err)

	n.OnJoin(func(p *node.Player) {
		avatar, err := avatars.Spawn(&game.Avatar{Name: p.Name})
		check(err)
		check(p.Control(avatar)) // the player owns it, and sees what is near it
		p.Data = avatar
	})
	n.OnLeave(func(p *node.Player, _ *node.Reason) {
		check(n.World().Destroy(p.Data.(core.Handle)))
	})
	check(node.Handle(n, node.Reliable, func(p *node.Player, _ core.Handle, walk game.Walk) {
		avatars.Get(p.Data.(core.Handle)).Speed = walk.Speed
	}))
	n.OnTick(func(dt time.Duration) {
		for _, a := range avatars.All() {
			a.Pos.X += a.Speed * float32(dt.Seconds()) // a plain write is all that it takes
		}
	})
	check(n.Run(context.Background()))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
