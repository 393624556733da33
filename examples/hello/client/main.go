// Client joins the hello server with the string that is its argument, walks, and prints what it sees.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/examples/hello/game"
	"github.com/repnode/repnode/schema"
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	c, err := client.Dial(ctx, flag.Arg(0))
	check(err)
	_, err = client.Mirror(c, client.Hooks[game.Avatar]{
		Spawn:   func(_ schema.Handle, a *game.Avatar) { fmt.Println(a.Name, "appears") },
		Change:  func(_ schema.Handle, a, _ *game.Avatar, _ client.Fields) { fmt.Println(a.Name, "is at", a.Pos) },
		Despawn: func(_ schema.Handle, a *game.Avatar, why client.Departure) { fmt.Println(a.Name, "is", why) },
	})
	check(err)
	check(client.Send(c, game.Walk{Speed: 1.5}))
	check(c.Run(ctx, nil))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
