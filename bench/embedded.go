package bench

import (
	"errors"
	"time"

	"github.com/repnode/repnode/bench/scene"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/perf"
)

// embedded is the server of a game that is compiled in.
type embedded struct {
	game    *game
	world   *core.World
	classes [scene.Classes]class
	handles []core.Handle // by slot
	players []*node.Player
	shots   node.Message[scene.Shot]
	hits    node.Message[scene.Hit]
	playing time.Duration // that the game took in this tick
}

// class is a core.Class of any type.
type class struct {
	spawn func(root core.Handle, state scene.State) (core.Handle, error)
	edit  func(core.Handle)
}

func embed(g *game, spec scene.Spec) (server, error) {
	e := &embedded{game: g, world: g.node.World(), players: make([]*node.Player, spec.Players())}
	g.node.OnJoin(func(p *node.Player) {
		number := g.numberOf(p.Name)
		e.players[number] = p
		g.join(number)
	})
	g.node.OnLeave(func(p *node.Player, _ *node.Reason) { g.present[g.numberOf(p.Name)] = false }) // its bot reports that
	g.node.OnTick(func(dt time.Duration) {
		start := perf.Now()
		g.tick(dt)
		e.playing = perf.Now() - start
	})
	return e, e.declare(spec)
}

var registers = [scene.Classes]func(*embedded, core.Settings) error{
	register[scene.Actor], register[scene.Loot], register[scene.Soldier], register[scene.Weapon],
	register[scene.Vehicle], register[scene.Projectile], register[scene.Beacon], register[scene.Scoreboard],
}

func (e *embedded) declare(spec scene.Spec) (err error) {
	for number, settings := range classesOf(spec) {
		err = errors.Join(err, registers[number](e, settings))
	}
	if !spec.Mixed {
		return err
	}
	var shotsErr, hitsErr error
	e.shots, shotsErr = node.Declare[scene.Shot](e.game.node, node.Unreliable)
	e.hits, hitsErr = node.Declare[scene.Hit](e.game.node, node.Reliable)
	return errors.Join(err, shotsErr, hitsErr,
		node.Handle(e.game.node, node.Unreliable, func(*node.Player, core.Handle, scene.Input) { e.game.inputs++ }))
}

func register[T any, S interface {
	*T
	scene.State
}](e *embedded, settings core.Settings) error {
	c, err := core.Register[T](e.world, settings)
	e.classes[S(new(T)).Look().Class] = class{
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

func (e *embedded) step() (time.Duration, error) {
	start := perf.Now()
	err := e.game.node.Step()
	return perf.Now() - start - e.playing, err
}

func (e *embedded) close() error { return nil }

func (e *embedded) spawn(o *scene.Object) {
	var root core.Handle
	if o.Root != scene.None {
		root = e.handles[o.Root]
	}
	h, err := e.classes[o.Class].spawn(root, o.State)
	e.game.note(err)
	e.handles = grown(e.handles, o.Slot)
	e.handles[o.Slot] = h
}

// grown returns a slice that has this slot.
func grown[T any](bySlot []T, slot int) []T {
	return append(bySlot, make([]T, max(0, slot+1-len(bySlot)))...)
}

func (e *embedded) destroy(o *scene.Object) { e.game.note(e.world.Destroy(e.handles[o.Slot])) }

func (e *embedded) edit(o *scene.Object) { e.classes[o.Class].edit(e.handles[o.Slot]) }

func (e *embedded) fire(o *scene.Object) {
	e.game.note(e.shots.Multicast(e.handles[o.Slot], scene.Shot{Soldier: uint32(o.ID)}))
}

func (e *embedded) hit(player int, hit scene.Hit) { e.game.note(e.hits.Send(e.players[player], hit)) }

func (e *embedded) newGroup(name string, includes bool) {
	create := e.world.NewExclusionGroup
	if includes {
		create = e.world.NewInclusionGroup
	}
	_, err := create(name)
	e.game.note(err)
}

func (e *embedded) add(group string, o *scene.Object) {
	e.game.note(e.world.Group(group).Add(e.handles[o.Slot]))
}

func (e *embedded) open(group string, player int) {
	e.game.note(e.world.Group(group).Open(e.players[player]))
}

func (e *embedded) limitRate(player int) {
	e.game.note(e.players[player].SetByteRate(scene.CappedByteRate))
}

func (e *embedded) control(player int, o *scene.Object) {
	e.game.note(e.players[player].Control(e.handles[o.Slot]))
}
