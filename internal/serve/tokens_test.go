package serve

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/node"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

func TestATokenStaysSpentWhenTheGameRestarts(t *testing.T) {
	dir := t.TempDir()
	keys, err := node.GenerateKeys()
	require.NoError(t, err)
	require.NoError(t, keys.Save(dir))
	result, stop := start(t, fmt.Sprintf("addr = '127.0.0.1:0'\nkeys = '%s'", dir))

	// play has a new game tick until a client has joined or been refused, and then die.
	play := func(join *string) error {
		g, _ := hello(t)
		defer g.Close()
		if *join == "" {
			*join = g.ask(t, &pb.FromGame{Body: &pb.FromGame_Invite{Invite: &pb.Invite{Who: &pb.Identity{Name: "ada"}}}}).GetInvitation().GetJoin()
		}
		dialled := make(chan error, 1)
		go func() {
			c, err := client.Dial(t.Context(), *join)
			if err == nil {
				err = c.Close()
			}
			dialled <- err
		}()
		for tick := uint64(1); len(dialled) == 0; tick++ {
			require.NotNil(t, g.ask(t, &pb.FromGame{Body: &pb.FromGame_Commit{Commit: &pb.Commit{Tick: tick}}}).GetEvents())
			time.Sleep(10 * time.Millisecond)
		}
		return <-dialled
	}
	var first, second string
	require.NoError(t, play(&first))
	require.NoError(t, play(&second))
	assert.ErrorContains(t, play(&first), "already been used")
	last, _ := hello(t) // once it is welcomed, the death of the one before is over
	stop()
	require.NotNil(t, last.read(t).GetGoodbye())
	require.NoError(t, <-result)
}
