package bridge

import (
	"encoding/json"
	"errors"
	"reflect"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

// news is what the game is to be told next. It grows only while the bridge is obeying the game.
type news struct {
	events   pb.Events
	inputs   pb.Inputs
	stocks   []*recycled[received]
	body     pb.FromNode_Events
	envelope pb.FromNode
	muted    bool // the game has gone
	draining bool // the node is, and the game has been told
}

func (b *Bridge) note(p *node.Player, e *pb.Event) {
	if p != nil {
		e.Player = uint32(p.ID())
	}
	if !b.news.muted {
		b.news.events.Events = append(b.news.events.Events, e)
	}
}

// listen turns the node's callbacks into events.
func (b *Bridge) listen() {
	b.node.OnJoin(func(p *node.Player) {
		b.players.present[uint32(p.ID())], b.players.last = p, uint32(p.ID())
		b.note(p, &pb.Event{What: &pb.Event_Joined{Joined: identity(p.Name, p.Claims)}})
	})
	b.node.OnRejoin(func(p *node.Player) {
		b.note(p, &pb.Event{What: &pb.Event_Rejoined{Rejoined: identity(p.Name, p.Claims)}})
	})
	b.node.OnDrop(func(p *node.Player) { b.note(p, &pb.Event{What: &pb.Event_Dropped{}}) })
	b.node.OnLeave(func(p *node.Player, why *node.Reason) {
		delete(b.players.present, uint32(p.ID()))
		told := why.Error()
		if why.Cause == node.Overloaded || why.Cause == node.Incompatible { // which may name a limit
			told = reword(why)
		}
		b.note(p, &pb.Event{What: &pb.Event_Left{Left: &pb.Left{Cause: pb.Cause(why.Cause), Text: text(told)}}})
	})
	b.node.OnSpawnFailed(func(p *node.Player, h core.Handle, why string) {
		b.note(p, &pb.Event{What: &pb.Event_SpawnFailed{SpawnFailed: &pb.SpawnFailed{Object: b.objects.id(h), Text: why}}})
	})
}

func identity(name string, claims map[string]any) *pb.Identity {
	who := &pb.Identity{Name: text(name), ClaimsJson: "{}"}
	if data, err := json.Marshal(claims); err == nil && claims != nil { // they came from JSON
		who.ClaimsJson = string(data)
	}
	return who
}

func (b *Bridge) noteFault(err error) {
	fault := &pb.Fault{Text: text(err.Error())}
	if f, ok := errors.AsType[*core.Fault](err); ok {
		fault.ClassName, fault.Field = f.Class, f.Field
	}
	if b.note(nil, &pb.Event{What: &pb.Event_Fault{Fault: fault}}); b.config.Node.OnFault != nil {
		b.config.Node.OnFault(err)
	}
}

func (b *Bridge) noteDrain() {
	if !b.news.draining && b.node.Status().State == node.Draining {
		b.news.draining = true
		b.note(nil, &pb.Event{What: &pb.Event_Draining{Draining: &pb.Draining{TimeMs: uint32(b.config.Node.DrainTime.Milliseconds())}}})
	}
}

func (b *Bridge) levelNoter(level string) func(*node.Player) bool {
	return func(p *node.Player) bool {
		b.note(p, &pb.Event{What: &pb.Event_LevelLoaded{LevelLoaded: level}})
		return true
	}
}

// received is the event of a client's message, which serves again for another of its type.
type received struct {
	event   pb.Event
	what    pb.Event_Message
	message pb.Received
}

func (b *Bridge) messageNoter(s *shape, value reflect.Value) func(*node.Player, core.Handle) {
	row, stock := rows{value.UnsafePointer()}, new(recycled[received])
	b.news.stocks = append(b.news.stocks, stock)
	return func(from *node.Player, on core.Handle) {
		if b.news.muted {
			return
		}
		r := stock.next()
		if r.event.What == nil {
			r.event.What, r.what.Message, r.message.Type, r.message.Columns = &r.what, &r.message, s.name(), s.columns()
		}
		r.message.Object = b.objects.id(on)
		s.read(r.message.Columns, row, &b.objects)
		b.note(from, &r.event)
	}
}

func (b *Bridge) inputNoter(s *shape, value reflect.Value) func(*node.Player, node.Input[struct{}]) {
	row, to := rows{value.UnsafePointer()}, &b.news.inputs
	to.Columns = s.columns()
	return func(from *node.Player, in node.Input[struct{}]) {
		if b.news.muted {
			return
		}
		to.Players, to.Missing = append(to.Players, uint32(from.ID())), append(to.Missing, uint32(in.Missing))
		to.Seen, to.Buffered = append(to.Seen, float64(in.Seen)), append(to.Buffered, uint32(in.Buffered))
		s.read(to.Columns, row, &b.objects)
		b.news.events.Inputs = to
	}
}

// begin takes what has come from players, and tells the game.
func (b *Bridge) begin(id uint32) error {
	if err := b.door.giveUp(); err != nil {
		b.noteFault(err)
	}
	b.node.Receive()
	b.noteDrain()
	if b.begun = b.node.World().Tick(); b.recording != nil && b.recording.Err() != nil {
		b.endRecording()
	}
	n := &b.news
	n.events.Tick, n.body.Events, n.envelope.Id, n.envelope.Body = b.begun, &n.events, id, &n.body
	err := b.answer(&n.envelope)
	n.forget()
	return err
}

func (n *news) forget() {
	for _, e := range n.events.Events {
		empty(e.GetMessage().GetColumns())
	}
	for _, stock := range n.stocks {
		stock.reset()
	}
	clear(n.events.Events)
	n.events.Events, n.events.Inputs, n.events.Quantised = n.events.Events[:0], nil, nil
	in := &n.inputs
	in.Players, in.Missing, in.Seen, in.Buffered = in.Players[:0], in.Missing[:0], in.Seen[:0], in.Buffered[:0]
	empty(in.Columns)
}
