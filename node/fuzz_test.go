package node_test

import (
	"bytes"
	"cmp"
	"log/slog"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/internal/fuzztest"
	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/schema"
)

// What a step of FuzzNode's script has a client do, with data that is its plaintext. The verb's high bits are n.
const (
	sendPacket    = iota // from a new address if n is 15
	sendSections         // after an ack of all that it got
	sendMessage          // whole, on channel n
	sendExtension        // of number n
	letTick              // n+1 times, in silence, and with a stalled shard if there is data
	playOn               // acknowledge n+1 ticks
	fallSilent           // for a time-out
	comeBack             // by resuming, with a new token, or as a spectator, by n

	clientVerbs
)

// A player who holds the keys cannot hurt the node or another player, whatever it sends.
func FuzzNode(f *testing.F) {
	d := newDoor(f)
	for _, seed := range append(d.recordClients(f), builtSeeds()...) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		fuzztest.Bound(t, 24<<20+1024*len(script), func() { d.play(t, script) })
	})
}

// door has sessions whose handshakes are done, since those would take most of each run.
type door struct {
	keys     node.Keys
	gate     *secure.Gate
	sessions [5]struct{ client, node secure.Session }
}

var fromHome = node.Path{Remote: netip.MustParseAddrPort("127.0.0.1:1")}

func newDoor(t testing.TB) *door {
	d := &door{keys: must(node.GenerateKeys())}
	d.gate = must(secure.NewGate(secure.GateConfig{Key: d.keys.Node, TokenKeys: d.keys.TokenKeys}))
	for i := range d.sessions {
		h := must(secure.NewHandshake(must(secure.ParseJoin(d.invite()))))
		var session *secure.Session
		for range 2 {
			reply, _ := d.knock(h.Poll(0))
			session = must(h.Receive(reply))
		}
		_, admitted := d.knock(session.Seal(nil, nil))
		require.NotNil(t, admitted)
		d.sessions[i].client, d.sessions[i].node = *session, *admitted.Session
	}
	return d
}

func (d *door) invite() string {
	return must(node.JoinString(d.keys, "node:1", node.Claims{Player: "eve", Expires: time.Now().Add(time.Hour)}))
}

func (d *door) knock(datagram []byte) ([]byte, *secure.Admission) {
	reply, admitted, _ := d.gate.Handle(time.Now(), node.Datagram{Path: fromHome, Data: bytes.Clone(datagram)})
	return bytes.Clone(reply), admitted
}

// rawClient reads no more of the node's packets than it needs to acknowledge them.
type rawClient struct {
	session  secure.Session
	ack      wire.Ack
	channels wire.Channels
	packer   wire.Packer
	decoder  wire.Decoder
	packets  int
}

func (c *rawClient) OpenPacket(w *wire.Writer) { c.ack.Write(w) }

func (c *rawClient) hear(datagram []byte) {
	plain, _, _ := c.session.Open(0, node.Datagram{Data: datagram})
	if plain == nil {
		return
	}
	d := &c.decoder
	d.Reader = wire.NewReader(plain)
	c.ack.Add(wire.ReadNodeHeader(&d.Reader).Seq)
	for c.packets++; d.Section() == wire.Segment; { // enough for the welcome, which comes before any record
		c.channels.ReadSegment(d)
	}
	for i := range c.channels.In {
		for in := &c.channels.In[i]; must(in.Peek(wire.MaxUnitSize)) != nil; {
			in.Take()
		}
	}
}

// say sends an ack of all that was heard, and the sections that write adds.
func (c *rawClient) say(a *arena, write func(*wire.Packer)) {
	c.packer.Reset()
	c.packer.Begin(c)
	if write(&c.packer); c.packer.Room() >= 0 {
		c.channels.WriteAcks(&c.packer)
	}
	c.packer.Finish()
	for i := range c.packer.Count() {
		c.send(a, fromHome, c.packer.Packet(i))
	}
}

func (c *rawClient) send(a *arena, from node.Path, plain []byte) {
	a.Deliver(a.now, node.Datagram{Path: from, Data: c.session.Seal(nil, plain[:min(len(plain), secure.MaxPlain)])})
}

func nothing(*wire.Packer) {}

// open starts a match with an honest player in it, who comes first in clients.
func (d *door) open(t testing.TB) *arena {
	a := newArena(t, node.Config{
		Keys: &d.keys, Shards: 1, MaxConnections: 4, MaxMessageBytes: 4096, MaxBacklog: 32 << 10, Timeout: time.Second,
		ResumeTime: time.Second, Logger: slog.New(slog.DiscardHandler),
	})
	d.connect(a, node.Claims{Player: "ada"})
	return a
}

func (d *door) connect(a *arena, claims node.Claims) *rawClient {
	if n := len(a.clients); n < len(d.sessions) {
		a.clients = append(a.clients, &rawClient{session: d.sessions[n].client})
		a.Admit(d.sessions[n].node, claims)
	}
	return a.clients[len(a.clients)-1]
}

