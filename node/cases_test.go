package node_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

// These are faults that replication systems are known for.

func TestPacingAcrossTheCullDistanceCausesNoFlicker(t *testing.T) {
	for _, paces := range []string{"view", "view's object", "pickup"} {
		t.Run(paces, func(t *testing.T) {
			g := newGame(t)
			pawns := register[Pawn](g, core.Settings{Dormant: true})
			pickup, hero := pawns.spawn(Pawn{}), pawns.spawn(Pawn{})
			g.ok(g.world.SetRoute(hero, core.Never))
			ada := g.join("ada", lossy)
			seen := mirror[Pawn](ada)
			g.ok(ada.seat.SetViews(core.View{Follow: hero}))
			g.ticks(300, func(i int) {
				switch x := core.DefaultCull - 3 + float32(i/10%2*6); paces {
				case "view":
					ada.lookFrom(x)
				case "pickup":
					pawns.Edit(pickup).Pos = at(x)
				default:
					pawns.Edit(hero).Pos = at(x)
				}
			})
			require.Len(t, seen.spawns, 1)
			require.Empty(t, seen.despawns)
		})
	}
}

func TestObjectThatReturnsBeforeItsDespawnArrivesEndsWholeAndCurrent(t *testing.T) {
	g := newGame(t)
	pawns, bags := register[Pawn](g, core.Settings{}), register[Bag](g, core.Settings{})
	h := pawns.spawn(Pawn{})
	child := bags.spawnIn(h, Bag{})
	ada := g.join("ada", lossy)
	roots, children := mirror[Pawn](ada), mirror[Bag](ada)
	ada.sees(h, child)

	for round := range 24 {
		ada.Deaf, ada.Mute = round%3 == 1, round%3 == 2 // the despawn is lost; its ack is
		ada.lookFrom(far)
		g.ticks(1+round/3, func(int) {})
		pawns.Get(h).Health, bags.Get(child).Items = uint8(round%2), upTo(1+round%5)
		ada.Deaf, ada.Mute = false, false
		ada.lookFrom(0)
		roots.shows(h, *pawns.Get(h))
		require.Equal(t, bags.Get(child), children.get(child))
	}
}

func TestDestroyingAnObjectThatAClientNeverSawSendsItNothing(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{})
	distant := pawns.spawnMany(3, func(int) Pawn { return Pawn{Pos: at(far)} })
	placed := pawns.spawnStatic(1, Pawn{Pos: at(far)})
	restricted, private, filtered := pawns.spawnStatic(2, Pawn{}), pawns.spawnStatic(3, Pawn{}), pawns.spawnStatic(4, Pawn{})
	g.ok(g.world.Restrict(restricted), g.world.SetOwnerOnly(private, true))
	pawns.SetFilter(filterFunc(func(_ core.Onlooker, batch []core.Candidate) {
		for i, c := range batch {
			batch[i].Hidden = c.Object == filtered
		}
	}))
	require.Zero(t, g.join("ada", perfect).cost(func() {
		g.ok(g.world.Destroy(restricted), g.world.TearOff(private), g.world.FlushAndDestroy(filtered))
		g.ok(g.world.Destroy(distant[0]), g.world.FlushAndDestroy(distant[1]), g.world.TearOff(distant[2]))
		g.ok(g.world.Destroy(placed), g.world.Destroy(pawns.spawn(Pawn{})))
	}))
}

func TestLostLastMoveStillArrives(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{})
	h := pawns.spawn(Pawn{})
	ada := g.join("ada", lossy)
	seen := mirror[Pawn](ada)
	g.ticks(60, func(i int) { pawns.Get(h).Pos, ada.Deaf = at(float32(i)), i == 59 })
	ada.Deaf = false
	seen.shows(h, Pawn{Pos: at(59)})
}

