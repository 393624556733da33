package node_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/perf"
)

// onShard is a custom node that adds nothing, and so runs a function on a shard, for each player in each tick.
type onShard func()

func (f onShard) Gather(_ core.Onlooker, handles []core.Handle) []core.Handle {
	f()
	return handles
}

// run has the node run itself until stop, after which the result is sent. The test still updates the clients.
func (s *server) run() (stop func(), result chan error) {
	ctx, stop := context.WithCancel(s.t.Context())
	result, ended := make(chan error, 1), make(chan struct{})
	go func() {
		defer close(ended)
		result <- s.Run(ctx)
	}()
	s.t.Cleanup(func() {
		stop()
		<-ended
	})
	return stop, result
}

func TestOverloadSendsLessAndLosesNothing(t *testing.T) {
	g := newGameWith(t, node.Config{Shards: 2})
	pawns, notes := register[Pawn](g, core.Settings{}), declare[Note](g, node.Reliable)
	pawn, p := pawns.spawn(Pawn{}), g.join("ada", perfect)
	p.lookFrom(0)
	seen, heard := mirror[Pawn](p), listen[Note](p)
	sent := 0
	packetsIn60Ticks := func(stride int) int {
		g.Overload(stride)
		before := g.count(perf.PacketsOut)
		g.ticks(60, func(int) {
			pawns.Get(pawn).Health++
			g.ok(notes.Multicast(pawn, Note{N: int32(sent)}))
			sent++
		})
		return g.count(perf.PacketsOut) - before
	}
	g.settle()
	assert.Equal(t, []int{60, 30, 20, 20}, []int{packetsIn60Ticks(1), packetsIn60Ticks(2), packetsIn60Ticks(3), packetsIn60Ticks(99)})
	assert.Equal(t, 30+40+40, g.count(perf.ShedTicks))
	assert.Zero(t, g.count(perf.MissedTicks))

	for health := range uint8(3) { // whichever tick is the last before the game stalls, it is sent
		pawns.Get(pawn).Health = health
		g.Step()
		for range 10 {
			g.Stall()
		}
		require.Equal(t, health, seen.get(pawn).Health)
	}
	assert.Equal(t, upTo(sent), numbers(heard.got))
}

func TestShedTicksDoNotLookCheap(t *testing.T) {
	const cost = time.Millisecond
	g := newGameWith(t, node.Config{Shards: 1})
	g.join("ada", perfect)
	g.World().SetNode("slow", onShard(func() { time.Sleep(cost) }))
	g.settle()
	g.Overload(3)
	g.ResetPhases()
	g.ticks(30, func(int) {})
	phases := g.Stats().Phases
	assert.GreaterOrEqual(t, min(phases[perf.Gather].P50, phases[perf.Wall].P50), cost)
}

func TestUDPNodeShedsWhileItsShardIsSlowAndRecovers(t *testing.T) {
	s := newServer(t, node.Config{TickRate: 60, Shards: 1})
	var cost atomic.Int64
	s.World().SetNode("slow", onShard(func() { time.Sleep(time.Duration(cost.Load())) }))
	c := s.join("ada")
	s.run()
	count := func(c perf.Counter) uint64 { return s.Stats().Counters[c] }

	cost.Store(int64(15 * time.Millisecond)) // which still fits a tick
	poll(t, "it sheds", s.update, func() bool { return count(perf.ShedTicks) > 10 })
	cost.Store(0)
	shed, since := count(perf.ShedTicks), s.Status().Tick
	poll(t, "it sends 30 ticks in a row", s.update, func() bool {
		if now := count(perf.ShedTicks); now != shed {
			shed, since = now, s.Status().Tick
		}
		return s.Status().Tick > since+30
	})
	require.NoError(t, c.Err())
}

func TestUDPLatenessAndMissedTicksAreCounted(t *testing.T) {
	const tick = 5 * time.Millisecond
	for _, waits := range []bool{true, false} {
		s := newServer(t, node.Config{TickRate: int(time.Second / tick)})
		for _, pause := range []time.Duration{0, 10 * tick} {
			if time.Sleep(pause); waits {
				missed, err := s.Wait()
				require.NoError(t, err)
				require.GreaterOrEqual(t, missed, int(pause/tick)-1)
				require.EqualValues(t, missed, s.Stats().Counters[perf.MissedTicks])
			}
			s.tick()
		}
		assert.GreaterOrEqual(t, s.Stats().Phases[perf.Late].Max, 9*tick)
	}
}

func TestUDPAliveNamesAStuckShardAndAStalledGame(t *testing.T) {
	s := newServer(t, node.Config{Shards: 1})
	require.NoError(t, s.Alive(), "before the first tick")
	s.join("ada")
	stuck, free := context.WithCancel(t.Context())
	defer free()
	s.World().SetNode("stuck", onShard(func() { <-stuck.Done() }))
	s.until("the shard is missed", func() bool { return s.Alive() != nil })
	assert.ErrorContains(t, s.Alive(), "shard 0 has been stuck")
	free()
	s.until("it is back", func() bool { return s.Alive() == nil })
	poll(t, "the game is missed", s.update, func() bool { return s.Alive() != nil })
	assert.ErrorIs(t, s.Alive(), node.ErrStalled)
}

func TestUDPDrainAdmitsNobodyNewAndEndsWithTheLastPlayer(t *testing.T) {
	s := newServer(t, node.Config{DrainTime: time.Hour})
	s.join("ada")
	stop, result := s.run()
	stop()
	poll(t, "it drains", s.update, func() bool { return s.Status().State == node.Draining })

	_, err := client.Dial(t.Context(), s.invite("bob"))
	assert.Contains(t, requireCause(t, err, client.Refused), "the node is shutting down")
	again, err := client.Dial(t.Context(), s.invite("ada"))
	require.NoError(t, err, "one who is in the match can come back")
	tick := s.Status().Tick
	poll(t, "the match goes on", s.update, func() bool { return again.Update() == nil && s.Status().Tick > tick+5 })
	require.Empty(t, result)

	require.NoError(t, again.Close())
	poll(t, "it closes", s.update, func() bool { return len(result) == 1 })
	require.NoError(t, <-result)
}

func TestUDPDrainsDeadlineFlushesAndTellsClientsWhy(t *testing.T) {
	s := newServer(t, node.Config{DrainTime: 200 * time.Millisecond})
	c, path := s.join("ada"), t.TempDir()+"/match.rec"
	heard, sent := hear(t, c), 0
	_, err := s.Record(path)
	require.NoError(t, err)
	var last uint64
	s.OnTick(func(time.Duration) {
		assert.NoError(t, s.notes.Send(s.players["ada"], Note{N: int32(sent)}))
		sent, last = sent+1, s.World().Tick()
	})
	stop, result := s.run()
	poll(t, "it runs", s.update, func() bool { return len(*heard) > 0 })
	stopped := time.Now()
	stop()
	poll(t, "it closes", s.update, func() bool { return len(result) == 1 && c.Err() != nil })
	require.NoError(t, <-result)
	assert.GreaterOrEqual(t, time.Since(stopped), 200*time.Millisecond)
	requireCause(t, c.Err(), client.Shutdown)
	assert.Equal(t, upTo(sent), numbers(*heard))
	_, state := lastState(t, path)
	assert.GreaterOrEqual(t, state.Tick, last)
}
