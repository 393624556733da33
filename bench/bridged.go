package bench

import (
	"fmt"
	"time"

	"github.com/repnode/repnode/bench/scene"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node/bridge"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

// bridged is the server of a game that knows its node only through the bridge. It keeps no track of what
// changed: each tick it sends every field of every object, but for the classes that mostly rest.
type bridged struct {
	game    *game
	link    *link
	tables  []*table // by class
	ids     []uint32 // by slot; zero if it has never been used
	players []uint32 // the node's ids, by number
	numbers map[uint32]int
	commit  pb.Commit
	message pb.FromGame
}

// table is a class's Update, and the objects that go in it.
type table struct {
	name    string
	resting bool
	objects []*scene.Object
	change  *pb.Change
}

var states = [scene.Classes]scene.State{
	new(scene.Actor), new(scene.Loot), new(scene.Soldier), new(scene.Weapon),
	new(scene.Vehicle), new(scene.Projectile), new(scene.Beacon), new(scene.Scoreboard),
}

func through(b *bridge.Bridge) func(*game, scene.Spec) (server, error) {
	return func(g *game, spec scene.Spec) (_ server, err error) {
		s := &bridged{game: g, players: make([]uint32, spec.Players()), numbers: map[uint32]int{}}
		s.message.Body = &pb.FromGame_Commit{Commit: &s.commit}
		s.link, err = connect(b, g.node, s.hello(spec))
		return s, err
	}
}

func (s *bridged) hello(spec scene.Spec) *pb.Hello {
	hello := &pb.Hello{Version: pb.Version}
	for number, settings := range classesOf(spec) {
		name, fields := declared(states[number])
		c := &pb.Class{Name: name, Fields: fields, Cull: settings.Cull, Push: settings.Push, Dormant: settings.Dormant}
		if hello.Classes = append(hello.Classes, c); settings.Route == core.Always {
			c.Route = pb.Route_ROUTE_ALWAYS
		}
		update := &pb.Change{What: &pb.Change_Update{Update: &pb.Update{Columns: columnsOf(fields)}}}
		s.tables = append(s.tables, &table{name: name, resting: c.Push || c.Dormant, change: update})
	}
	declare := func(message any, delivery pb.Delivery, fromClients bool) {
		name, fields := declared(message)
		hello.Messages = append(hello.Messages, &pb.MessageType{Name: name, Fields: fields, Delivery: delivery, FromClients: fromClients})
	}
	if spec.Mixed {
		declare(new(scene.Shot), pb.Delivery_DELIVERY_UNRELIABLE, false)
		declare(new(scene.Hit), pb.Delivery_DELIVERY_RELIABLE, false)
		declare(new(scene.Input), pb.Delivery_DELIVERY_UNRELIABLE, true)
	}
	return hello
}

var begin = &pb.FromGame{Body: &pb.FromGame_Begin{}}

func (s *bridged) step() (time.Duration, error) {
	if err := s.link.send(begin); err != nil {
		return 0, err
	}
	events, err := s.link.events()
	if err != nil {
		return 0, err
	}
	for _, e := range events.Events {
		s.heed(e)
	}
	s.game.tick(scene.TickLength)
	for _, t := range s.tables {
		s.update(t)
	}
	s.commit.Tick = events.Tick
	err = s.link.send(&s.message)
	s.commit.Changes = s.commit.Changes[:0]
	return s.link.spent(), err
}

func (s *bridged) close() error { return s.link.close() }

func (s *bridged) heed(e *pb.Event) {
	switch what := e.What.(type) {
	case *pb.Event_Joined:
		number := s.game.numberOf(what.Joined.Name)
		s.players[number], s.numbers[e.Player] = e.Player, number
		s.game.join(number)
	case *pb.Event_Left:
		s.game.present[s.numbers[e.Player]] = false // its bot reports that
	case *pb.Event_Message:
		s.game.inputs++
	default:
		s.game.note(fmt.Errorf("the game did not expect %v", e))
	}
}

func (s *bridged) update(t *table) {
	u := t.change.GetUpdate()
	u.Objects = u.Objects[:0]
	emptyColumns(u.Columns)
	for _, o := range t.objects {
		if o.ID != 0 {
			u.Objects = append(u.Objects, uint32(o.ID))
			appendRow(u.Columns, o.State)
		}
	}
	if s.change(t.change); t.resting {
		t.objects = t.objects[:0]
	}
}

func (s *bridged) change(c *pb.Change) { s.commit.Changes = append(s.commit.Changes, c) }

func idOf(o *scene.Object) []uint32 { return []uint32{uint32(o.ID)} }

// spawn leaves the values to the tick's update.
func (s *bridged) spawn(o *scene.Object) {
	t, spawn := s.tables[o.Class], &pb.Spawn{ClassName: s.tables[o.Class].name, Objects: idOf(o)}
	if o.Root != scene.None {
		spawn.Roots = []uint32{s.ids[o.Root]}
	}
	if s.ids = grown(s.ids, o.Slot); t.resting || s.ids[o.Slot] == 0 {
		t.objects = append(t.objects, o)
	}
	s.ids[o.Slot] = uint32(o.ID)
	s.change(&pb.Change{What: &pb.Change_Spawn{Spawn: spawn}})
}

func (s *bridged) destroy(o *scene.Object) {
	s.change(&pb.Change{What: &pb.Change_End{End: &pb.End{Objects: idOf(o)}}})
}

func (s *bridged) edit(o *scene.Object) {
	if t := s.tables[o.Class]; t.resting {
		t.objects = append(t.objects, o)
	}
}

func (s *bridged) send(message any, send *pb.Send) {
	name, fields := declared(message)
	send.Type, send.Columns = name, columnsOf(fields)
	appendRow(send.Columns, message)
	s.change(&pb.Change{What: &pb.Change_Send{Send: send}})
}

func (s *bridged) fire(o *scene.Object) {
	s.send(&scene.Shot{Soldier: uint32(o.ID)}, &pb.Send{Object: uint32(o.ID)})
}

func (s *bridged) hit(player int, hit scene.Hit) { s.send(&hit, &pb.Send{Player: &s.players[player]}) }

func (s *bridged) newGroup(name string, includes bool) {
	group := &pb.NewGroup{Name: name}
	if includes {
		group.Kind = pb.GroupKind_GROUP_KIND_INCLUSION
	}
	s.change(&pb.Change{What: &pb.Change_NewGroup{NewGroup: group}})
}

func (s *bridged) add(group string, o *scene.Object) {
	s.change(&pb.Change{What: &pb.Change_SetGroup{SetGroup: &pb.SetGroup{Name: group, Add: idOf(o)}}})
}

func (s *bridged) open(group string, player int) {
	s.change(&pb.Change{What: &pb.Change_SetGroup{SetGroup: &pb.SetGroup{Name: group, Open: s.players[player : player+1]}}})
}

func (s *bridged) limitRate(player int) {
	s.change(&pb.Change{What: &pb.Change_SetPlayer{SetPlayer: &pb.SetPlayer{Player: s.players[player], ByteRate: new(uint32(scene.CappedByteRate))}}})
}

func (s *bridged) control(player int, o *scene.Object) {
	s.change(&pb.Change{What: &pb.Change_SetPlayer{SetPlayer: &pb.SetPlayer{Player: s.players[player], Control: new(uint32(o.ID))}}})
}