func TestNoDeltaDependsOnAPacketDiscardedAsLate(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{})
	all := pawns.spawnMany(10, func(int) Pawn { return Pawn{} })
	const lastChange = 450
	state := func(id, tick uint64) Pawn {
		tick = min(tick, lastChange)
		return Pawn{Pos: at(float32(tick * tick / 7 * id % 400 / 4)), Health: uint8(tick / (3 + id))}
	}
	g.OnTick(func(time.Duration) {
		for h, p := range pawns.All() {
			*p = state(h.ID(), g.world.Tick())
		}
	})
	ada := g.join("ada", nodetest.Link{RoundTrip: 200 * time.Millisecond, Jitter: 200 * time.Millisecond})
	seen := mirrorWith(ada, client.Hooks[Pawn]{Change: func(h schema.Handle, p, _ *Pawn, _ client.Fields) {
		info, _ := ada.Info(h)
		require.Equal(t, state(h.ID(), info.Tick), *p)
	}})
	g.Run(15 * time.Second)
	require.Greater(t, ada.Stats().Late, uint64(50))
	for _, h := range all {
		seen.shows(h, *pawns.Get(h))
	}
}

func TestSkippedTicksSkipNoChange(t *testing.T) {
	const n = 100
	g := newGame(t)
	scores, notes := register[Score](g, core.Settings{Push: true}), declare[Note](g, node.Reliable)
	edited, doomed := scores.spawnMany(n, func(int) Score { return Score{} }), scores.spawnMany(n, func(int) Score { return Score{} })
	ada := g.join("ada", lossy)
	seen, heard := mirror[Score](ada), listen[Note](ada)
	g.settle()

	var born []core.Handle
	g.ticks(n, func(i int) {
		g.Stalled = func(int) bool { return i%45 != 0 }
		if i%10 == 0 {
			g.Stall()
		}
		scores.Edit(edited[i]).Points = 1
		born = append(born, scores.spawn(Score{1}))
		g.ok(g.world.Destroy(doomed[i]), notes.SendOn(ada.seat, edited[i], Note{N: int32(i)}))
	})
	g.Stalled = nil
	g.until("the messages arrive", func() bool { return len(heard.got) == n })
	ada.sees(append(edited, born...)...)
	for _, s := range seen.All() {
		require.Equal(t, &Score{1}, s)
	}
	require.Equal(t, upTo(n), numbers(heard.got))
}

// Packets carry 16 bits of a tick, of their own number and of a segment's. Here each goes up by one in a tick.
func TestChangeAfterARestLongerThanTheCountersIsApplied(t *testing.T) {
	g := newGameAt(t, node.Config{TickRate: node.MostTickRate}, 1<<32-1000)
	pawns, bags := register[Pawn](g, core.Settings{Push: true}), register[Bag](g, core.Settings{Push: true})
	notes, accepted := declare[Note](g, node.Reliable), accept[Note](g, node.Reliable)
	rests := []int{1 << 15, 1<<16 - 1, 1 << 16, 1<<16 + 1, 1<<16 + 2}
	all := pawns.spawnMany(len(rests), func(int) Pawn { return Pawn{} })
	var parts []core.Handle
	for _, h := range all {
		parts = append(parts, bags.spawnIn(h, Bag{}))
	}
	ada := g.join("ada", perfect)
	seen, seenParts, heard := mirror[Pawn](ada), mirror[Bag](ada), listen[Note](ada)
	g.settle()
	change := func(i int) {
		p, b := pawns.Edit(all[i]), bags.Edit(parts[i])
		p.Pos.X, p.Health, b.Items = p.Pos.X+1, p.Health+1, upTo(len(b.Items)+1)
	}
	const length = 1<<16 + 3
	g.ticks(length, func(tick int) {
		for i, rest := range rests {
			if tick == 0 || tick == rest {
				change(i)
			}
		}
		g.ok(notes.Send(ada.seat, Note{N: int32(tick)}), send(ada, Note{N: int32(tick)}))
	})
	for i, h := range all {
		seen.shows(h, Pawn{Pos: at(2), Health: 2})
		require.Equal(t, &Bag{upTo(2)}, seenParts.get(parts[i]))
	}
	require.Equal(t, upTo(length), numbers(heard.got))
	require.Equal(t, upTo(length), numbers(accepted.got))
}

