package client

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/schema"
)

// Prediction is the objects of one class that the player owns, as they will be once the node has
// applied the inputs that are on their way.
type Prediction[T, I any] struct {
	// OnCorrection, if set, runs when the node's state of an object is not what was predicted for that
	// tick. It is given the prediction as it was and as it is now, to smooth over the difference.
	OnCorrection func(h schema.Handle, was, now *T)

	class        *Class[T]
	inputs       *Inputs[I]
	step         func(*T, I)
	fixed, lossy *schema.Binding
	poller       schema.Poller
	row          schema.Rows // scratch
	objects      []*predicted[T]
	corrections  int
}

type predicted[T any] struct {
	object      *object
	base, reach uint64 // the tick of the node's state, and that of value
	value       T
	past        [wire.InputWindow]T // by tick, after base
}

// Predict runs the game's step function on each root of the class that the player owns, once for each
// input. When the node's state arrives it starts again from that, and replays the inputs since.
//
// The node's class must be Predicted, and the game must call the same function with the same input.
func Predict[T, I any](class *Class[T], inputs *Inputs[I], step func(value *T, input I)) (*Prediction[T, I], error) {
	b := class.typed.binding
	if !b.Layout.Predicted {
		return nil, fmt.Errorf("class %s is not one that the node has registered as Predicted", class.typed.name)
	}
	p := &Prediction[T, I]{class: class, inputs: inputs, step: step, fixed: b.Fixed(), lossy: b.Lossy(), row: b.Layout.NewRows(1)}
	p.poller.Space, p.poller.Report = class.client.space, func(*schema.Field, schema.Problem) {} // the node reports them
	inputs.predictions = append(inputs.predictions, p)
	return p, nil
}

// Get returns an object's predicted value, or nil if the player does not own it. The value is to read,
// and is good until the next Update.
func (p *Prediction[T, I]) Get(h schema.Handle) *T {
	if o := p.find(p.class.client.mirror.find(h)); o != nil {
		return &o.value
	}
	return nil
}

// Corrections returns how many times a prediction was wrong.
func (p *Prediction[T, I]) Corrections() int { return p.corrections }

func (p *Prediction[T, I]) find(o *object) *predicted[T] {
	if i := slices.IndexFunc(p.objects, func(own *predicted[T]) bool { return own.object == o }); i >= 0 {
		return p.objects[i]
	}
	return nil
}

func (p *Prediction[T, I]) reconcile() {
	p.objects = slices.DeleteFunc(p.objects, func(o *predicted[T]) bool { return o.object.phase == removed || !o.object.owned })
	for _, o := range p.class.list {
		if !o.owned {
			continue
		}
		own := p.find(o)
		if own == nil {
			own = &predicted[T]{object: o}
			p.objects = append(p.objects, own)
		}
		if own.base != o.tick {
			p.rebase(own)
		}
	}
}

func (p *Prediction[T, I]) rebase(own *predicted[T]) {
	c, o, was := p.class.client, own.object, own.value
	copy(p.row.Words, o.row.Words)
	wrong := own.base < o.tick && o.tick <= own.reach && own.reach-o.tick < wire.InputWindow &&
		p.poller.PollOne(p.fixed, p.row, unsafe.Pointer(&own.past[o.tick%wire.InputWindow])).Any() != 0

	// Stored afresh, so that the step cannot change the mirror's collections.
	own.value, own.base, own.reach = *(*T)(o.value), o.tick, o.tick
	p.class.typed.binding.Store(unsafe.Pointer(&own.value), o.row, c.space)
	newest := c.inputs.newest
	for tick := max(o.tick+1, c.inputs.first, newest+1-min(newest+1, wire.InputWindow)); tick <= newest; tick++ {
		p.stepTo(own, tick)
	}
	if !wrong {
		return
	}
	if p.corrections++; p.OnCorrection != nil {
		p.OnCorrection(c.mirror.handle(o), new(was), &own.value)
	}
}

func (p *Prediction[T, I]) advance(tick uint64) {
	for _, own := range p.objects {
		if tick > own.reach {
			p.stepTo(own, tick)
		}
	}
}

// stepTo applies a tick's input, and quantises the result as the node will.
func (p *Prediction[T, I]) stepTo(own *predicted[T], tick uint64) {
	for idle := max(own.reach+1, tick-min(tick, wire.InputWindow)); idle < tick; idle++ { // before the first input
		own.past[idle%wire.InputWindow] = own.value
	}
	value := unsafe.Pointer(&own.value)
	p.poller.PollOne(p.lossy, p.row, value) // for a NaN to be held at
	p.step(&own.value, p.inputs.values[tick%wire.InputWindow])
	p.poller.PollOne(p.lossy, p.row, value)
	p.lossy.Store(value, p.row, p.class.client.space)
	own.past[tick%wire.InputWindow], own.reach = own.value, tick
}
