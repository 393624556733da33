package sim

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/schema"
)

const (
	frameMicros = 21_000
	// mirrorEvery is how many frames lie between two whole mirrors.
	mirrorEvery = 250
)

// playback plays captured packets to a new Go client, in place of the node, and notes all that it does.
type playback struct {
	*client.Manual
	t       *testing.T
	gate    *secure.Gate
	session *secure.Session
	outbox  [][]byte
	hello   []byte // the last that went unanswered

	lines   []line
	line    line // the one in hand
	frames  int
	objects map[uint64]watched
	// A scene may set these. Calls are made after the last packet, so that the node need not answer them.
	joined, afterFrame func()
	calls              []func() []any
}

type watched struct {
	handle       schema.Handle
	state, drawn func() any
}

var somewhere = secure.Path{Remote: netip.MustParseAddrPort("127.0.0.1:1")}

// newGate returns a gate that lets anyone resume, and a join string for it.
func newGate(t *testing.T) (*secure.Gate, secure.Join) {
	keys, err := secure.GenerateKeys()
	require.NoError(t, err)
	claims := secure.Claims{Player: "ada", Expires: time.Now().Add(time.Hour)}
	token, err := secure.Sign(keys.Signer, claims)
	require.NoError(t, err)
	signer := keys.Signer.Public().(ed25519.PublicKey)
	gate, err := secure.NewGate(secure.GateConfig{
		Key: keys.Node, TokenKeys: map[string]ed25519.PublicKey{secure.KeyID(signer): signer},
		Resume: func(token string) (secure.Claims, bool) {
			claims.ID = token
			return claims, true
		},
	})
	require.NoError(t, err)
	return gate, secure.Join{Addr: "127.0.0.1:7777", NodeKey: keys.Node.PublicKey(), Token: token}
}

func play(t *testing.T, h header, captured []line) []line {
	gate, join := newGate(t)
	p := &playback{t: t, gate: gate, objects: map[uint64]watched{}}
	var err error
	p.Manual, err = client.NewManual(join.String(), func(datagram []byte) { p.outbox = append(p.outbox, slices.Clone(datagram)) })
	require.NoError(t, err)
	p.OnGone(func(id uint64) { p.notice("gone", strconv.FormatUint(id, 10)) })
	p.OnResume(func() { p.notice("resume") })
	scenes[h.Scene].bind(p, h.Seed)

	next := captured[0].At
	for _, l := range captured {
		for ; next < l.At && p.Err() == nil; next += frameMicros {
			p.frame(next)
		}
		if p.Err() != nil {
			break
		}
		if p.line = (line{At: l.At, Connect: l.Connect, Packet: l.Packet}); l.Connect {
			p.connect()
		} else {
			was := p.Resuming()
			p.Deliver(p.now(), p.session.Seal(nil, l.Packet))
			if p.Resuming() && !was {
				p.notice("close", int(client.TimedOut))
			}
		}
		if reason, ended := errors.AsType[*client.Reason](p.Err()); ended {
			p.notice("close", int(reason.Cause))
		}
		if p.joined != nil && p.Joined() {
			p.joined()
			p.joined = nil
		}
		p.finish()
	}
	for _, call := range p.calls {
		p.line = line{At: next}
		p.line.Call = call()
		p.finish()
		p.frame(next)
		next += frameMicros
	}
	p.mirror(next)
	return p.lines
}

func (p *playback) now() time.Duration { return time.Duration(p.line.At) * time.Microsecond }

func (p *playback) notice(parts ...any) { p.line.Notices = append(p.line.Notices, parts) }

// finish ends the line in hand. Until the client is let in again, its hellos go unanswered.
func (p *playback) finish() {
	for _, datagram := range p.outbox {
		if _, inSession := secure.ConnID(datagram); !inSession {
			p.hello = datagram
		} else if packet, _, _ := p.session.Open(p.now(), secure.Datagram{Path: somewhere, Data: datagram}); len(packet) > 0 {
			p.line.Sent = append(p.line.Sent, packet)
		}
	}
	p.outbox, p.lines = nil, append(p.lines, p.line)
}

// connect takes the client through a handshake in no time.
func (p *playback) connect() {
	if p.session != nil {
		require.True(p.t, p.Resuming(), "the client has not timed out where the captured one did")
	}
	if p.hello != nil {
		p.outbox = [][]byte{p.hello}
	}
	for p.session = nil; p.session == nil; {
		require.NoError(p.t, p.Step(p.now()))
		datagrams := p.outbox
		require.NotEmpty(p.t, datagrams, "the handshake is stuck")
		p.outbox = nil
		for _, datagram := range datagrams {
			reply, admitted, _ := p.gate.Handle(time.Now(), secure.Datagram{Path: somewhere, Data: datagram})
			if admitted != nil {
				p.session = admitted.Session
			} else if len(reply) > 0 {
				p.Deliver(p.now(), slices.Clone(reply))
			}
		}
	}
}