// A ping carries 32 bits of the client's microseconds.
func TestChangeAfterARestLongerThanThePingsClockIsDrawn(t *testing.T) {
	g := newGameWith(t, node.Config{TickRate: 2})
	pawns := register[Pawn](g, core.Settings{})
	h, ada := pawns.spawn(Pawn{}), g.join("ada", perfect)
	seen := mirrorWith(ada, client.Hooks[Pawn]{Interpolate: true})
	g.Run(1 << 32 * time.Microsecond)

	g.ok(g.SetTickRate(node.DefaultTickRate)) // which only a clock that still works can follow
	ada.Link.RoundTrip, pawns.Get(h).Pos = 200*time.Millisecond, at(1)
	g.Run(10 * time.Second)
	require.InDelta(t, ada.Link.RoundTrip, ada.Clock().RoundTrip, float64(20*time.Millisecond))
	require.InDelta(t, g.world.Tick(), ada.Clock().Tick, 2)
	drawn, _ := seen.At(ada.own(h))
	require.Equal(t, at(1), drawn.Pos)
}

func TestMessageInFlightNeverReachesTheObjectThatTookItsPlace(t *testing.T) {
	g := newGame(t)
	scores := register[Score](g, core.Settings{})
	notes, accepted := declare[Note](g, node.Reliable), accept[Note](g, node.Reliable)
	ada := g.join("ada", lossy)
	heard := listen[Note](ada)
	ada.Link.Loss = 0.3
	for range 60 {
		h := scores.spawn(Score{})
		g.ok(g.world.SetOwner(h, ada.seat))
		g.until("it arrives", func() bool { return ada.has(h) })
		g.ticks(4, func(int) {
			g.ok(notes.SendOn(ada.seat, h, Note{N: int32(h.ID())}), sendOn(ada, h, Note{N: int32(h.ID())}))
		})
		g.ok(g.world.Destroy(h))
	}
	ada.sees()
	for _, in := range []*inbox[Note]{heard, accepted} {
		require.NotEmpty(t, in.got)
		require.Less(t, len(in.got), 60*4, "some were in flight")
		for i, note := range in.got {
			require.EqualValues(t, note.N, in.on[i])
		}
	}
}

func TestMessageNeverOvertakesTheSpawnOfItsObject(t *testing.T) {
	g := newGame(t)
	murals, notes := register[Mural](g, core.Settings{}), declare[Note](g, node.Reliable)
	ada := g.join("ada", lossy)
	heard := listen[Note](ada) // which requires that the object is there
	ada.Link.Loss = 0.3
	g.ticks(50, func(i int) {
		g.ok(notes.Now().Multicast(murals.spawn(Mural{Pixels: noise(1, i%3*900)}), Note{N: int32(i)}))
	})
	g.until("all arrive", func() bool { return len(heard.got) == 50 })
	require.Equal(t, upTo(50), numbers(heard.got))
}

func TestMessageNeverOvertakesTheSpawnOfItsSubobject(t *testing.T) {
	for _, delivery := range []node.Delivery{node.Reliable, node.Bulk, node.Unreliable} {
		t.Run(delivery.String(), func(t *testing.T) {
			g := newGame(t)
			scores, notes := register[Score](g, core.Settings{}), declare[Note](g, delivery)
			root, ada := scores.spawn(Score{}), g.join("ada", lossy)
			heard := listen[Note](ada)
			ada.sees(root)
			ada.Link.Loss = 0.3
			g.ticks(50, func(i int) { g.ok(notes.Now().Multicast(scores.spawnIn(root, Score{}), Note{N: int32(i)})) })
			g.Run(10 * time.Second)
			if require.NotEmpty(t, heard.got); delivery != node.Unreliable {
				require.Equal(t, upTo(50), numbers(heard.got))
			}
		})
	}
}

