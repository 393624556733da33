package client

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"unsafe"

	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/schema"
)

// Hooks say how a class's instances are made, and hear what happens to them. All are optional.
type Hooks[T any] struct {
	Name string // of the class on the node; by default the Go type's
	// Interpolate keeps each object's recent states, for Class.At.
	Interpolate bool

	// Create makes the instance of an object, given its state, and Client.Info has the rest. The
	// replicated fields are then written to it. If it returns ErrLater it is asked again at each
	// Update, while the object's state and reliable messages wait; of any other error the node is told.
	Create func(h schema.Handle, state *T) (*T, error)

	Spawn func(h schema.Handle, value *T)
	// Change is given a copy of the value from before, valid during the call. It runs with no fields
	// for a root whose subobjects or owner changed.
	Change  func(h schema.Handle, value, old *T, fields Fields)
	Despawn func(h schema.Handle, value *T, why Departure)
	// Resolve runs when an object arrives that a field of this one already names.
	Resolve func(h schema.Handle, value *T, target schema.Handle)
}

// ErrLater is what a factory returns to be asked again, for up to DeferTime.
var ErrLater = errors.New("not yet")

// Departure is why an object left the mirror.
type Departure uint8

// The departures.
const (
	OutOfScope = Departure(wire.OutOfScope) // it may come back, under the same handle
	Destroyed  = Departure(wire.Destroyed)  // also a subobject that the player may no longer see
	TornOff    = Departure(wire.TornOff)    // the game is to keep its copy, which gets no more changes
)

func (d Departure) String() string {
	return map[Departure]string{OutOfScope: "out of scope", Destroyed: "destroyed", TornOff: "torn off"}[d]
}

// Fields is the fields that a change touched. It is valid during the hook.
type Fields struct {
	layout *rep.Layout
	set    bitarray.Set
}

// Has reports whether the field with this name changed, or any part of the struct or array.
func (f Fields) Has(name string) bool {
	for i := range f.set.All() {
		if f.layout.Fields[i].Under(name) {
			return true
		}
	}
	return false
}

// Names lists the fields.
func (f Fields) Names() (names []string) {
	for i := range f.set.All() {
		names = append(names, f.layout.Fields[i].Name)
	}
	return names
}

// Class is the client's objects of one Go type. Their replicated fields are the client's to write, and it uses
// a map's memory again: clone one to keep it past the next Update.
type Class[T any] struct {
	client  *Client
	hooks   Hooks[T]
	typed   typedClass
	olds    []T // of the objects that update has written and changed has not reported yet
	told    int
	scratch T // so that At's result does not escape to the heap
}

// typedClass is the part of a class that does not depend on the type of its instances.
type typedClass struct {
	name        string
	binding     *rep.Binding
	size        int // of an instance
	interpolate bool
	list        []*object

	create    func(*object) error
	update    func(*object) (stored bool)
	spawned   func(*object)
	changed   func(*object)
	despawned func(*object, Departure)
	resolved  func(*object, schema.Handle) // nil if the game does not ask
}

// Mirror keeps an instance of the tagged struct T for each object of that class in the player's scope.
// If a field of T cannot hold what the node sends, the client closes with an error that names it.
func Mirror[T any](c *Client, hooks Hooks[T]) (*Class[T], error) {
	b, err := rep.Describe(reflect.TypeFor[T]())
	if err != nil {
		return nil, fmt.Errorf("class %w", err)
	}
	class := &Class[T]{client: c, hooks: hooks}
	class.typed = typedClass{
		name: cmp.Or(hooks.Name, b.Layout.Name), binding: b, size: int(unsafe.Sizeof(class.scratch)), interpolate: hooks.Interpolate,
		create: class.create, update: class.update, spawned: class.spawned, changed: class.changed, despawned: class.despawned,
	}
	if hooks.Resolve != nil {
		class.typed.resolved = func(o *object, target schema.Handle) { hooks.Resolve(c.mirror.handle(o), (*T)(o.value), target) }
	}
	if err := c.addClass(&class.typed); err != nil {
		return nil, err
	}
	return class, nil
}

func (c *Client) addClass(class *typedClass) error {
	switch {
	case c.classes[class.name] != nil:
		return fmt.Errorf("class %s is mirrored already", class.name)
	case c.busy:
		return fmt.Errorf("class %s cannot be mirrored from inside a hook or a handler", class.name)
	}
	c.clock.on = c.clock.on || class.interpolate
	if c.classes[class.name] = class; c.catalog == nil {
		return nil
	}
	return c.bindClass(class)
}

