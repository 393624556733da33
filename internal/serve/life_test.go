package serve

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

// ticked returns the life of a node whose game has committed one tick. Nothing reads the link after that.
func ticked(t *testing.T, file string) (*life, *match, game) {
	t.Chdir(t.TempDir())
	c, err := load(t, file)
	require.NoError(t, err)
	require.NoError(t, c.prepare(quiet))
	games, err := c.listen(quiet)
	require.NoError(t, err)
	m, err := open(c)
	require.NoError(t, err)
	g := dial(t)
	g.tell(t, &pb.FromGame{Body: &pb.FromGame_Hello{Hello: &pb.Hello{Version: pb.Version}}})
	conn, err := games.Accept(t.Context())
	require.NoError(t, err)
	require.NoError(t, m.bridge.Attach(m.node, conn))
	t.Cleanup(func() { assert.NoError(t, errors.Join(g.Close(), m.bridge.Close(nil), games.Close())) })
	g.tell(t, &pb.FromGame{Body: &pb.FromGame_Commit{Commit: &pb.Commit{Tick: g.read(t).GetWelcome().GetTick()}}})
	require.NoError(t, m.bridge.Next())
	l := &life{Config: c}
	l.node.Store(m.node)
	l.game.Store(conn)
	return l, m, g
}

func TestAStuckNodeIsNotAliveAndOneWhoseGameHasPausedIs(t *testing.T) {
	l, m, g := ticked(t, "bridge.timeout = '0s'")
	require.Eventually(t, func() bool { return l.alive() != nil }, time.Minute, 10*time.Millisecond)
	assert.ErrorContains(t, l.alive(), "the world's owner has been stuck")

	result := make(chan error)
	go func() { result <- m.bridge.Next() }()
	require.Eventually(t, func() bool { return l.alive() == nil }, time.Minute, 10*time.Millisecond)
	assert.True(t, m.node.Status().Stalled())
	g.tell(t, &pb.FromGame{Body: &pb.FromGame_Begin{Begin: &pb.Begin{}}})
	require.NoError(t, <-result)
}
