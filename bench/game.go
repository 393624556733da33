package bench

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/repnode/repnode/bench/scene"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
)

// game plays a scene on a node, as a studio's code would. Its ticks allocate nothing.
type game struct {
	node    *node.Node
	world   *scene.World
	moving  bool
	classes [scene.Classes]class
	handles []core.Handle  // by slot
	players []*node.Player // nil while one is not connected
	viewing bool           // players are given their views
	squads  map[int]squad

	shots  node.Message[scene.Shot]
	hits   node.Message[scene.Hit]
	inputs uint64
	err    error // the first
}

// class is a core.Class of any type.
type class struct {
	spawn func(root core.Handle, state scene.State) (core.Handle, error)
	edit  func(core.Handle)
}

type squad struct{ members, secrets *core.Group }

func newGame(n *node.Node, spec scene.Spec) (*game, error) {
	g := &game{node: n, players: make([]*node.Player, spec.Players()), viewing: !spec.Drop, squads: map[int]squad{}}
	if err := g.declare(spec); err != nil {
		return nil, err
	}
	g.world = scene.New(spec, g.observe)
	g.reserve(len(g.world.Objects))
	n.OnJoin(g.join)
	n.OnLeave(func(p *node.Player, _ *node.Reason) { g.players[p.Data.(int)] = nil }) // its bot reports that
	n.OnTick(g.tick)
	return g, g.err
}

func (g *game) declare(spec scene.Spec) error {
	err := register[scene.Actor](g, spec, core.Settings{})
	if spec.Loot || spec.Mixed {
		err = errors.Join(err, register[scene.Loot](g, spec, core.Settings{Dormant: true}))
	}
	if !spec.Mixed {
		return err
	}
	var shotsErr, hitsErr error
	g.shots, shotsErr = node.Declare[scene.Shot](g.node, node.Unreliable)
	g.hits, hitsErr = node.Declare[scene.Hit](g.node, node.Reliable)
	return errors.Join(err, shotsErr, hitsErr,
		node.Handle(g.node, node.Unreliable, func(*node.Player, core.Handle, scene.Input) { g.inputs++ }),
		register[scene.Soldier](g, spec, core.Settings{}),
		register[scene.Weapon](g, spec, core.Settings{}),
		register[scene.Vehicle](g, spec, core.Settings{}),
		register[scene.Projectile](g, spec, core.Settings{}),
		register[scene.Beacon](g, spec, core.Settings{Route: core.Always, Push: true}),
		register[scene.Scoreboard](g, spec, core.Settings{Push: true}),
	)
}

func register[T any, S interface {
	*T
	scene.State
}](g *game, spec scene.Spec, settings core.Settings) error {
	number := S(new(T)).Look().Class
	settings.Cull = spec.Cull(number)
	c, err := core.Register[T](g.node.World(), settings)
	g.classes[number] = class{
		spawn: func(root core.Handle, state scene.State) (core.Handle, error) {
			if root.IsZero() {
				return c.Spawn(state.(S))
			}
			return c.SpawnIn(root, state.(S))
		},
		edit: func(h core.Handle) { c.Edit(h) },
	}
	return err
}

func (g *game) note(err error) { g.err = cmp.Or(g.err, err) }

func (g *game) reserve(slots int) {
	g.handles = append(g.handles, make([]core.Handle, max(0, slots-len(g.handles)))...)
}

func (g *game) tick(time.Duration) {
	if g.moving {
		g.world.Step()
	}
}

func (g *game) observe(e scene.Event, o *scene.Object) {
	switch e {
	case scene.Spawned:
		g.spawn(o)
	case scene.Destroyed:
		g.note(g.node.World().Destroy(g.handles[o.Slot]))
	case scene.Edited:
		g.classes[o.Class].edit(g.handles[o.Slot])
	case scene.Fired:
		g.note(g.shots.Multicast(g.handles[o.Slot], scene.Shot{Soldier: uint32(o.ID)}))
	case scene.Struck:
		if p := g.players[o.Player]; p != nil {
			g.note(g.hits.Send(p, scene.Hit{Number: g.world.Players[o.Player].Hits}))
		}
	}
}

func (g *game) spawn(o *scene.Object) {
	var root core.Handle
	if o.Root != scene.None {
		root = g.handles[o.Root]
	}
	h, err := g.classes[o.Class].spawn(root, o.State)
	g.note(err)
	g.reserve(o.Slot + 1)
	g.handles[o.Slot] = h
	switch {
	case o.Secret:
		g.note(g.squad(o.Squad).secrets.Add(h))
	case o.Squad != scene.None:
		g.note(g.squad(o.Squad).members.Add(h))
	}
	if o.Player != scene.None {
		g.giveView(o.Player)
	}
}

func (g *game) squad(number int) squad {
	s, known := g.squads[number]
	if !known {
		var membersErr, secretsErr error
		s.members, membersErr = g.node.World().NewInclusionGroup(fmt.Sprint("squad ", number))
		s.secrets, secretsErr = g.node.World().NewExclusionGroup(fmt.Sprint("secrets ", number))
		g.note(errors.Join(membersErr, secretsErr))
		g.squads[number] = s
	}
	return s
}

// invite returns a player's join string. A player's name is its number.
func (g *game) invite(player int) (string, error) { return g.node.Invite(strconv.Itoa(player), nil) }

func (g *game) join(p *node.Player) {
	number, err := strconv.Atoi(p.Name)
	g.note(err)
	p.Data, g.players[number] = number, p
	if spec := g.world.Spec; spec.Drop || number == spec.Conns {
		g.note(p.SetByteRate(scene.CappedByteRate))
	}
	if number := g.world.Players[number].Squad; number != scene.None {
		s := g.squad(number)
		g.note(errors.Join(s.members.Open(p), s.secrets.Open(p)))
	}
	g.giveView(number)
}

// giveView has a player follow its body, once both are there.
func (g *game) giveView(player int) {
	if p := g.players[player]; p != nil && g.viewing && g.world.Players[player].Body.ID != 0 {
		g.note(p.Control(g.handles[g.world.Players[player].Body.Slot]))
	}
}

// start sets the scene moving from the next tick on.
func (g *game) start() {
	if g.moving = true; !g.viewing {
		g.viewing = true
		for player := range g.players {
			g.giveView(player)
		}
	}
}
