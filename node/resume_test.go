package node_test

import (
	"context"
	"net"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
)

// outage is a match with one player, who has a pawn, and a log of the callbacks at both ends.
type outage struct {
	*game
	ada   *player
	pawns class[Pawn]
	seen  *replica[Pawn]
	hero  core.Handle
	notes node.Message[Note]
	taken *inbox[Note]
	log   []string
}

var resumable = node.Config{ResumeTime: 30 * time.Second}

func newOutage(t *testing.T, config node.Config, link nodetest.Link) *outage {
	o := &outage{game: newGameWith(t, config)}
	o.pawns, o.notes, o.taken = register[Pawn](o.game, core.Settings{}), declare[Note](o.game, node.Reliable), accept[Note](o.game, node.Reliable)
	o.hero, o.ada = o.pawns.spawn(Pawn{Health: 1, Ammo: 9}), o.join("ada", link)
	o.seen = mirror[Pawn](o.ada)
	o.ok(o.ada.seat.Control(o.hero))
	o.seen.shows(o.hero, Pawn{Health: 1, Ammo: 9})
	note := func(what string) func(*node.Player) {
		return func(p *node.Player) {
			if p != o.ada.seat {
				what = "another's " + what
			}
			o.log = append(o.log, what)
		}
	}
	o.OnJoin(note("join"))
	o.OnDrop(note("drop"))
	o.OnRejoin(note("rejoin"))
	o.OnLeave(func(p *node.Player, why *node.Reason) { o.left[p.Name] = why; note("leave")(p) })
	o.ada.OnResume(func() {
		require.Zero(t, o.ada.Len())
		o.log = append(o.log, "resume")
	})
	return o
}

func (o *outage) cut(down bool) { o.ada.Deaf, o.ada.Mute = down, down }

// drop cuts the link until both ends have timed out.
func (o *outage) drop() {
	o.cut(true)
	o.Run(client.Timeout + time.Second)
}

func (o *outage) mend() {
	o.t.Helper()
	o.cut(false)
	o.until("the client is back", func() bool { return !o.ada.Resuming() || o.ada.Err() != nil })
	o.ok(o.ada.Err())
}

// secret reads what a client keeps to itself, as a thief would have to.
func (o *outage) secret() string {
	return reflect.ValueOf(o.ada.Client.Client).Elem().FieldByName("welcome").FieldByName("Resume").String()
}

func (o *outage) connectWithToken(token string) *player {
	text, err := o.Invite("anyone", nil)
	o.ok(err)
	join, err := secure.ParseJoin(text)
	o.ok(err)
	join.Token = token
	c, err := o.ConnectWith(join.String(), perfect)
	o.ok(err)
	return &player{Client: c, g: o.game}
}

func TestResumeReturnsTheSamePlayerWithARightMirror(t *testing.T) {
	for name, link := range map[string]nodetest.Link{"perfect": perfect, "lossy": lossy} {
		t.Run(name, func(t *testing.T) {
			o := newOutage(t, resumable, link)
			w, ada, heard := o.world, o.ada, listen[Note](o.ada)
			member := func(g *core.Group, err error) core.Handle {
				h := o.pawns.spawn(Pawn{})
				o.ok(err, g.Add(h))
				return h
			}
			secret, kept := member(w.NewExclusionGroup("team")), member(w.NewLevel("kept", nil))
			unloaded, loaded := member(w.NewLevel("unloaded", nil)), member(w.NewLevel("loaded", nil))
			doomed := o.pawns.spawn(Pawn{})
			o.ok(w.Group("team").Open(ada.seat), ada.SetLevelLoaded("kept", true), ada.SetLevelLoaded("unloaded", true))
			ada.sees(o.hero, secret, kept, unloaded, doomed)

			for round := range uint8(2) {
				o.log = nil
				o.drop()
				require.True(t, ada.Resuming())
				require.Equal(t, []string{"drop"}, o.log)
				require.Equal(t, ada.seat, w.Owner(o.hero))
				o.ok(o.notes.Send(ada.seat, Note{N: -1}), send(ada, Note{N: -1}), w.Destroy(doomed))
				o.ok(ada.SetLevelLoaded("unloaded", false), ada.SetLevelLoaded("loaded", true))
				*o.pawns.Get(o.hero), doomed = Pawn{at(5), 2 + round, 8}, o.pawns.spawn(Pawn{Health: 7})
				o.Run(15 * time.Second)
				o.Move(ada.Client)
				o.mend()

				ada.sees(o.hero, secret, kept, loaded, doomed)
				o.ok(o.notes.Send(ada.seat, Note{N: int32(round)}), sendOn(ada, o.hero, Note{N: int32(round)}))
				o.seen.shows(o.hero, Pawn{at(5), 2 + round, 8})
				require.Equal(t, []string{"drop", "rejoin", "resume"}, o.log)
			}
			o.Run(resumable.ResumeTime)
			require.Empty(t, o.left, "the wait ended with the return")
			require.Equal(t, upTo(2), numbers(heard.got))
			require.Equal(t, upTo(2), numbers(o.taken.got))
		})
	}
}

