package demo

import (
	"cmp"
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
)

// Door has the name of one of the royale's classes, and a field that does not fit that one's.
type Door struct {
	Open  string
	Swing uint32
}

func TestBotsStandByInAnotherGameAndSayWhyTheyWereDropped(t *testing.T) {
	keys, err := node.GenerateKeys()
	require.NoError(t, err)
	n, err := node.New(node.Config{Addr: "127.0.0.1:0", Keys: &keys})
	require.NoError(t, err)
	doors, err := core.Register[Door](n.World(), core.Settings{})
	require.NoError(t, err)
	door := &Door{Open: "ajar"}
	_, err = doors.Spawn(door)
	require.NoError(t, err)
	n.OnTick(func(time.Duration) { door.Swing++ })

	var joins []string
	for _, name := range botNames("bot", 3) {
		join, err := n.Invite(name, nil)
		require.NoError(t, err)
		joins = append(joins, join)
	}
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	bots := launch(ctx, client.Dialer{}, joins, 1)
	stepUntil := func(done func() bool) {
		for !done() {
			require.NoError(t, cmp.Or(ctx.Err(), n.Step()))
			time.Sleep(5 * time.Millisecond)
		}
	}
	stepUntil(func() bool { return bots.visible.Load() == 3 })

	for p := range n.World().Players() {
		if p.Name != "bot-1" {
			require.NoError(t, n.Kick(p, "no bots"))
		}
	}
	stepUntil(func() bool { return bots.playing.Load() == 1 })
	require.NoError(t, n.Close())

	summary, err := bots.summary()
	assert.Regexp(t, `^3 of 3 bots joined, 0 stayed to the end, [1-9]\d* bytes received\n`+
		`  2 dropped: kicked: no bots\n  1 dropped: node shut down\n$`, summary)
	assert.EqualError(t, err, "3 of 3 bots failed; 2 dropped: kicked: no bots")
}
