package admin_test

import (
	"io"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/admin"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

const token = "correct-horse-battery"

type Pawn struct {
	Pos    schema.Vec3 `rep:"position,step=0.25"`
	Health uint8
}

// match is a node on virtual time, with a real admin port.
type match struct {
	*nodetest.Match
	*admin.Server
	t     *testing.T
	pawns *core.Class[Pawn]
	turn  sync.Mutex // to be the owner, once it plays
}

func newMatch(t *testing.T, config admin.Config) *match { return newMatchOf(t, node.Config{}, config) }

func newMatchOf(t *testing.T, settings node.Config, config admin.Config) *match {
	t.Helper()
	m := &match{t: t}
	var err error
	m.Match, err = nodetest.New(nodetest.Config{Config: settings, Seed: 1})
	require.NoError(t, err)
	m.pawns, err = core.Register[Pawn](m.World(), core.Settings{Cull: 100})
	require.NoError(t, err)
	port, err := admin.Listen(m.Node, config)
	require.NoError(t, err)
	m.Server = port
	t.Cleanup(func() { require.NoError(t, port.Close()) })
	return m
}

func (m *match) spawn(x, y float32) core.Handle {
	h, err := m.pawns.Spawn(&Pawn{Pos: schema.Vec3{X: x, Y: y}, Health: 100})
	require.NoError(m.t, err)
	return h
}

// join adds a player who looks from the origin.
func (m *match) join(name string, link nodetest.Link) (player *node.Player) {
	m.OnJoin(func(p *node.Player) { player = p })
	_, err := m.Connect(name, link)
	require.NoError(m.t, err)
	require.True(m.t, m.Until(time.Minute, func() bool { return player != nil }))
	require.NoError(m.t, player.SetViews(core.View{}))
	return player
}

// play ticks in the background until the test ends.
func (m *match) play() {
	var player sync.WaitGroup
	player.Go(func() {
		for ; m.t.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			m.do(m.Step)
		}
	})
	m.t.Cleanup(player.Wait)
}

// do runs a function between ticks.
func (m *match) do(f func()) {
	m.turn.Lock()
	defer m.turn.Unlock()
	f()
}

// get asks the port, with headers given as names and values in turn.
func (m *match) get(path string, headers ...string) (status int, body string) {
	m.t.Helper()
	request, err := http.NewRequest(http.MethodGet, m.URL()+path, nil)
	require.NoError(m.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	require.NoError(m.t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(m.t, err)
	return response.StatusCode, string(data)
}

func (m *match) status(path string, headers ...string) int {
	m.t.Helper()
	status, _ := m.get(path, headers...)
	return status
}

func (m *match) text(path string) string {
	m.t.Helper()
	status, body := m.get(path)
	require.Equal(m.t, http.StatusOK, status, body)
	return body
}