func TestUrgentMessageOutlivesTheFlushOfAnObjectThatIsStillOnItsWay(t *testing.T) {
	g := newGame(t)
	scores, notes := register[Score](g, core.Settings{}), declare[Note](g, node.Reliable)
	heard := listen[Note](g.join("ada", lossy))
	var root, part core.Handle
	g.ticks(40, func(i int) {
		if i%2 == 0 {
			root = scores.spawn(Score{})
			part = scores.spawnIn(root, Score{})
			return
		}
		g.ok(notes.Now().Multicast(part, Note{N: int32(i / 2)}), g.world.FlushAndDestroy(root))
	})
	g.Run(10 * time.Second)
	require.Equal(t, upTo(20), numbers(heard.got))
}

func TestLateJoinerResolvesAReferenceThatCameBeforeItsTarget(t *testing.T) {
	g := newGame(t)
	target := register[Mural](g, core.Settings{}).spawn(Mural{7, noise(1, 30_000)})
	holder := register[Marker](g, core.Settings{}).spawn(Marker{target})
	g.settle()

	ada := g.join("ada", perfect) // on which the small object is sure to come first
	murals, notices := mirror[Mural](ada), 0
	mirrorWith(ada, client.Hooks[Marker]{
		Spawn: func(_ schema.Handle, m *Marker) { require.Nil(t, murals.Get(m.Target)) },
		Resolve: func(_ schema.Handle, m *Marker, arrived schema.Handle) {
			notices++
			require.Equal(t, m.Target, arrived)
			require.EqualValues(t, 7, murals.Get(arrived).Version)
		},
	})
	ada.sees(holder, target)
	require.Equal(t, 1, notices)
}

func TestNewOwnerGetsUnchangedOwnerFieldsAndTheOldOneNoMore(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{Dormant: true})
	h := pawns.spawn(Pawn{Ammo: 30})
	gun := pawns.spawnIn(h, Pawn{Ammo: 6})
	ada, bob := g.join("ada", lossy), g.join("bob", lossy)
	adas, bobs := mirror[Pawn](ada), mirror[Pawn](bob)
	g.ok(g.world.SetOwner(h, ada.seat))
	adas.shows(h, Pawn{Ammo: 30})
	bobs.shows(h, Pawn{})

	g.ok(g.world.SetOwner(h, bob.seat))
	bobs.shows(h, Pawn{Ammo: 30})
	adas.shows(h, Pawn{})
	require.Equal(t, []*Pawn{{}, {Ammo: 6}}, []*Pawn{adas.get(gun), bobs.get(gun)})
	require.Zero(t, ada.cost(func() { pawns.Edit(h).Ammo, pawns.Edit(gun).Ammo = 29, 5 }))
	bobs.shows(h, Pawn{Ammo: 29})
}

func TestJoinerDoesNotSeeADestroyedLevelObject(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{})
	endings := map[uint64]func(core.Handle) error{1: g.world.Destroy, 2: g.world.FlushAndDestroy, 3: g.world.TearOff}
	for id := range uint64(len(endings)) {
		h := pawns.spawnStatic(id+1, Pawn{})
		g.settle()
		g.ok(endings[id+1](h))
	}

	ada := g.join("ada", lossy)
	seen := mirror[Pawn](ada)
	g.settle()
	require.Empty(t, seen.spawns)
	for id := range endings {
		found, gone := ada.Static(id)
		require.True(t, found.IsZero() && gone, id)
	}
}

func TestJoinerSeesTheChangeOfAnObjectThatStartedDormant(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{Dormant: true})
	h := pawns.spawnStatic(7, Pawn{Health: 100})
	g.settle()
	pawns.Edit(h).Health = 40
	g.settle()
	mirror[Pawn](g.join("ada", lossy)).shows(h, Pawn{Health: 40})
}