func TestResumeAfterALossInOneDirection(t *testing.T) {
	for name, deaf := range map[string]bool{"deaf": true, "mute": false} {
		t.Run(name, func(t *testing.T) {
			o := newOutage(t, resumable, lossy)
			o.ada.Deaf, o.ada.Mute = deaf, !deaf
			o.until("the client times out", o.ada.Resuming)
			o.pawns.Get(o.hero).Health = 2
			o.mend()
			o.seen.shows(o.hero, Pawn{Health: 2, Ammo: 9})
			require.Equal(t, []string{"rejoin", "resume"}, o.log[len(o.log)-2:])
			require.Empty(t, o.left)
		})
	}
}

func TestResumeWhenTheLinkFailsAgainAroundTheWelcome(t *testing.T) {
	for name, want := range map[string][]string{
		"before it":      {"drop", "rejoin", "drop", "rejoin", "resume"},
		"before its ack": {"drop", "rejoin", "resume", "drop", "rejoin", "resume"},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOutage(t, resumable, perfect)
			o.drop()
			o.cut(false)
			o.OnRejoin(func(*node.Player) {
				if o.log = append(o.log, "rejoin"); len(o.log) == 2 {
					o.ada.Mute, o.ada.Deaf = true, name == "before it"
				}
			})
			o.until("the handshake is done", func() bool { return o.ada.Mute })
			o.drop()
			o.pawns.Get(o.hero).Health = 2
			o.mend()
			o.seen.shows(o.hero, Pawn{Health: 2, Ammo: 9})
			require.Equal(t, want, o.log)
		})
	}
}

func TestResumeWhenTheNodeTimesOutBeforeTheClient(t *testing.T) {
	o := newOutage(t, node.Config{Timeout: time.Second, ResumeTime: 5 * time.Second}, perfect)
	o.cut(true)
	o.Run(3 * time.Second)
	o.cut(false)
	o.Run(2 * client.Timeout)
	require.Equal(t, []string{"drop", "rejoin", "resume"}, o.log)
}

func TestResumeWhenTheNodeTimesOutLongAfterTheClient(t *testing.T) {
	o := newOutage(t, node.Config{Timeout: time.Minute, ResumeTime: 10 * time.Second}, perfect)
	o.cut(true)
	o.Run(time.Minute + 5*time.Second)
	o.mend()
	require.Equal(t, []string{"drop", "rejoin", "resume"}, o.log)
}

func TestCrashedClientReturnsWithAFreshToken(t *testing.T) {
	o := newOutage(t, node.Config{ResumeTime: time.Minute, MaxConnections: 1}, lossy)
	o.drop()
	require.Contains(t, o.connect("bob", perfect).ends(client.Refused), "MaxConnections", "the seat is kept")
	o.pawns.Get(o.hero).Health = 2
	mirror[Pawn](o.connect("ada", lossy)).shows(o.hero, Pawn{Health: 2, Ammo: 9})
	o.cut(false)
	o.ada.ends(client.Refused)
	require.Equal(t, []string{"drop", "rejoin"}, o.log)
}

func TestResumeTimeRunsOut(t *testing.T) {
	for name, mended := range map[string]bool{"the client is refused": true, "the client gives up": false} {
		t.Run(name, func(t *testing.T) {
			o := newOutage(t, resumable, perfect)
			o.cut(true)
			o.until("the drop", func() bool { return len(o.log) > 0 })
			waited := o.took("the leave", func() bool { return len(o.left) > 0 })
			require.InDelta(t, resumable.ResumeTime.Seconds(), waited.Seconds(), 0.1)
			requireCause(t, o.left["ada"], node.TimedOut)
			require.Nil(t, o.world.Owner(o.hero))
			if o.cut(!mended); mended {
				require.Contains(t, o.ada.ends(client.Refused), "no player to resume")
			} else {
				o.ada.ends(client.TimedOut)
			}
			require.False(t, o.ada.Resuming())
			require.Equal(t, []string{"drop", "leave"}, o.log)
		})
	}
}

