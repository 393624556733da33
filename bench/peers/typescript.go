package main

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/repnode/repnode/bench/scene"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
)

const (
	typeScript = "typescript"
	clientDir  = "../../client/ts"
)

// runTypeScript checks and times repnode's TypeScript client on what a node sends the checked clients.
func (s scripts) runTypeScript(ctx context.Context) (micros float64, err error) {
	capture, err := s.captureNode()
	if err != nil {
		return 0, err
	}
	if err := os.WriteFile(s.capturePath(), capture, 0o600); err != nil {
		return 0, err
	}
	client, err := s.run(ctx, "decode.js", typeScript)
	if err != nil {
		return 0, err
	}
	return median(client.Micros), nil
}

// captureNode plays the scene on a node, and returns the packets in the format of js/capture.js. Each is
// filed under the tick that it describes, and none is lost or held back, so that every tick can be checked.
func (s stage) captureNode() (capture []byte, err error) {
	m, err := nodetest.New(nodetest.Config{Config: node.Config{
		MaxObjects: max(2*s.slots, 1024), Hysteresis: -1, ByteRate: 1 << 30, Logger: slog.New(slog.DiscardHandler),
	}})
	if err != nil {
		return nil, err
	}
	actors, err := core.Register[scene.Actor](m.World(), core.Settings{Cull: s.Radius})
	if err != nil {
		return nil, err
	}
	players := map[int]*node.Player{}
	m.OnJoin(func(p *node.Player) {
		number, _ := strconv.Atoi(p.Name)
		players[number] = p
	})
	var first uint64 // the node's tick that is the scene's tick 0
	var clients []*nodetest.Client
	for i, number := range s.checked() {
		c, err := m.Connect(strconv.Itoa(number), nodetest.Link{RoundTrip: 100 * time.Millisecond})
		if err != nil {
			return nil, err
		}
		c.SetTap(func(_ time.Duration, _ uint32, packet []byte) {
			now := m.World().Tick()
			described := now - uint64(uint16(now)-binary.LittleEndian.Uint16(packet[2:]))
			if tick := max(described, first) - cmp.Or(first, described); tick <= uint64(s.Ticks) {
				for _, word := range []int{int(tick), i, len(packet)} {
					capture = binary.LittleEndian.AppendUint32(capture, uint32(word))
				}
				capture = append(capture, packet...)
			}
		})
		clients = append(clients, c)
	}
	if m.Run(2 * time.Second); slices.ContainsFunc(clients, func(c *nodetest.Client) bool { return !c.Joined() }) {
		return nil, errors.New("a client did not join")
	}

	first = m.World().Tick()
	handles := map[int]core.Handle{} // by slot
	w := scene.New(s.Spec, func(e scene.Event, o *scene.Object) {
		switch e {
		case scene.Spawned:
			h, spawnErr := actors.Spawn(o.State.(*scene.Actor))
			if handles[o.Slot], err = h, cmp.Or(err, spawnErr); err == nil && h.ID() != o.ID {
				err = fmt.Errorf("the scene's object %d is the node's %d", o.ID, h.ID())
			}
		case scene.Destroyed:
			err = cmp.Or(err, m.World().Destroy(handles[o.Slot]))
		}
	})
	for ; w.Tick <= s.Ticks && err == nil; w.Step() {
		for number, p := range players {
			if viewer := w.Players[number]; viewer.Placed {
				err = cmp.Or(err, p.SetViews(core.View{At: viewer.Eye}))
			}
		}
		m.Step()
	}
	m.Run(time.Second) // for what is on its way
	return capture, err
}