func TestListThatGrowsAsItsObjectSpawnsHasEachElementOnce(t *testing.T) {
	g := newGame(t)
	bags := register[Bag](g, core.Settings{})
	once := func(_ schema.Handle, b *Bag) { require.Equal(t, upTo(len(b.Items)), b.Items) }
	seen := mirrorWith(g.join("ada", lossy), client.Hooks[Bag]{
		Spawn: once, Change: func(h schema.Handle, b, _ *Bag, _ client.Fields) { once(h, b) },
	})
	g.settle()
	h := bags.spawn(Bag{upTo(2)})
	g.ticks(10, func(i int) { bags.Get(h).Items = append(bags.Get(h).Items, int32(2+i)) })
	seen.shows(h, Bag{upTo(12)})
}

func TestKnowingAPlayersNameDoesNotTakeItOver(t *testing.T) {
	keys, strangers := newKeys(t), newKeys(t)
	strangers.NodePublic = keys.NodePublic
	g := newGameWith(t, node.Config{Keys: &keys})
	h := register[Score](g, core.Settings{}).spawn(Score{})
	g.OnRejoin(func(*node.Player) { t.Error("the player was taken over") })
	connect := func(join string) *player {
		c, err := g.ConnectWith(join, lossy)
		g.ok(err)
		return &player{Client: c, g: g}
	}
	hour := time.Now().Add(time.Hour)
	spent := joinString(t, keys, g.Addr(), node.Claims{Player: "ada", Expires: hour})
	ada := connect(spent)
	g.until("ada joins", ada.Joined)

	bobs := joinString(t, keys, g.Addr(), node.Claims{Player: "bob", Expires: hour})
	unused := joinString(t, keys, g.Addr(), node.Claims{Player: "ada", Expires: hour})
	for _, c := range []struct{ join, why string }{
		{spent, "already been used"},
		{joinString(t, keys, g.Addr(), node.Claims{Player: "ada", Expires: time.Now().Add(-time.Hour)}), "expired"},
		{joinString(t, keys, g.Addr(), node.Claims{Player: "ada", Match: "another", Expires: hour}), "match"},
		{joinString(t, strangers, g.Addr(), node.Claims{Player: "ada", Expires: hour}), "does not trust"},
		{unused[:strings.LastIndex(unused, ".")] + bobs[strings.LastIndex(bobs, "."):], "signature"},
	} {
		require.Contains(t, connect(c.join).ends(client.Refused), c.why)
	}
	ada.sees(h)
}

func TestKnowingAPlayersPublicIDsDoesNotResumeIt(t *testing.T) {
	o := newOutage(t, resumable, perfect)
	var connection uint32
	o.ada.SetTap(func(_ time.Duration, id uint32, _ []byte) { connection = id })
	o.settle()
	try := func() {
		for _, id := range []any{"ada", o.ada.seat.ID(), connection, o.hero.ID()} {
			require.Contains(t, o.connectWithToken(fmt.Sprintf("resume.%v.%[1]v", id)).ends(client.Refused), "no player to resume")
		}
	}
	try()
	require.Empty(t, o.log)
	o.drop()
	try()
	o.mend()
	o.seen.shows(o.hero, Pawn{Health: 1, Ammo: 9})
	require.Equal(t, []string{"drop", "rejoin", "resume"}, o.log)
}

func TestMessageAboutTheSizeOfAPacketIsDeliveredOrRefusedAtTheCall(t *testing.T) {
	for _, delivery := range []node.Delivery{node.Reliable, node.Bulk, node.Unreliable} {
		t.Run(delivery.String(), func(t *testing.T) {
			g := newGame(t)
			notes, accepted := declare[Note](g, delivery), accept[Note](g, delivery)
			ada := g.join("ada", perfect)
			heard := listen[Note](ada)
			g.settle()
			var sent []Note
			g.ticks(100, func(i int) {
				note := Note{Data: noise(1, wire.MaxPacket-50+i)}
				down, up := notes.Send(ada.seat, note), send(ada, note)
				if down == nil && up == nil {
					sent = append(sent, note)
					return
				}
				require.Equal(t, node.Unreliable, delivery)
				require.ErrorIs(t, down, core.ErrLimit)
				require.ErrorIs(t, up, client.ErrLimit)
				require.ErrorContains(t, down, "make it reliable")
			})
			g.settle()
			require.NotEmpty(t, sent)
			require.Equal(t, sent, heard.got)
			require.Equal(t, sent, accepted.got)
		})
	}
}

