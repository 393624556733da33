//go:build e2e && linux

package limits

import (
	"context"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
)

// player is a real client, whose name is a number.
type player struct {
	*client.Client
	number int
	socket *gauge
}

// gauge is a socket that knows the largest datagram that has crossed it each way.
type gauge struct {
	*net.UDPConn
	in, out atomic.Int64
}

func (g *gauge) Read(buffer []byte) (int, error) {
	n, err := g.UDPConn.Read(buffer)
	g.in.Store(max(g.in.Load(), int64(n)))
	return n, err
}

func (g *gauge) Write(datagram []byte) (int, error) {
	g.out.Store(max(g.out.Load(), int64(len(datagram))))
	return g.UDPConn.Write(datagram)
}

func (c *child) dial(number int) (*player, error) {
	join, err := node.JoinString(c.keys, c.first, node.Claims{Player: strconv.Itoa(number), Expires: time.Now().Add(time.Hour)})
	if err != nil {
		return nil, err
	}
	p := &player{number: number, socket: new(gauge)}
	p.Client, err = client.Dialer{Open: func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		p.socket.UDPConn = conn.(*net.UDPConn)
		c.t.Cleanup(func() { _ = conn.Close() })
		return p.socket, p.socket.SetReadBuffer(mib)
	}}.Dial(c.t.Context(), join)
	return p, err
}

// join adds the players with these numbers, some hundreds at a time.
func (c *child) join(numbers ...int) *party {
	players, errs := make([]*player, len(numbers)), make([]error, len(numbers))
	var dialling sync.WaitGroup
	turns := make(chan struct{}, 512)
	for i, number := range numbers {
		turns <- struct{}{}
		dialling.Go(func() {
			players[i], errs[i] = c.dial(number)
			<-turns
		})
	}
	dialling.Wait()
	for _, err := range errs {
		require.NoError(c.t, err)
	}
	return &party{c.t, players, func() {
		time.Sleep(2 * time.Millisecond)
		for _, p := range players {
			_ = p.Update() // until looks at Err
		}
	}}
}

// join adds players to a virtual match.
func (s *server) join(numbers ...int) *party {
	y := &party{t: s.t, step: s.match.Step}
	for _, number := range numbers {
		c, err := s.match.Connect(strconv.Itoa(number), nodetest.Link{RoundTrip: 50 * time.Millisecond})
		require.NoError(s.t, err)
		y.players = append(y.players, &player{Client: c.Client, number: number})
	}
	return y
}

// party is some players, and what keeps them going.
type party struct {
	t       *testing.T
	players []*player
	step    func()
}

// until goes on until each player has been found right. Wrong says how one is not, or nothing.
func (y *party) until(wrong func(*player) string) {
	y.t.Helper()
	right, deadline := map[*player]bool{}, time.Now().Add(patience)
	for len(right) < len(y.players) {
		y.step()
		for _, p := range y.players {
			if err := p.Err(); err != nil {
				require.NoError(y.t, err, "player %d", p.number)
			} else if right[p] {
				continue
			}
			if how := wrong(p); how == "" {
				right[p] = true
			} else if time.Now().After(deadline) {
				require.FailNow(y.t, how, "player %d", p.number)
			}
		}
	}
}

// spread returns count numbers from 0 to last, evenly spaced.
func spread(count, last int) (numbers []int) {
	for i := range count {
		numbers = append(numbers, i*last/(count-1))
	}
	return numbers
}
