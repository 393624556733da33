package bench

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/repnode/repnode/bench/scene"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
)

// game plays a scene on a node, as a studio's code would. Its ticks allocate nothing.
type game struct {
	server  server
	node    *node.Node
	world   *scene.World
	moving  bool
	present []bool // by player
	viewing bool   // players are given their views
	squads  map[int]bool

	inputs uint64
	err    error // the first
}

// server is how the game reaches its node: by calls, or through the bridge.
type server interface {
	// step runs one tick, and returns how much of it was the node's work on the world's owner.
	step() (time.Duration, error)
	close() error

	spawn(o *scene.Object)
	destroy(o *scene.Object)
	edit(o *scene.Object)
	fire(o *scene.Object)
	hit(player int, hit scene.Hit)
	newGroup(name string, includes bool)
	add(group string, o *scene.Object)
	open(group string, player int)
	limitRate(player int)
	control(player int, o *scene.Object)
}

func newGame(n *node.Node, spec scene.Spec, connect func(*game, scene.Spec) (server, error)) (_ *game, err error) {
	g := &game{node: n, present: make([]bool, spec.Players()), viewing: !spec.Drop, squads: map[int]bool{}}
	if g.server, err = connect(g, spec); err != nil {
		return nil, err
	}
	g.world = scene.New(spec, g.observe)
	return g, g.err
}

// classesOf returns the settings of each class that a scene has.
func classesOf(spec scene.Spec) []core.Settings {
	all := [scene.Classes]core.Settings{
		scene.ClassLoot: {Dormant: true}, scene.ClassBeacon: {Route: core.Always, Push: true}, scene.ClassScoreboard: {Push: true},
	}
	for number := range all {
		all[number].Cull = spec.Cull(scene.Class(number))
	}
	switch {
	case spec.Mixed:
		return all[:]
	case spec.Loot:
		return all[:scene.ClassLoot+1]
	default:
		return all[:scene.ClassActor+1]
	}
}

func (g *game) note(err error) { g.err = cmp.Or(g.err, err) }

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
		g.server.destroy(o)
	case scene.Edited:
		g.server.edit(o)
	case scene.Fired:
		g.server.fire(o)
	case scene.Struck:
		if g.present[o.Player] {
			g.server.hit(o.Player, scene.Hit{Number: g.world.Players[o.Player].Hits})
		}
	}
}

func (g *game) spawn(o *scene.Object) {
	if g.server.spawn(o); o.Squad != scene.None {
		group, secrets := g.squad(o.Squad)
		if o.Secret {
			group = secrets
		}
		g.server.add(group, o)
	}
	if o.Player != scene.None {
		g.giveView(o.Player)
	}
}

// squad returns the names of a squad's groups, which it makes when they are first needed.
func (g *game) squad(number int) (members, secrets string) {
	members, secrets = fmt.Sprint("squad ", number), fmt.Sprint("secrets ", number)
	if !g.squads[number] {
		g.squads[number] = true
		g.server.newGroup(members, true)
		g.server.newGroup(secrets, false)
	}
	return members, secrets
}

// invite returns a player's join string. A player's name is its number.
func (g *game) invite(player int) (string, error) { return g.node.Invite(strconv.Itoa(player), nil) }

func (g *game) numberOf(name string) int {
	number, err := strconv.Atoi(name)
	g.note(err)
	return number
}

func (g *game) join(player int) {
	g.present[player] = true
	if spec := g.world.Spec; spec.Drop || player == spec.Conns {
		g.server.limitRate(player)
	}
	if number := g.world.Players[player].Squad; number != scene.None {
		members, secrets := g.squad(number)
		g.server.open(members, player)
		g.server.open(secrets, player)
	}
	g.giveView(player)
}

// giveView has a player follow its body, once both are there.
func (g *game) giveView(player int) {
	if g.present[player] && g.viewing && g.world.Players[player].Body.ID != 0 {
		g.server.control(player, g.world.Players[player].Body)
	}
}

// start sets the scene moving from the next tick on.
func (g *game) start() {
	if g.moving = true; !g.viewing {
		g.viewing = true
		for player := range g.present {
			g.giveView(player)
		}
	}
}