func TestCollectionThatChangesUnseenKeepsMemoryFlat(t *testing.T) {
	type Log struct {
		Recent []int32
		ByName map[string]int32
	}
	g := newGame(t)
	logs := register[Log](g, core.Settings{Route: core.Indirect})
	h := logs.spawn(Log{upTo(20), map[string]int32{}})
	seen := mirror[Log](g.join("ada", perfect))
	value, n := logs.Get(h), int32(0)
	heapAfter := func(ticks int) float64 {
		g.ticks(ticks, func(int) {
			for range 10 {
				n++
				value.Recent, value.ByName[fmt.Sprint(n)] = append(value.Recent[1:], n), n
				delete(value.ByName, fmt.Sprint(n-20))
			}
		})
		return heap()
	}
	warm := heapAfter(1000)
	require.Less(t, heapAfter(3000)-warm, 64e3, "bytes gained over 60,000 changes")

	g.ok(g.world.SetRoute(h, core.Always))
	seen.shows(h, *value)
}

func TestFilterSaysWhoLearnsThatALevelObjectIsGone(t *testing.T) {
	g := newGame(t)
	pawns, scores := register[Pawn](g, core.Settings{}), register[Score](g, core.Settings{})
	const stealthy, plain, unfiltered = 1, 2, 3
	trap := pawns.spawnStatic(stealthy, Pawn{Pos: at(7), Health: 1})
	ada := g.join("ada", lossy)
	g.ok(g.world.SetOwner(trap, ada.seat), g.world.Destroy(trap))
	g.ok(g.world.Destroy(pawns.spawnStatic(plain, Pawn{})), g.world.Destroy(scores.spawnStatic(unfiltered, Score{})))
	g.settle()
	pawns.spawnMany(3, func(int) Pawn { return Pawn{} }) // which must not take the place of what the filter reads
	pawns.SetFilter(filterFunc(func(from core.Onlooker, batch []core.Candidate) {
		for i, c := range batch {
			var p Pawn
			require.True(t, pawns.Peek(from, c.Object, &p))
			require.Equal(t, p.Pos, c.Position)
			require.Equal(t, p.Health == 1, c.Object == trap)
			batch[i].Hidden = p.Health == 1 && c.Owner != from.Player
		}
	}))
	knows := func(p *player) (ids []uint64) {
		g.settle()
		for _, id := range []uint64{stealthy, plain, unfiltered} {
			if _, gone := p.Static(id); gone {
				ids = append(ids, id)
			}
		}
		return ids
	}
	bob := g.join("bob", lossy)
	require.Equal(t, []uint64{plain, unfiltered}, knows(bob))
	require.Equal(t, []uint64{stealthy, plain, unfiltered}, knows(ada))
	pawns.SetFilter(nil)
	require.Equal(t, []uint64{stealthy, plain, unfiltered}, knows(bob))
}

func TestLevelObjectThatIsDestroyedOverAndOverKeepsMemoryFlat(t *testing.T) {
	g := newGame(t)
	murals := register[Mural](g, core.Settings{})
	heapAfter := func(ticks int) float64 {
		g.ticks(ticks, func(int) { g.ok(g.world.Destroy(murals.spawnStatic(7, Mural{Pixels: noise(1, 1000)}))) })
		return heap()
	}
	warm := heapAfter(200)
	require.Less(t, heapAfter(1000)-warm, 64e3)
	runtime.KeepAlive(g)
}

// heap returns the bytes that are in use.
func heap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
