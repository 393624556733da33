package agones_test

import (
	"context"
	"log"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/agones"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// The sidecar comes before the node, so that the match can be named after the GameServer.
func ExampleConnect() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	var running atomic.Pointer[node.Node]
	sidecar, server, err := agones.Connect(ctx, agones.Config{
		Port: os.Getenv(agones.PortVariable),
		Alive: func() error {
			if n := running.Load(); n != nil {
				return n.Alive()
			}
			return nil
		},
		OnChange: func(g agones.GameServer) { log.Println(g.Status.State, "at", g.Addr("players")) },
	})
	check(err)
	keys, err := node.LoadKeys("/etc/repnode/keys")
	check(err)
	n, err := node.New(node.Config{Keys: &keys, Match: server.Meta.Name, DrainTime: 30 * time.Second})
	check(err)
	running.Store(n)
	check(sidecar.Ready(ctx))
	check(n.Run(ctx)) // until SIGTERM, or until the game calls stop
	check(sidecar.Close())
}
