package systemd_test

import (
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/systemd"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// On SIGTERM the match goes on for up to a minute, with no new players.
func ExampleNotify() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	n, err := node.New(node.Config{DrainTime: time.Minute})
	check(err)
	stopNotifying, err := systemd.Notify(ctx, systemd.Config{Alive: n.Alive, DrainTime: time.Minute})
	check(err)
	defer stopNotifying()
	check(n.Run(ctx))
}
