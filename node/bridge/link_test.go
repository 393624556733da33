package bridge

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/node"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
	"github.com/repnode/repnode/node/nodetest"
)

func TestPlayersStayThroughAStallAndAreToldOfADeath(t *testing.T) {
	r, ada, _ := pair(t, Config{})
	for range 30 * node.DefaultTickRate { // three times a client's time-out
		r.Stall()
	}
	r.settle(health(1, 7))
	_, a := ada.unit("a")
	require.NoError(t, ada.Err())
	assert.EqualValues(t, 7, a.Health)
	assert.Empty(t, r.events)

	_, err := r.Write([]byte{100, 1, 2}) // it dies in the middle of a message
	require.NoError(t, err)
	require.NoError(t, r.Conn.Close())
	require.NoError(t, r.bridge.Close(r.bridge.Next()))
	r.Run(time.Second)
	assert.EqualError(t, ada.Err(), "node shut down: the game server stopped unexpectedly")
}

// served is a bridge that runs in real time, on a node with a socket.
func served(t *testing.T, config Config, hello string) (game *end, result chan error) {
	config.Node.Logger = quiet
	b, l := New(config), listenUnix(t)
	n, err := node.New(b.NodeConfig())
	require.NoError(t, err)
	game = dial(t, l)
	game.say("hello { version: 1 " + hello + "}")
	conn, err := l.Accept(t.Context())
	require.NoError(t, err)
	result = make(chan error, 1)
	go func() { result <- b.Serve(t.Context(), n, conn) }()
	require.NotNil(t, game.read().GetWelcome())
	return game, result
}

func TestAGameThatDoesNotReadIsNotReadEither(t *testing.T) {
	game, result := served(t, Config{Timeout: time.Second}, "")
	game.say("commit { tick: 1 }")
	var begins []byte
	for range 1000 {
		begins = append(begins, 2, 3<<3|2, 0)
	}
	written := 0
	for ; written < 100*maxUnread; written += len(begins) {
		if _, err := game.Write(begins); err != nil {
			break
		}
	}
	// Each answer is larger than its question, and the rest is what the socket and the reader hold.
	assert.Less(t, written, 8*maxUnread)
	assert.EqualError(t, <-result, "the game server did not respond for 1s")
}

func TestASilentGameTimesOut(t *testing.T) {
	game, result := served(t, Config{Timeout: 50 * time.Millisecond}, "")
	game.say("commit { tick: 1 }")
	require.NotNil(t, game.read().GetEvents())
	assert.Equal(t, "the game server did not respond for 50ms", game.read().GetGoodbye().GetReason())
	require.NoError(t, game.Close())
	assert.Error(t, <-result)
}

func TestTheGameAdmitsPlayersAndSaysGoodbye(t *testing.T) {
	game, result := served(t, Config{}, "admits: true")
	enter := func(name, verdict string) (ended chan error) {
		game.say(`invite { who { name: "` + name + `" claims_json: '{"team":"red"}' } }`)
		join := game.read().GetInvitation().GetJoin()
		ended = make(chan error, 1)
		go func() {
			c, err := client.Dial(t.Context(), join)
			if err == nil {
				err = c.Run(t.Context(), nil)
			}
			ended <- err
		}()
		question := game.read().GetAdmission()
		requireProto(t, `name: "`+name+`" claims_json: '{"team":"red"}'`, question.GetWho())
		answer := parsed[pb.Verdict](t, verdict)
		answer.Number = question.Number
		game.write(&pb.FromGame{Body: &pb.FromGame_Verdict{Verdict: answer}})
		return ended
	}
	assert.ErrorContains(t, <-enter("eve", `reason: "you are banned"`), "you are banned")

	ada := enter("ada", "admit: true")
	for joined := false; !joined; time.Sleep(time.Millisecond) {
		game.say("begin {}")
		joined = len(game.read().GetEvents().GetEvents()) > 0
	}
	game.say(`goodbye { reason: "red wins" }`)
	require.NotNil(t, game.read().GetGoodbye())
	require.NoError(t, game.Close())
	assert.ErrorContains(t, <-ada, "node shut down: red wins")
	assert.NoError(t, <-result)
}

func TestNobodyIsAdmittedWithoutTheGamesWord(t *testing.T) {
	assert.ErrorIs(t, New(Config{}).NodeConfig().Admit(node.Claims{}), errNoGame)

	r := newRig(t, Config{}, "version: 1 admits: true")
	for _, name := range []string{"ada", "bob"} {
		c, err := r.Connect(name, nodetest.Link{})
		require.NoError(t, err)
		for range 10 {
			r.Stall()
		}
		assert.ErrorContains(t, c.Err(), errNoReply.Error())
	}
	assert.Equal(t, "ada", r.read().GetAdmission().GetWho().GetName())
	assert.NotNil(t, r.ask("verdict { number: 1 admit: true }").GetDone(), "bob was not asked about, and a late verdict is no error")
}

func TestAVerdictThatNeverComesKeepsOutOnlyItsPlayer(t *testing.T) {
	r := newRig(t, Config{}, "version: 1 admits: true")
	require.ErrorIs(t, r.bridge.door.ask(node.Claims{Player: "ada"}), errNoReply)
	require.NotNil(t, r.read().GetAdmission())
	r.tick()
	assert.Contains(t, r.next().GetFault().GetText(), "no Verdict came for Admission 1")

	number, bob, err := r.bridge.door.pose(node.Claims{Player: "bob"})
	require.NoError(t, err)
	require.Equal(t, number, r.read().GetAdmission().GetNumber())
	require.NotNil(t, r.ask("verdict { number: 1 admit: true }").GetDone())
	require.Empty(t, bob, "ada's verdict is not bob's")
	require.NotNil(t, r.ask("verdict { number: 2 admit: true }").GetDone())
	assert.NoError(t, <-bob)
}

func TestAGoodbyeCountsThoughTheGameDidNotWait(t *testing.T) {
	r := newRig(t, Config{}, "version: 1")
	r.say("begin {}")
	r.say("begin {}")
	r.say(`goodbye { reason: "red wins" }`)
	require.NoError(t, r.Conn.Close())
	require.NoError(t, r.bridge.Next())
	require.Eventually(t, func() bool { // the answer has met the closed socket
		c := r.bridge.conn
		c.mutex.Lock()
		defer c.mutex.Unlock()
		return len(c.queued) == 0 && !c.writing
	}, patience, time.Millisecond)
	require.NoError(t, r.bridge.Next())
	assert.ErrorIs(t, r.bridge.Next(), ErrGoodbye)
}

func TestALengthAloneTakesNoMemory(t *testing.T) {
	r := newRig(t, Config{MaxBytes: MostBytes}, helloText)
	r.begin()
	name := strings.Repeat("n", 3*readBytes)
	commit := parsed[pb.FromGame](t, `id: 1 commit { tick: 1 changes {`+unit(1, name, 0, "")+`} }`)
	written := make(chan error, 1)
	go func() { // it is more than the socket holds
		_, err := protodelim.MarshalTo(r.Conn, commit)
		written <- err
	}()
	require.NotNil(t, r.answer().GetDone())
	require.NoError(t, <-written)

	_, err := r.Write(protowire.AppendVarint(nil, 100<<20))
	require.NoError(t, err)
	require.NoError(t, r.Conn.Close())
	require.Error(t, r.bridge.Next())
	assert.Less(t, cap(r.bridge.conn.large), 4*len(name))
}
