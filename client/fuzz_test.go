package client_test

import (
	"bytes"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/fuzztest"
	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

// What a step of FuzzClient's script has the node do, with data that is its plaintext. The verb's high bits are n.
const (
	sendPacket   = iota
	sendSections // in a packet n ticks after the client's newest
	sendWelcome  // the real one, with edits
	sendControl
	sendMessage
	runFrame // after 2^n × 8 ms

	nodeVerbs
)

// A node cannot hurt a client, whatever it sends.
func FuzzClient(f *testing.F) {
	const maxMemory = 256 << 10
	h := newHostile(f)
	for _, script := range h.seeds(f) {
		f.Add(false, script)
		f.Add(true, script)
	}
	f.Fuzz(func(t *testing.T, foreign bool, script []byte) {
		// A few bytes can ask for all that the client may hold, and then again.
		fuzztest.Bound(t, 1<<20+maxMemory/32*len(script), func() { _, _ = h.play(t, foreign, maxMemory, script) })
	})
}

// noEdits is one byte short of an edit.
var noEdits = []byte{0, 0, 0}

// hostile is a node that says what a script has. Its handshake is done once, since that would take most of each run.
type hostile struct {
	join         string
	client, node secure.Session
	welcome      []byte
	recorded     []byte // a script of a real match
}

func newHostile(t testing.TB) *hostile {
	keys := must(node.GenerateKeys())
	h := &hostile{join: must(node.JoinString(keys, "node:1", node.Claims{Player: "ada", Expires: time.Now().Add(time.Hour)}))}
	gate, shake := must(secure.NewGate(secure.GateConfig{Key: keys.Node, TokenKeys: keys.TokenKeys})), must(secure.NewHandshake(must(secure.ParseJoin(h.join))))
	var session *secure.Session
	for range 2 {
		reply, _, _ := gate.Handle(time.Now(), secure.Datagram{Data: shake.Poll(0)})
		session = must(shake.Receive(reply))
	}
	_, admitted, err := gate.Handle(time.Now(), secure.Datagram{Data: session.Seal(nil, nil)})
	require.NoError(t, err)
	h.client, h.node = *session, *admitted.Session
	h.record(t)
	return h
}

// play returns what reached the game, and why the client closed if it did.
func (h *hostile) play(t testing.TB, foreign bool, maxMemory int, script []byte) (reach, error) {
	c := must(client.NewManual(h.join, func(datagram []byte) { require.True(t, len(datagram) <= secure.MaxDatagram) }))
	c.SetMaxMemory(maxMemory)
	seen, now, session := reach{}, time.Duration(0), h.node
	var frame func()
	if !foreign {
		frame = typedGame(t, c.Client, seen)
	}
	for verb, data := range fuzztest.Steps(script, 400) {
		if c.Connect(h.client) {
			session = h.node
		}
		switch n := verb >> 4; verb & 15 % nodeVerbs {
		case sendSections:
			data = append([]byte{byte(c.Stats().Packets), 0, byte(c.Tick()) + n, byte((c.Tick() + uint64(n)) >> 8)}, data...)
			fallthrough
		case sendPacket:
			c.Deliver(now, session.Seal(nil, data[:min(len(data), secure.MaxPlain)]))
		case sendWelcome:
			c.Hear(true, fuzztest.EditCatalog(h.welcome, data))
		case sendControl:
			c.Hear(true, data)
		case sendMessage:
			c.Hear(false, data)
		case runFrame:
			if now += 8 * time.Millisecond << n; c.Step(now) == nil && frame != nil {
				frame()
			}
		}
		if frame == nil && c.Joined() {
			var end func()
			frame, end = foreignGame(t, c.Client, seen)
			defer end()
		}
	}
	_ = c.Step(now)
	if reason, ok := errors.AsType[*client.Reason](c.Err()); ok {
		require.Equal(t, wire.Printable(reason.Text), reason.Text)
	}
	return seen, c.Err()
}

// record plays a real match, and keeps the welcome apart from the packets that follow it.
func (h *hostile) record(t testing.TB) {
	m := must(nodetest.New(nodetest.Config{Config: node.Config{TickRate: 31, ResumeTime: time.Minute, Logger: slog.New(slog.DiscardHandler)}}))
	hostMatch(t, m)
	c := must(m.Connect("ada", nodetest.Link{}))
	var channels wire.Channels
	var blanks wire.Writer // segments that take the numbers of the welcome's
	var segments uint64
	c.SetTap(func(_ time.Duration, _ uint32, packet []byte) {
		if h.welcome != nil {
			h.recorded = fuzztest.Step(h.recorded, sendPacket, packet)
			return
		}
		d := wire.Decoder{Reader: wire.NewReader(packet[4:])}
		for ; d.Section() == wire.Segment; segments++ {
			channels.ReadSegment(&d)
			blanks.Section(wire.Segment)
			blanks.Bits(uint64(wire.ControlChannel)|segments<<2, 18)
			blanks.Blob(nil)
		}
		if h.welcome = bytes.Clone(must(channels.In[wire.ControlChannel].Peek(wire.MaxUnitSize))); h.welcome != nil {
			h.recorded = fuzztest.Step(fuzztest.Step(nil, sendWelcome, noEdits), sendPacket, append(packet[:4:4], blanks.Bytes()...))
			h.recorded = fuzztest.Step(h.recorded, runFrame|4<<4, nil) // as long as joining took, for the pongs to make sense
		}
	})
	frame := typedGame(t, c.Client, reach{})
	c.OnFrame = func() {
		if h.welcome != nil {
			h.recorded = fuzztest.Step(h.recorded, runFrame|2<<4, nil)
			frame()
		}
	}
	m.Run(time.Second)
	require.NoError(t, c.Err())
}

// hostMatch sets up a game that has the node send every kind of section.
func hostMatch(t testing.TB, m *nodetest.Match) {
	w := m.World()
	units, kits := must(core.Register[Unit](w, core.Settings{Predicted: true})), must(core.Register[Kit](w, core.Settings{}))
	shouts := must(node.Declare[Shout](m.Node, node.Reliable))
	require.NoError(t, errors.Join(
		node.Handle(m.Node, node.Reliable, func(*node.Player, core.Handle, Shout) {}), node.HandleInput(m.Node, func(*node.Player, node.Input[Push]) {})))
	hero, wolf, door := must(units.Spawn(&Unit{Health: 9})), must(units.Spawn(&Unit{})), must(units.SpawnStatic(7, &Unit{}))
	kit := &Kit{schema.Quat{W: 1}, 0.5, true, -7, 1 << 39, wolf, "sword", []byte{1}, [][]int16{{1, -2}, nil}, map[string]Item{"a": {1, hero}, "b": {}}}
	held, late := must(kits.SpawnIn(hero, kit)), must(units.Spawn(&Unit{}))
	require.NoError(t, w.SetRoute(late, core.Never))
	must(kits.Spawn(&Kit{Word: "sword", Friend: late}))
	loose := must(kits.Spawn(&Kit{Friend: late}))
	m.OnJoin(func(p *node.Player) { require.NoError(t, errors.Join(p.Control(hero), m.SetChecksums(p, true))) })
	m.OnTick(func(time.Duration) {
		tick := w.Tick()
		*units.Get(wolf) = Unit{schema.Vec3{X: float32(tick*tick) / 50, Y: float32(tick / 25 * 100)}, float32(tick), uint8(tick / 9)}
		var err error
		switch tick {
		case 10:
			kit.Grid, kit.Turn, kit.Word = [][]int16{{1, 5, 6}}, schema.Quat{X: 1}, "sword"
			delete(kit.Stock, "a")
			err = errors.Join(w.SetRoute(late, core.Near), shouts.Multicast(late, Shout{"here", []schema.Handle{door}}))
		case 14:
			kits.Get(loose).Grid = [][]int16{slices.Repeat([]int16{1}, 500)}
			err = errors.Join(w.Destroy(door), m.SetTickRate(31))
		case 20:
			err = errors.Join(w.Destroy(held), w.TearOff(loose), shouts.Broadcast(Shout{Text: "all"}))
		}
		require.NoError(t, err)
	})
}

// seeds returns the real match and some turns on it, and checks that it gets to all that a game can be told.
func (h *hostile) seeds(t testing.TB) [][]byte {
	for foreign, want := range map[bool][]string{
		false: {"spawn", "change", "despawn", "resolve", "message", "gone", "prediction", "interpolation"},
		true:  {"event 1", "event 2", "event 3", "event 4", "event 5", "event 7", "prediction"},
	} {
		seen, err := h.play(t, foreign, client.DefaultMaxMemory, h.recorded)
		require.NoError(t, err)
		require.Subset(t, slices.Collect(maps.Keys(seen)), want)
	}
	var start []byte
	for verb, data := range fuzztest.Steps(h.recorded, 8) {
		start = fuzztest.Step(start, verb, data)
	}
	var shout wire.Writer
	shout.Section(wire.Unreliable)
	shout.Blob([]byte{0x71})
	return [][]byte{
		h.recorded, start,
		slices.Concat(fuzztest.Step(start, runFrame|11<<4, nil), start),
		fuzztest.Step(fuzztest.Step(slices.Clone(start), sendSections|1<<4, shout.Bytes()), sendMessage, []byte{0x71}),
		fuzztest.Step(nil, sendControl, h.welcome),
		bytes.Replace(start, noEdits, []byte{3, 1, 0, 1, 9, 8, 0, 4}, 1),
	}
}

// must is for calls that only a mistake in the test can make fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
