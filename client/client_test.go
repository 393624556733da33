package client_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

// What a client mirrors, sends and hears is tested against a node, in package node.

type Score struct{ Points int }

// connect returns a match with one score, and a client that has not joined yet.
func connect(t *testing.T) (*nodetest.Match, *client.Client) {
	match, err := nodetest.New(nodetest.Config{})
	require.NoError(t, err)
	scores, err := core.Register[Score](match.World(), core.Settings{})
	require.NoError(t, err)
	_, err = scores.Spawn(&Score{1})
	require.NoError(t, err)
	c, err := match.Connect("ada", nodetest.Link{})
	require.NoError(t, err)
	return match, c.Client
}

func TestDialRefusesABadJoinString(t *testing.T) {
	for _, join := range []string{"", "127.0.0.1:1", "repnode://127.0.0.1:1/key/token"} {
		_, err := client.Dial(t.Context(), join)
		require.ErrorContains(t, err, "bad join string")
	}
}

func TestWrongCallNamesItsCauseAndKeepsTheConnection(t *testing.T) {
	type Broken struct{ Next *Score }
	match, c := connect(t)
	ignore := func(schema.Handle, Score) {}
	scores, err := client.Mirror(c, client.Hooks[Score]{})
	require.NoError(t, err)
	require.NoError(t, client.Handle(c, ignore))

	_, err = client.Mirror(c, client.Hooks[Score]{})
	require.ErrorContains(t, err, "Score is mirrored already")
	_, err = client.Mirror(c, client.Hooks[Broken]{})
	require.ErrorContains(t, err, "Broken: field Next")
	require.ErrorContains(t, client.Handle(c, ignore), "Score has a handler already")
	require.ErrorContains(t, client.Handle[Score](c, nil), "handler is nil")
	require.ErrorContains(t, client.Send(c, Broken{}), "Broken: field Next")
	require.ErrorContains(t, client.Send(c, Score{}), "not joined yet")

	match.Run(time.Second)
	require.NoError(t, c.Err())
	require.Equal(t, 1, scores.Len())
}

func TestHookMayCloseItsClientButNotMirrorAClass(t *testing.T) {
	match, c := connect(t)
	_, err := client.Mirror(c, client.Hooks[Score]{Spawn: func(schema.Handle, *Score) {
		_, err := client.Mirror(c, client.Hooks[Score]{Name: "Other"})
		require.ErrorContains(t, err, "inside a hook")
		require.NoError(t, c.Close())
	}})
	require.NoError(t, err)
	match.Run(time.Second)
	require.Equal(t, &client.Reason{Cause: client.Left}, c.Err())
	require.Zero(t, match.Stats().Players)
}
