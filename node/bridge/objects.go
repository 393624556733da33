package bridge

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"unsafe"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/node"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

// write is a column of an Update that is waiting.
type write struct {
	field  *field
	column *pb.Column
	to     rows
}

// isFlat reports whether writing the field can wait: it changes no size, and needs no id looked up.
func (f *field) isFlat() bool { return !f.IsPart() && f.Kind != rep.Ref }

// checkColumns is shape.check for some objects.
func (t *transaction) checkColumns(c *class, columns []*pb.Column, ids []uint32) error {
	row, err := c.check(columns, len(ids), &t.objects)
	if err != nil && len(ids) > 0 {
		return refuse(err).of(ids[row])
	}
	return err
}

func (c *class) checkSize(value unsafe.Pointer) error {
	if err := c.core.Check(value); err != nil {
		return refuse(err).in(new(rep.Poller).Largest(c.binding, value))
	}
	return nil
}

func (t *transaction) update(u *pb.Update) error {
	if len(u.Objects) == 0 {
		for _, c := range u.Columns {
			if values(c) > 0 {
				return refusef("the column has values, and the update no objects").in(c.Field)
			}
		}
		return nil
	}
	to := extend(&t.rows, len(u.Objects))
	c, err := t.objects.values(u.Objects, to)
	if err != nil {
		return err
	}
	if err := t.checkColumns(c, u.Columns, u.Objects); err != nil {
		return err
	}
	for i := 0; c.rests && i < len(u.Objects); i++ {
		t.edited = append(t.edited, t.objects.get(u.Objects[i]))
	}
	if c.predicted {
		t.echo(c, u.Objects, u.Columns, to)
	}
	resized := false
	for _, column := range u.Columns {
		f := c.byName[column.Field]
		if f.isFlat() {
			t.writes = append(t.writes, write{f, column, to})
		} else {
			t.overwrite(f, column, to)
			resized = resized || f.IsPart()
		}
	}
	for i := 0; resized && i < len(u.Objects); i++ {
		if err := c.checkSize(to[i]); err != nil {
			return refuse(err).of(u.Objects[i])
		}
	}
	return nil
}

// overwrite writes a column now, with an undo. Collections are replaced rather than changed, so the old
// ones need no deep copy.
func (t *transaction) overwrite(f *field, column *pb.Column, to rows) {
	in := func(row unsafe.Pointer) reflect.Value { return reflect.NewAt(f.Type, unsafe.Add(row, f.Offset)).Elem() }
	old := reflect.MakeSlice(reflect.SliceOf(f.Type), len(to), len(to))
	for i, row := range to {
		old.Index(i).Set(in(row))
	}
	t.undo = append(t.undo, func() {
		for i, row := range to {
			in(row).Set(old.Index(i))
		}
	})
	f.write(column, to, f.Offset, &t.objects)
}

func (t *transaction) spawn(s *pb.Spawn) error {
	c := t.classes[s.ClassName]
	switch n := len(s.Objects); {
	case c == nil:
		return refusef("no class is named %.200q; the Hello has %s", s.ClassName, listed(slices.Sorted(maps.Keys(t.classes)))).of(first(s.Objects))
	case len(s.Roots) != 0 && len(s.Roots) != n || len(s.StaticIds) != 0 && len(s.StaticIds) != n:
		return refusef("%d objects have %d roots and %d static ids: give one for each, or none", n, len(s.Roots), len(s.StaticIds)).of(first(s.Objects))
	}
	// The objects come first and their values after, so that they can name each other.
	var made rows
	for i, id := range s.Objects {
		value, err := t.newValue(c)
		if err == nil {
			err = t.spawnOne(&object{id: id, class: c, value: value}, s, i)
		}
		if err != nil {
			return refuse(err).of(id)
		}
		made = append(made, value)
	}
	return t.fill(c, s.Columns, s.Objects, made)
}

// newValue bounds the memory of a commit that spawns and ends, or attaches, over and over: a few bytes ask
// for a value of any size, and none is freed before the tick ends.
func (t *transaction) newValue(c *class) (unsafe.Pointer, error) {
	most := 2 * cmp.Or(t.config.Node.MaxObjects, node.DefaultObjects)
	if t.values++; t.values > most {
		return nil, refusef("a commit can spawn and attach %d objects, which is twice limits.objects", most)
	}
	return reflect.New(c.typ).UnsafePointer(), nil
}

// fill writes columns to values that the world has not seen.
func (t *transaction) fill(c *class, columns []*pb.Column, ids []uint32, values rows) error {
	if err := t.checkColumns(c, columns, ids); err != nil {
		return err
	}
	if c.write(columns, values, &t.objects); c.predicted {
		t.echo(c, ids, columns, values)
	}
	for i, value := range values {
		if err := c.checkSize(value); err != nil {
			return refuse(err).of(ids[i])
		}
	}
	return nil
}

func (t *transaction) spawnOne(o *object, s *pb.Spawn, i int) (err error) {
	var root *object
	var static *uint64
	switch {
	case o.id == 0:
		return refusef("an object's id cannot be 0")
	case t.objects.get(o.id) != nil:
		return refusef("it is in the world already")
	case len(s.Roots) > 0:
		if root = t.objects.get(s.Roots[i]); root == nil {
			return refusef("its root, object %d, is not in the world", s.Roots[i])
		}
		o.class.rests = true // whenever its root does
	}
	if len(s.StaticIds) > 0 {
		static = &s.StaticIds[i]
	}
	value, rehearsal := o.value, t.rehearsing()
	if o.handle, err = t.rehearsal.Spawn(o.id, o.class.core, value, rehearsal.handle(root), static); err != nil {
		return err
	}
	t.objects.put(o)
	t.undo = append(t.undo, func() { t.objects.remove(o) })
	t.steps = append(t.steps, func(s stage) (err error) {
		o.handle, err = o.class.core.Spawn(value, s.handle(root), static)
		return err
	})
	return nil
}

var endings = []func(*core.World, core.Handle) error{
	(*core.World).Destroy, (*core.World).FlushAndDestroy, (*core.World).TearOff, (*core.World).Stop,
}

func (t *transaction) end(e *pb.End) error {
	end, err := pick("an ending", e.How, endings...)
	if err != nil {
		return err
	}
	return t.each(e.Objects, func(o *object) error {
		err := t.play(func(s stage) error { return end(s.World, s.handle(o)) })
		for id := range t.rehearsal.Ended() {
			ended := t.objects.get(id)
			t.objects.remove(ended)
			t.undo = append(t.undo, func() { t.objects.put(ended) })
		}
		return err
	})
}

func (t *transaction) setValue(o *object, value unsafe.Pointer) {
	old := o.value
	set := func(value unsafe.Pointer) {
		o.value = value
		t.objects.put(o)
	}
	t.undo = append(t.undo, func() { set(old) })
	set(value)
}

func (t *transaction) detach(id uint32) error {
	return t.on(id, func(o *object) error {
		t.setValue(o, nil)
		return t.play(func(s stage) error { return s.class(o.class).Detach(s.handle(o)) })
	})
}

func (t *transaction) attach(a *pb.Attach) error {
	return t.on(a.Object, func(o *object) error {
		value, err := t.newValue(o.class)
		if err != nil {
			return err
		}
		t.setValue(o, value)
		return cmp.Or(
			t.fill(o.class, a.Columns, []uint32{o.id}, rows{value}),
			t.play(func(s stage) error { return s.class(o.class).Attach(s.handle(o), value) }),
		)
	})
}