func (p *playback) frame(at int64) {
	p.line = line{At: at, Frame: &frame{}}
	was := p.Resuming()
	if err := p.Step(p.now()); err != nil {
		return
	}
	p.line.TimeOut = p.Resuming() && !was
	if c := p.Clock(); c.Synced && !p.Resuming() {
		p.line.Frame.Clock = []float64{c.Tick, c.Render, 1000 * c.RoundTrip.Seconds(), 1000 * c.Jitter.Seconds(), c.Loss}
		if ids := slices.Sorted(maps.Keys(p.objects)); len(ids) > 0 && p.frames%2 == 0 {
			id := ids[p.frames/16%len(ids)]
			p.line.Frame.Drawn = []any{id, p.objects[id].drawn()}
		}
	}
	if p.afterFrame != nil {
		p.afterFrame()
	}
	p.finish()
	if p.frames++; p.frames%mirrorEvery == 0 {
		p.mirror(at)
	}
}

func (p *playback) mirror(at int64) {
	objects := []any{}
	for _, id := range slices.Sorted(maps.Keys(p.objects)) {
		objects = append(objects, []any{id, p.info(p.objects[id].handle), p.objects[id].state()})
	}
	p.lines = append(p.lines, line{At: at, Mirror: objects})
}

func (p *playback) info(h schema.Handle) map[string]any {
	info, _ := p.Info(h)
	return map[string]any{
		"class": info.Class, "static": strconv.FormatUint(info.Static, 10), "owned": info.Owned, "tick": info.Tick,
		"root": info.Root.ID(), "children": dump(info.Children),
	}
}

func watch[T any](p *playback, name string) *client.Class[T] {
	var class *client.Class[T]
	class, err := client.Mirror(p.Client, client.Hooks[T]{
		Name: name, Interpolate: true,
		Spawn: func(h schema.Handle, v *T) {
			p.objects[h.ID()] = watched{h, func() any { return dump(*v) }, func() any {
				drawn, _ := class.At(h)
				return differences(dump(*v), dump(drawn))
			}}
			p.notice("spawn", h.ID(), p.info(h), dump(*v))
		},
		Change: func(h schema.Handle, v, old *T, fields client.Fields) {
			p.notice("change", h.ID(), strings.Join(fields.Names(), " "), differences(dump(*old), dump(*v)))
		},
		Despawn: func(h schema.Handle, _ *T, why client.Departure) {
			delete(p.objects, h.ID())
			p.notice("despawn", h.ID(), why.String())
		},
		Resolve: func(h schema.Handle, _ *T, target schema.Handle) { p.notice("resolve", h.ID(), target.ID()) },
	})
	require.NoError(p.t, err)
	return class
}

func listen[T any](p *playback) {
	require.NoError(p.t, client.Handle(p.Client, func(on schema.Handle, m T) {
		p.notice("message", reflect.TypeFor[T]().Name(), on.ID(), dump(m))
	}))
}

// differences returns the members of one dumped struct that are not as in another.
func differences(from, to any) any {
	members := to.(map[string]any)
	maps.DeleteFunc(members, func(name string, v any) bool { return reflect.DeepEqual(v, from.(map[string]any)[name]) })
	return members
}

// dump returns a value in the vectors' JSON.
func dump(value any) any {
	v := reflect.ValueOf(value)
	own := reflect.New(v.Type())
	own.Elem().Set(v)
	switch value := own.Interface().(type) {
	case *schema.Handle:
		return value.ID()
	case *broad:
		return map[string]any{"$int": fmt.Sprint(value.Quantise())}
	case schema.Quantiser:
		return value.Quantise()
	case *int64, *uint64:
		return map[string]any{"$int": fmt.Sprint(v)}
	case *[]byte:
		return map[string]any{"$bytes": append([]byte{}, *value...)}
	}
	switch v.Kind() {
	case reflect.Struct:
		members := map[string]any{}
		for field, member := range v.Fields() {
			name := field.Name
			if v.Type().PkgPath() == reflect.TypeFor[schema.Vec3]().PkgPath() {
				name = strings.ToLower(name)
			}
			if _, given, ok := strings.Cut(field.Tag.Get("rep"), "name="); ok {
				name = given
			}
			if field.Anonymous {
				maps.Copy(members, dump(member.Interface()).(map[string]any))
			} else {
				members[name] = dump(member.Interface())
			}
		}
		return members
	case reflect.Slice, reflect.Array:
		elements := []any{}
		for _, element := range v.Seq2() {
			elements = append(elements, dump(element.Interface()))
		}
		return elements
	case reflect.Map:
		entries := [][2]any{}
		for key, element := range v.Seq2() {
			entries = append(entries, [2]any{dump(key.Interface()), dump(element.Interface())})
		}
		slices.SortFunc(entries, func(a, b [2]any) int { return cmp.Compare(fmt.Sprint(a[0]), fmt.Sprint(b[0])) })
		return map[string]any{"$map": entries}
	default:
		return value
	}
}
