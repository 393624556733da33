package bridge

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/node"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

func TestTheGameIsToldOnceOfADrain(t *testing.T) {
	r := newRig(t, Config{Node: node.Config{DrainTime: time.Minute}}, helloText)
	r.join("ada")
	r.Drain()
	r.settle()
	requireProto[pb.Event](t, "draining { time_ms: 60000 }", r.next())
}

func TestOnlyANodeThatIsNotWaitingForItsGameIsBusy(t *testing.T) {
	r := newRig(t, Config{}, helloText)
	r.tick()
	time.Sleep(10 * time.Millisecond)
	assert.GreaterOrEqual(t, r.bridge.conn.Busy(), 10*time.Millisecond)

	result := make(chan error)
	go func() { result <- r.bridge.Next() }()
	require.Eventually(t, func() bool { return r.bridge.conn.Busy() == 0 }, patience, time.Millisecond)
	r.say("begin {}")
	require.NoError(t, <-result)
}