func (c *Client) bindClass(class *typedClass) error {
	number := slices.IndexFunc(c.catalog.Classes, func(l *rep.Layout) bool { return l.Name == class.name })
	if number <= wire.GoneClass {
		return nil
	}
	b, err := class.binding.Rebind(c.catalog.Classes[number])
	if err != nil {
		return c.incompatible("class %s: %v", class.name, err)
	}
	m := &c.mirror
	class.binding, m.classes[number] = b, class
	if b.AddWeight(); !c.memory.Recount(0) {
		return c.reason
	}
	// Objects that came before the game asked are made at the next Update.
	for _, id := range slices.Sorted(maps.Keys(m.byID)) {
		if o := m.byID[id]; o.class == number {
			o.phase, m.deferred = unmade, append(m.deferred, o.root)
		}
	}
	return nil
}

// instance returns a handle's object if the game has it as an instance of the class, and otherwise nil.
func (c *Client) instance(class *typedClass, h schema.Handle) *object {
	if o := c.mirror.find(h); o != nil && o.value != nil && c.mirror.classes[o.class] == class {
		return o
	}
	return nil
}

// adopt makes a value, which has the object's state, its instance.
func (c *Client) adopt(class *typedClass, o *object, value unsafe.Pointer) {
	o.value, o.place, class.list = value, len(class.list), append(class.list, o)
	if class.interpolate {
		c.remember(o)
	}
}

// refresh writes an object's changes to its instance, and reports whether that has any of those fields.
func (c *Client) refresh(class *typedClass, o *object) (stored bool) {
	stored = class.binding.StoreFields(o.value, o.row, o.changed, c.space)
	if stored && class.interpolate {
		c.remember(o)
	}
	return stored
}

func (class *typedClass) drop(o *object) {
	last := class.list[len(class.list)-1]
	class.list[o.place], last.place = last, o.place
	class.list = class.list[:len(class.list)-1]
}

// Get returns an object's instance, or nil if the client does not have it or it is of another class.
func (c *Class[T]) Get(h schema.Handle) *T {
	if o := c.client.instance(&c.typed, h); o != nil {
		return (*T)(o.value)
	}
	return nil
}

// Len returns the number of instances.
func (c *Class[T]) Len() int { return len(c.typed.list) }

// All yields the instances, in no set order.
func (c *Class[T]) All() iter.Seq2[schema.Handle, *T] {
	return func(yield func(schema.Handle, *T) bool) {
		for _, o := range c.typed.list {
			if !yield(c.client.mirror.handle(o), (*T)(o.value)) {
				return
			}
		}
	}
}

func (c *Class[T]) create(o *object) error {
	value, space := new(T), c.client.space
	c.typed.binding.Store(unsafe.Pointer(value), o.row, space)
	if c.hooks.Create != nil {
		var err error
		if value, err = c.hooks.Create(space.Resolve(o.id), value); err != nil {
			return err
		} else if value == nil {
			return errors.New("its factory returned nil")
		}
		c.typed.binding.Store(unsafe.Pointer(value), o.row, space)
	}
	c.client.adopt(&c.typed, o, unsafe.Pointer(value))
	return nil
}

func (c *Class[T]) update(o *object) (stored bool) {
	if c.hooks.Change != nil {
		c.olds = append(c.olds, *(*T)(o.value))
	}
	if stored = c.client.refresh(&c.typed, o); !stored && c.hooks.Change != nil {
		c.olds = c.olds[:len(c.olds)-1]
	}
	return stored
}

func (c *Class[T]) spawned(o *object) {
	if c.hooks.Spawn != nil {
		c.hooks.Spawn(c.client.mirror.handle(o), (*T)(o.value))
	}
}

func (c *Class[T]) changed(o *object) {
	if c.hooks.Change == nil {
		return
	}
	old := (*T)(o.value)
	if !o.changed.Empty() {
		old = &c.olds[c.told]
		c.told++
	}
	c.hooks.Change(c.client.mirror.handle(o), (*T)(o.value), old, Fields{o.layout, o.changed})
	if c.told == len(c.olds) {
		c.olds, c.told = c.olds[:0], 0
	}
}

func (c *Class[T]) despawned(o *object, why Departure) {
	if c.typed.drop(o); c.hooks.Despawn != nil {
		c.hooks.Despawn(c.client.mirror.handle(o), (*T)(o.value), why)
	}
	o.value = nil
}