func (d *door) play(t testing.TB, script []byte) *arena {
	const mostTicks = 100
	a := d.open(t)
	eve := d.connect(a, node.Claims{Player: "eve"})
	for verb, data := range fuzztest.Steps(script, 300) {
		n, short := int(verb>>4), data[:min(len(data), wire.MaxPayload)]
		switch ticks := min(n+1, mostTicks-a.ticks); verb & 15 % clientVerbs {
		case sendPacket:
			eve.send(a, node.Path{Remote: netip.AddrPortFrom(fromHome.Remote.Addr(), uint16(1+n/15))}, data)
		case sendSections:
			eve.say(a, func(p *wire.Packer) { p.Append(data, 8*len(data)) })
		case sendMessage:
			eve.channels.Out[n%3].Queue(data)
			eve.say(a, func(p *wire.Packer) { eve.channels.WriteSegments(p, n%3, 0, 1<<20) })
		case sendExtension:
			var body wire.Writer
			body.Append(short, 8*len(short))
			eve.say(a, func(p *wire.Packer) { p.Extension(uint64(n), &body) })
		case letTick:
			for range ticks {
				a.tick(len(data) > 0)
			}
		case playOn:
			for range ticks {
				eve.say(a, nothing)
				a.tick(false)
			}
		case fallSilent:
			if ticks > 0 {
				a.now += time.Second
				a.tick(false)
			}
		case comeBack:
			claims, resumes := a.ResumeClaims("eve")
			if !resumes || n%3 != 0 {
				claims = node.Claims{Player: "eve", Game: map[string]any{"spectator": n%3 == 2}}
			}
			eve = d.connect(a, claims)
		}
	}
	a.tick(false)
	heard := a.clients[0].packets
	// The script's stalls and leaps of time look like congestion to the honest player too, so a tick may be left out.
	for i := 0; i < node.DefaultTickRate && a.clients[0].packets == heard; i++ {
		a.tick(false)
	}
	require.Greater(t, a.clients[0].packets, heard, "the honest player is sent nothing")
	return a
}

// recordClients returns scripts of what a real client sends, and checks that they get as far when they are played.
func (d *door) recordClients(t testing.TB) (scripts [][]byte) {
	for _, size := range []int{1, 1500} {
		a := d.open(t)
		var script []byte
		var tap *secure.Session
		var replies [][]byte
		c := must(client.NewManual(d.invite(), func(datagram []byte) {
			if tap != nil {
				plain, _, _ := tap.Open(0, node.Datagram{Path: fromHome, Data: bytes.Clone(datagram)})
				script = fuzztest.Step(script, sendPacket, plain)
				a.Deliver(a.now, node.Datagram{Path: fromHome, Data: datagram})
			} else if reply, admitted := d.knock(datagram); admitted != nil {
				tap = new(*admitted.Session)
				a.Admit(*admitted.Session, admitted.Claims)
			} else {
				replies = append(replies, reply)
			}
		}))
		a.overhear = func(datagram []byte) { replies = append(replies, bytes.Clone(datagram)) }
		update := func() {
			for _, reply := range replies {
				c.Deliver(a.now, reply)
			}
			replies = nil
			require.NoError(t, c.Step(a.now))
		}
		for tap == nil {
			update()
		}
		for tick := range 16 {
			a.tick(false)
			script = fuzztest.Step(script, letTick, nil)
			update()
			act(t, c.Client, tick, size)
		}
		require.Len(t, a.heard, 5)
		require.Subset(t, d.play(t, script).heard, a.heard)
		scripts = append(scripts, script)
	}
	return scripts
}

func act(t testing.TB, c *client.Client, tick, size int) {
	var err error
	switch pawn := c.Resolve(evesPawn); tick {
	case 2:
		_, err = client.SendInputs(c, func() arenaStick { return arenaStick{X: 0.5, Fire: c.Tick()%2 == 0} })
	case 4:
		err = cmp.Or(client.SendOn(c, pawn, arenaOrder{Text: "go", At: pawn, Path: make([]schema.Vec2, 3), Stock: map[string][]int16{"a": {1}}}),
			client.Send(c, arenaUpload{bytes.Repeat([]byte{1}, size)}), client.Send(c, arenaWave{Turn: schema.Quat{W: 1}}))
	case 6:
		err = c.SetLevelLoaded("cave", true)
	}
	require.NoError(t, err)
}

// builtSeeds are what takes a real client long, or what it never does.
func builtSeeds() (scripts [][]byte) {
	step := func(verb, n byte, data ...byte) []byte { return fuzztest.Step(nil, verb|n<<4, data) }
	note := func(kind wire.Control, number uint64, text string) []byte {
		var w wire.Writer
		w.Note(kind, wire.Note{Number: number, Text: text})
		return step(sendMessage, byte(wire.ControlChannel), w.Bytes()...)
	}
	var goodbye wire.Writer
	goodbye.Section(wire.Close)
	goodbye.Bits(uint64(wire.TimedOut), 3)
	goodbye.Blob([]byte("bye"))
	settle := step(playOn, 3)
	return [][]byte{
		slices.Concat(settle, step(fallSilent, 0), step(letTick, 1), step(comeBack, 0), settle, step(comeBack, 1), settle),
		slices.Concat(settle, step(sendSections, 0, goodbye.Bytes()...), step(letTick, 1, 1), step(comeBack, 0), settle),
		slices.Concat(step(comeBack, 2), settle, note(wire.ViewControl, 0, "1 2 3 0.5"), settle),
		slices.Concat(settle, note(wire.SpawnFailedControl, 2, "no"), note(wire.LevelLoadedControl, 0, "cave"), settle, note(wire.LevelUnloadedControl, 0, "cave")),
		slices.Concat(settle, step(sendExtension, wire.ChecksumsExtension, append([]byte{4, 0, 1}, make([]byte, 11)...)...), step(sendPacket, 15)),
	}
}
