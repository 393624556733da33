package bridge

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/repnode/repnode/node"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed of the property tests")
	seeds     = flag.Uint64("seeds", 8, "how many they run")
)

func forSeeds(t *testing.T, test func(*testing.T, *rand.Rand)) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

// author writes changes at random. It knows no rule: with few ids and low limits, it breaks them all by chance.
type author struct {
	*rand.Rand
	live []uint32
}

func oneOf[T any](a *author, choices ...T) T { return choices[a.IntN(len(choices))] }

// mostly returns a usual value, and now and then an odd one.
func mostly[T any](a *author, usual T, odd ...T) T {
	if a.IntN(12) > 0 {
		return usual
	}
	return oneOf(a, odd...)
}

func (a *author) object() uint32 {
	if len(a.live) == 0 {
		return 1
	}
	return mostly(a, oneOf(a, a.live...), a.Uint32N(30))
}

func (a *author) player() int { return mostly(a, 1+a.IntN(3), 0, 4) }

func (a *author) group() string { return oneOf(a, "red", "blue") }

func (a *author) columns() (text string) {
	for _, column := range []string{
		fmt.Sprintf(`"Pos" floats: [%d, 0%s]`, a.IntN(150), mostly(a, ", 0", "")),
		fmt.Sprintf(`"Health" uints: %d`, mostly(a, a.IntN(100), 200, 300)),
		fmt.Sprintf(`"Name" strings: %q`, strings.Repeat("n", a.IntN(50))),
		fmt.Sprintf(`"Target" uints: %d`, a.object()),
		fmt.Sprintf(`"Items" lengths: 2 elements { uints: [1, %d] }`, mostly(a, a.IntN(9), 1<<16)),
		fmt.Sprintf(`"Ammo" %s: %d`, mostly(a, "ints", "uints"), a.IntN(9)),
		`"Mark" bools: true`,
	} {
		if a.IntN(3) == 0 {
			text += " columns { field: " + column + " }"
		}
	}
	return text
}

func (a *author) change() string {
	f := fmt.Sprintf
	switch a.IntN(22) {
	case 0, 1, 2, 3:
		id := a.Uint32N(30)
		text := f(`spawn { class_name: "Unit" objects: %d %s %s }`, id, a.columns(), oneOf(a, "", "", f("roots: %d", a.object()), f("static_ids: %d", a.IntN(5))))
		a.live = append(a.live, id)
		return text
	case 4:
		return f(`spawn { class_name: "Note" objects: [%d, %d] }`, a.Uint32N(30), a.Uint32N(30))
	case 5, 6, 7, 8:
		return f(`update { objects: %d %s }`, a.object(), a.columns())
	case 9, 10:
		return f(`end { objects: %d how: %d }`, a.object(), mostly(a, a.IntN(4), 4))
	case 11:
		return oneOf(a, f(`detach: %d`, a.object()), f(`attach { object: %d %s }`, a.object(), a.columns()))
	case 12, 13:
		return f(`set_object { objects: %d %s }`, a.object(), oneOf(a, f("owner: %d", a.player()), f("route: %d", a.IntN(5)), f("cull: %d", 40*a.IntN(5)),
			"owner_only: true", "owner_only: false", f("restrict_to { players: %d }", a.player()), "unrestrict: true", "poll_rate: 5", "dormant: true force: true"))
	case 14:
		return f(`set_condition { object: %d field: %q condition: %d }`, a.object(), mostly(a, "Mark", "Pos"), a.IntN(7))
	case 15, 16:
		return f(`set_dependent { parent: %d dependent: %d order: %d remove: %t }`, a.object(), a.object(), a.IntN(4), mostly(a, false, true))
	case 17:
		return mostly(a, f(`new_group { name: %q kind: %d }`, a.group(), a.IntN(4)), f(`delete_group: %q`, a.group()))
	case 18:
		return f(`set_group { name: %q %s: %d %s: %d }`, a.group(), oneOf(a, "add", "remove"), a.object(), oneOf(a, "open", "close"), a.player())
	case 19:
		return f(`set_player { player: %d %s }`, a.player(), oneOf(a, f("control: %d", a.object()), f("views { views { follow: %d range: 2 } }", a.object()), "byte_rate: 1"))
	case 20:
		return f(`send { type: "Say" object: %d columns { field: "About" uints: %d } %s }`, oneOf(a, 0, a.object()), a.object(), oneOf(a, "", f("player: %d", a.player())))
	default:
		return oneOf(a, f("tick_rate: %d", oneOf(a, 30, 40, 999)), `kick { player: 3 }`, f(`send { type: "Ping" columns { field: "Power" floats: %d } }`, a.IntN(12)))
	}
}

