package bridge

import (
	"errors"
	"fmt"
	"slices"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

// transaction is a commit on its way to the world. While it is rehearsed the world is not touched: calls
// go to the rehearsal and are kept as steps, and numbers are checked and kept as writes. What must happen at
// once for later changes to be judged, such as a new id or a string that counts towards a size, has an undo.
type transaction struct {
	*Bridge
	steps  []func(stage) error
	undo   []func()
	writes []write
	echoes []echo
	edited []*object
	rows   rows // of all updates
	called bool // the rehearsal was

	tickRate int // the last that the commit has: each would cost a pass over the world, and a message
	values   int // that it has allocated
	sends    int
}

// stage is what a step is played on: first the rehearsal, and then the world.
type stage struct {
	*core.World
	rehearsal *core.Rehearsal // nil for the world
}

func (s stage) handle(o *object) core.Handle {
	switch {
	case o == nil:
		return core.Handle{}
	case s.rehearsal != nil:
		return s.Resolve(uint64(o.id))
	default:
		return o.handle
	}
}

func (s stage) class(c *class) core.Untyped {
	if s.rehearsal != nil {
		return s.rehearsal.Class(c.core)
	}
	return c.core
}

// player returns nil on the world for one who has left. The rehearsal always has one, so that whether a
// commit passes never hangs on who has just left.
func (s stage) player(p *node.Player) *node.Player {
	if s.rehearsal != nil {
		return s.rehearsal.Player
	}
	return p
}

// rehearsing returns the rehearsal, to call.
func (t *transaction) rehearsing() stage {
	t.called = true
	return stage{t.rehearsal.World, t.rehearsal}
}

// maxSteps bounds the memory of a commit that names the same objects over and over.
const maxSteps = 4 * node.MostObjects

// play rehearses a step, and keeps it for the world.
func (t *transaction) play(step func(stage) error) error {
	if len(t.steps) >= maxSteps {
		return refusef("the commit makes more than %d calls", maxSteps)
	}
	t.steps = append(t.steps, step)
	return step(t.rehearsing())
}

// later keeps a step that has been checked in some other way.
func (t *transaction) later(step func() error) {
	t.steps = append(t.steps, func(stage) error { return step() })
}

func (b *Bridge) commit(c *pb.Commit) error {
	if tick := b.node.World().Tick(); c.Tick != tick {
		return refusef("out of order: the commit is of tick %d, and the next tick is %d", c.Tick, tick)
	} else if b.begun != tick {
		if err := b.begin(0); err != nil {
			return err
		}
	}
	if b.rehearsal == nil {
		b.rehearsal = core.Rehearse(b.node.World(), b.objects.id)
	}
	t := &b.tx
	defer t.reset()
	for i, change := range c.Changes {
		if err := t.rehearse(change); err != nil {
			t.abandon()
			return refuse(err).at(i, kindOf(change))
		}
	}
	if err := t.perform(); err != nil {
		return fmt.Errorf("the world refused a change that its rehearsal took: %v", err.Error())
	}
	b.conn.timeout.Store(int64(b.config.Timeout))
	err := b.node.Finish()
	t.noteQuantised()
	return err
}

func kindOf(c *pb.Change) string {
	m := c.ProtoReflect()
	if f := m.WhichOneof(m.Descriptor().Oneofs().Get(0)); f != nil {
		return string(f.Name())
	}
	return ""
}

func (t *transaction) rehearse(c *pb.Change) error {
	switch c := c.What.(type) {
	case *pb.Change_Update:
		return t.update(c.Update)
	case *pb.Change_Spawn:
		return t.spawn(c.Spawn)
	case *pb.Change_End:
		return t.end(c.End)
	case *pb.Change_Detach:
		return t.detach(c.Detach)
	case *pb.Change_Attach:
		return t.attach(c.Attach)
	case *pb.Change_SetObject:
		return t.setObject(c.SetObject)
	case *pb.Change_SetCondition:
		return t.setCondition(c.SetCondition)
	case *pb.Change_SetDependent:
		return t.setDependent(c.SetDependent)
	case *pb.Change_NewGroup:
		return t.newGroup(c.NewGroup)
	case *pb.Change_SetGroup:
		return t.setGroup(c.SetGroup)
	case *pb.Change_DeleteGroup:
		return t.onGroup(c.DeleteGroup, func(_ stage, g *core.Group) error { return g.Delete() })
	case *pb.Change_SetPlayer:
		return t.setPlayer(c.SetPlayer)
	case *pb.Change_Send:
		return t.send(c.Send)
	case *pb.Change_Kick:
		return t.kick(c.Kick)
	case *pb.Change_TickRate:
		return t.setTickRate(int(c.TickRate))
	default:
		return errors.New("the change is empty")
	}
}

func (t *transaction) abandon() {
	for _, undo := range slices.Backward(t.undo) {
		undo()
	}
	if t.called {
		t.rehearsal = nil
	}
}

// perform can write all numbers first, because a value is never written once its object has let go of it.
func (t *transaction) perform() error {
	for _, w := range t.writes {
		w.field.write(w.column, w.to, w.field.Offset, nil)
	}
	for _, step := range t.steps {
		if err := step(stage{World: t.node.World()}); err != nil {
			return err
		}
	}
	if t.tickRate != 0 {
		if err := t.node.SetTickRate(t.tickRate); err != nil {
			return err
		}
	}
	for _, o := range t.edited {
		o.class.core.Edit(o.handle)
	}
	if t.called {
		t.rehearsal.Settle()
	}
	return nil
}

func (t *transaction) reset() {
	clear(t.steps)
	clear(t.undo)
	clear(t.writes)
	t.steps, t.undo, t.writes, t.echoes = t.steps[:0], t.undo[:0], t.writes[:0], nil
	t.edited, t.rows, t.called = t.edited[:0], t.rows[:0], false
	t.tickRate, t.values, t.sends = 0, 0, 0
}

// each calls do for some objects, and has any error name the one that it was for.
func (t *transaction) each(ids []uint32, do func(*object) error) error {
	for _, id := range ids {
		if err := t.on(id, do); err != nil {
			return err
		}
	}
	return nil
}

func (t *transaction) on(id uint32, do func(*object) error) error {
	o, err := t.objects.find(id)
	if err == nil {
		err = do(o)
	}
	if err != nil {
		return refuse(err).of(id)
	}
	return nil
}