func TestKickAndCloseEndTheWait(t *testing.T) {
	for name, end := range map[string]func(o *outage) error{
		node.Kicked.String():   func(o *outage) error { return o.Kick(o.ada.seat, "") },
		node.Shutdown.String(): func(o *outage) error { return o.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			o := newOutage(t, resumable, perfect)
			o.drop()
			o.ok(end(o))
			o.Step()
			require.Equal(t, name, o.left["ada"].Cause.String())
			o.cut(false)
			o.ada.ends(client.Refused)
			require.Equal(t, []string{"drop", "leave"}, o.log)
		})
	}
}

func TestKickedPlayerCannotResume(t *testing.T) {
	o := newOutage(t, resumable, perfect)
	o.cut(true)
	o.ok(o.notes.Send(o.ada.seat, Note{}), o.Kick(o.ada.seat, "")) // the message keeps the connection draining
	o.connectWithToken(o.secret()).ends(client.Refused)
	o.drop()
	requireCause(t, o.left["ada"], node.Kicked)
	require.Equal(t, []string{"leave"}, o.log)
}

func TestPlayerWhoLeavesIsNotWaitedFor(t *testing.T) {
	o := newOutage(t, resumable, perfect)
	o.ok(o.ada.Close())
	o.settle()
	o.connectWithToken(o.secret()).ends(client.Refused)
	require.Equal(t, []string{"leave"}, o.log)
}

func TestOnlyTheCurrentSecretResumes(t *testing.T) {
	o := newOutage(t, resumable, perfect)
	used := o.secret()
	o.drop()
	o.mend()
	o.settle()
	require.NotEqual(t, used, o.secret())
	for _, token := range []string{used, "resume.ada.ada", secure.NewResumeToken()} {
		require.Contains(t, o.connectWithToken(token).ends(client.Refused), "no player to resume")
	}
	o.drop()
	o.connectWithToken(used).ends(client.Refused)
	mirror[Pawn](o.connectWithToken(o.secret())).shows(o.hero, Pawn{Health: 1, Ammo: 9})
	o.cut(false)
	o.ada.ends(client.Refused)
	require.Equal(t, []string{"drop", "rejoin", "resume", "drop", "rejoin"}, o.log)
}

func TestResumeIsOffByDefault(t *testing.T) {
	o := newOutage(t, node.Config{}, perfect)
	require.Empty(t, o.secret())
	o.drop()
	requireCause(t, o.ada.Err(), client.TimedOut)
	require.Equal(t, []string{"leave"}, o.log)
}

// mutable is a socket whose writes can be made to vanish.
type mutable struct {
	net.Conn
	mute *atomic.Bool
}

func (m mutable) Write(datagram []byte) (int, error) {
	if m.mute.Load() {
		return len(datagram), nil
	}
	return m.Conn.Write(datagram)
}

func TestResumeOverUDP(t *testing.T) {
	t.Parallel()
	s := newServer(t, node.Config{Timeout: time.Second, ResumeTime: time.Minute})
	pawns, err := core.Register[Pawn](s.World(), core.Settings{})
	require.NoError(t, err)
	pawn := &Pawn{Ammo: 9}
	h, err := pawns.Spawn(pawn)
	require.NoError(t, err)
	var mute atomic.Bool
	var ada *client.Client
	dialer := client.Dialer{Open: func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		return mutable{conn, &mute}, err
	}}
	join := s.invite("ada")
	require.NoError(t, s.blocking(func() (err error) { ada, err = dialer.Dial(t.Context(), join); return err }, s.tick))
	s.clients = append(s.clients, ada)
	seen, err := client.Mirror(ada, client.Hooks[Pawn]{})
	require.NoError(t, err)
	require.NoError(t, s.players["ada"].Control(h))
	s.until("the pawn arrives", func() bool { return seen.Len() == 1 })

	dropped := false
	s.OnDrop(func(*node.Player) { dropped = true })
	mute.Store(true)
	s.until("both ends time out", func() bool { return dropped && ada.Resuming() })
	pawn.Ammo = 8
	mute.Store(false)
	s.until("the pawn is back", func() bool {
		got := seen.Get(ada.Resolve(h.ID()))
		return got != nil && got.Ammo == 8
	})
	s.hears(ada)
	require.Empty(t, s.left)
}