// commit returns a message's bytes, which now and then are damaged.
func (a *author) commit(r *rig) []byte {
	a.live = slices.Sorted(maps.Values(r.bridge.objects.byHandle))
	c := &pb.Commit{Tick: mostly(a, r.last.Tick, r.last.Tick-1, r.last.Tick+1)}
	for range 1 + a.IntN(5) {
		c.Changes = append(c.Changes, r.changes(a.change())...)
	}
	data, err := proto.Marshal(&pb.FromGame{Id: 1, Body: &pb.FromGame_Commit{Commit: c}})
	require.NoError(r.t, err)
	const head = 4 // the id, and that it is a commit
	if a.IntN(8) == 0 {
		data[head+a.IntN(len(data)-head)] ^= 1 << a.IntN(8)
	}
	return data
}

// witnessed is a match with players, of whom the third may be kicked.
type witnessed struct {
	*rig
	players []*player
}

func newWitnessed(t *testing.T) witnessed {
	// With CheckWrites, a write that a refusal left in a dormant object would be found and sent.
	r := newRig(t, Config{Node: node.Config{MaxObjects: 14, MaxObjectBytes: 80, CheckWrites: true}}, helloText)
	w := witnessed{r, []*player{r.join("ada"), r.join("bob"), r.join("cy")}}
	r.settle(`set_player { player: 1 views { views {} } }`, `set_player { player: 2 views { views { range: 100 } } }`)
	return w
}

func (w witnessed) try(data []byte) *pb.Refusal {
	w.writeBytes(data)
	return w.answer().GetRefusal()
}

// evidence is all that the game and the players can tell of the world.
func (w witnessed) evidence() []string {
	lines := []string{fmt.Sprint(w.World().Tick(), w.World().Len(), w.TickRate(), w.events)}
	for i, p := range w.players {
		lines = append(lines, fmt.Sprint(i, p.Err(), p.Offered, p.Stats(), p.heard, fmt.Sprintf("%d", p.gone), p.notes.Len()))
		for h, u := range p.units.All() {
			info, _ := p.Info(h)
			lines = append(lines, fmt.Sprint(i, h, *u, info))
		}
	}
	return lines
}

// Two matches get the same commits, but only one is also sent those that are refused. Nobody can tell them apart.
func TestARefusedCommitLeavesNoTrace(t *testing.T) {
	var taken, refused, midway int
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		tried, spared, a := newWitnessed(t), newWitnessed(t), &author{Rand: random}
		const ticks = 150
		for tick := range ticks {
			tried.begin()
			spared.begin()
			for {
				data := a.commit(tried.rig)
				refusal := tried.try(data)
				if refusal == nil {
					require.Nil(t, spared.try(data))
					break
				}
				if refused++; refusal.GetChange() > 0 {
					midway++
				}
				if tick == ticks-1 { // and what it refuses, it would have without a past of refusals
					require.Equal(t, refusal.Text, spared.try(data).GetText())
				}
			}
			taken++
			tried.Stall()
			spared.Stall()
			require.Equal(t, spared.evidence(), tried.evidence())
		}
	})
	t.Logf("%d commits were taken and %d refused, %d of them after a change had passed", taken, refused, midway)
	assert.Greater(t, midway, taken/2)
}

// The decoder takes just what the library takes with no field unknown, and makes the same of it.
func TestTheDecoderAgreesWithTheLibrary(t *testing.T) {
	r := newRig(t, Config{}, helloText)
	r.tick()
	everything, err := proto.Marshal(parsed[pb.FromGame](t, `id: 300 commit { tick: 9 changes { update { objects: [1, 200, 70000] `+everythingColumns+`} } }`))
	require.NoError(t, err)
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		a, d := &author{Rand: random}, new(decoder)
		for range 500 {
			data := slices.Clone(oneOf(a, everything, everything, a.commit(r), []byte{3<<3 | 2, 0}))
			for range a.IntN(3) {
				data[a.IntN(len(data))] = byte(oneOf(a, a.IntN(256), a.IntN(12)<<3|2, a.IntN(9)))
			}
			data = mostly(a, data, data[:a.IntN(len(data))], slices.Concat(data, data))
			want := new(pb.FromGame)
			wantErr := (&strict{room: maxParts}).unmarshal(data, want)
			got, err := d.decode(data)
			require.Equal(t, wantErr == nil, err == nil, "%x: %v, and the library: %v", data, err, wantErr)
			require.True(t, err != nil || proto.Equal(want, got), "%x", data)
		}
	})
}
