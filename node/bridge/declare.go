package bridge

import (
	"cmp"
	"fmt"
	"reflect"
	"time"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/node"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

// class is one of the game's classes.
type class struct {
	*shape
	core      core.Untyped
	predicted bool
	rests     bool // an object of it may be polled only after an Edit
}

// message is a type of message that the game sends.
type message struct {
	*shape
	node node.UntypedMessage
}

func (b *Bridge) declare(hello *pb.Hello) error {
	if max(len(hello.Classes), len(hello.Messages)) >= rep.MaxTypes { // the node adds a class, and the input is a message
		return refusef("a Hello can have %d classes or messages", rep.MaxTypes-1)
	}
	if hello.TickRate != 0 {
		if err := b.node.SetTickRate(int(hello.TickRate)); err != nil {
			return err
		}
	}
	for _, c := range hello.Classes {
		if err := b.declareClass(c); err != nil {
			return err
		}
	}
	for _, m := range hello.Messages {
		if err := b.declareMessage(m); err != nil {
			return err
		}
	}
	if hello.Input == nil {
		return nil
	}
	s, err := b.describe("input", hello.Input.Name, hello.Input.Fields, rep.DescribeMessageAs)
	if err != nil {
		return err
	}
	value := reflect.New(s.typ)
	return node.HandleUntypedInput(b.node, s.binding, value, b.inputNoter(s, value))
}

// maxHelloFields bounds the memory of a Hello, in which a few bytes can declare an array of thousands.
const maxHelloFields = rep.MaxFieldsInAll

func (b *Bridge) describe(what, name string, fields []*pb.Field, bind func(string, reflect.Type) (*rep.Binding, error)) (*shape, error) {
	t, err := structOf(fields)
	if err = cmp.Or(checkName(name), err); err != nil {
		return nil, &refusal{cause: fmt.Errorf("%s %.200s: %w", what, name, refuse(err).cause), field: refuse(err).field}
	}
	binding, err := bind(name, t)
	if err != nil {
		return nil, fmt.Errorf("%s %w", what, err)
	}
	if b.fields += countFields(binding); b.fields > maxHelloFields {
		return nil, refusef("%s %s: the Hello has more than %d fields in all: use lists in place of arrays", what, name, maxHelloFields)
	}
	return newShape(t, binding), nil
}

func countFields(b *rep.Binding) (n int) {
	for slot := range b.Slots() {
		if n += rep.FieldCost(slot.Name); slot.Elements != nil {
			n += countFields(slot.Elements)
		}
	}
	return n
}

func (b *Bridge) declareClass(c *pb.Class) error {
	if b.classes[c.Name] != nil {
		return refusef("class %s: a class has this name already", c.Name)
	}
	s, err := b.describe("class", c.Name, c.Fields, rep.DescribeAs)
	if err != nil {
		return err
	}
	route, routeErr := routeOf(c.Route)
	if p := c.Priority; p != nil && p.Near == 0 && p.Far == 0 { // left out: as given, they would hold back every change
		p.Near, p.Far = 4, 1
	}
	priority, priorityErr := priorityOf(c.Priority)
	if err := cmp.Or(routeErr, priorityErr); err != nil {
		return refusef("class %s: %w", c.Name, err)
	}
	registered, err := core.RegisterUntyped(b.node.World(), s.binding, core.Settings{
		Route: route, Cull: c.Cull, OwnerOnly: c.OwnerOnly, Push: c.Push, PollRate: c.PollRate, Dormant: c.Dormant,
		Priority: priority, PerTick: int(c.PerTick), Predicted: c.Predicted, Rewind: time.Duration(c.RewindMs) * time.Millisecond,
	})
	b.classes[c.Name] = &class{s, registered, c.Predicted, c.Push || c.Dormant}
	return err
}

func routeOf(r pb.Route) (core.Route, error) {
	return pick("a route", r, 0, core.Near, core.Always, core.Indirect, core.Never)
}

func priorityOf(p *pb.Priority) (core.Priority, error) {
	if p == nil {
		return nil, nil
	}
	for _, x := range []float32{p.Near, p.Far, p.OwnerBoost} {
		if !(x >= 0 && x <= 1e9) {
			return nil, fmt.Errorf("a priority of %v is not from 0 to 1e9", x)
		}
	}
	priority := core.ByDistance(p.Near, p.Far)
	if outside, err := priorityOf(p.OutsideCone); err != nil {
		return nil, err
	} else if outside != nil {
		priority = core.InCone(priority, outside)
	}
	if p.OwnerBoost != 0 {
		priority = core.OwnerBoost(priority, p.OwnerBoost)
	}
	return priority, nil
}

func (b *Bridge) declareMessage(m *pb.MessageType) error {
	s, err := b.describe("message", m.Name, m.Fields, rep.DescribeMessageAs)
	if err != nil {
		return err
	}
	delivery, err := pick("a delivery", m.Delivery, node.Reliable, node.Bulk, node.Unreliable)
	if err != nil {
		return refusef("message %s: %w", m.Name, err)
	}
	if m.FromClients {
		value := reflect.New(s.typ)
		return node.HandleUntyped(b.node, s.binding, delivery, value, b.messageNoter(s, value))
	}
	declared, err := node.DeclareUntyped(b.node, s.binding, delivery)
	b.messages[m.Name] = &message{s, declared}
	return err
}
