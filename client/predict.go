package client

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/schema"
)

// Prediction is the objects of one class that the player owns, as they will be once the node has
// applied the inputs that are on their way.
type Prediction[T, I any] struct {
	// OnCorrection, if set, runs when the node's state of an object is not what was predicted for that
	// tick. It is given the prediction as it was and as it is now, to smooth over the difference.
	OnCorrection func(h schema.Handle, was, now *T)

	predictor predictor
}

// predictor is the part of a Prediction that does not depend on its types.
type predictor struct {
	newValue  func() unsafe.Pointer
	copy      func(to, from unsafe.Pointer)
	restart   func(value unsafe.Pointer, o *object) // from the node's state
	step      func(value unsafe.Pointer, o *object, tick uint64)
	corrected func(o *object, was, now unsafe.Pointer)

	client       *Client
	class        *typedClass
	fixed, lossy *rep.Binding
	poller       rep.Poller
	row          rep.Rows       // scratch
	was          unsafe.Pointer // scratch
	objects      []*predicted
	byObject     map[*object]*predicted
	corrections  int
}

type predicted struct {
	object      *object
	base, reach uint64 // the tick of the node's state, and that of value
	value       unsafe.Pointer
	past        [wire.InputWindow]unsafe.Pointer // by tick, after base
}

// Predict runs the game's step function on each root of the class that the player owns, once for each
// input. When the node's state arrives it starts again from that, and replays the inputs since.
//
// The node's class must be Predicted, and the game must call the same function with the same input.
func Predict[T, I any](class *Class[T], inputs *Inputs[I], step func(value *T, input I)) (*Prediction[T, I], error) {
	c, p := class.client, new(Prediction[T, I])
	p.predictor = predictor{
		newValue: func() unsafe.Pointer { return unsafe.Pointer(new(T)) },
		copy:     func(to, from unsafe.Pointer) { *(*T)(to) = *(*T)(from) },
		restart: func(value unsafe.Pointer, o *object) {
			// Stored afresh, so that the step cannot change the mirror's collections.
			*(*T)(value) = *(*T)(o.value)
			class.typed.binding.Store(value, o.row, c.space)
		},
		step: func(value unsafe.Pointer, _ *object, tick uint64) {
			step((*T)(value), inputs.values[tick%wire.InputWindow])
		},
		corrected: func(o *object, was, now unsafe.Pointer) {
			if p.OnCorrection != nil {
				p.OnCorrection(c.mirror.handle(o), new(*(*T)(was)), (*T)(now))
			}
		},
	}
	if err := c.addPredictor(&p.predictor, &class.typed); err != nil {
		return nil, err
	}
	return p, nil
}

func (c *Client) addPredictor(p *predictor, class *typedClass) error {
	b := class.binding
	if !b.Layout.Predicted {
		return fmt.Errorf("class %s is not one that the node has registered as Predicted", class.name)
	}
	p.client, p.class, p.fixed, p.lossy, p.row, p.was = c, class, b.Fixed(), b.Lossy(), b.Layout.NewRows(1), p.newValue()
	p.poller.Space, p.poller.Report = *c.space, func(*rep.Field, rep.Problem) {} // the node reports them
	p.byObject, c.inputs.predictors = map[*object]*predicted{}, append(c.inputs.predictors, p)
	return nil
}

// Get returns an object's predicted value, or nil if the player does not own it. The value is to read,
// and is good until the next Update.
func (p *Prediction[T, I]) Get(h schema.Handle) *T {
	if own := p.predictor.byObject[p.predictor.client.mirror.find(h)]; own != nil {
		return (*T)(own.value)
	}
	return nil
}

// Corrections returns how many times a prediction was wrong.
func (p *Prediction[T, I]) Corrections() int { return p.predictor.corrections }

func (p *predictor) reconcile() {
	p.objects = slices.DeleteFunc(p.objects, func(own *predicted) bool {
		lost := own.object.phase == removed || !own.object.owned
		if lost {
			delete(p.byObject, own.object)
		}
		return lost
	})
	for _, o := range p.class.list {
		if !o.owned {
			continue
		}
		own := p.byObject[o]
		if own == nil {
			if !p.client.memory.Take(p.weight()) {
				return
			}
			own = &predicted{object: o, value: p.newValue()}
			for i := range own.past {
				own.past[i] = p.newValue()
			}
			p.objects, p.byObject[o] = append(p.objects, own), own
		}
		if own.base != o.tick && p.client.memory.Take(o.layout.Weigh(o.row, 1)) {
			p.rebase(own)
		}
	}
}

func (p *predictor) rebase(own *predicted) {
	c, o := p.client, own.object
	copy(p.row.Words, o.row.Words)
	wrong := own.base < o.tick && o.tick <= own.reach && own.reach-o.tick < wire.InputWindow &&
		p.poller.PollOne(p.fixed, p.row, own.past[o.tick%wire.InputWindow]).Any() != 0

	p.copy(p.was, own.value)
	p.restart(own.value, o)
	own.base, own.reach = o.tick, o.tick
	newest := c.inputs.newest
	for tick := max(o.tick+1, c.inputs.first, newest+1-min(newest+1, wire.InputWindow)); tick <= newest; tick++ {
		p.stepTo(own, tick)
	}
	if wrong {
		p.corrections++
		p.corrected(o, p.was, own.value)
	}
}

func (p *predictor) advance(tick uint64) {
	for _, own := range p.objects {
		if tick > own.reach {
			p.stepTo(own, tick)
		}
	}
}

// stepTo applies a tick's input, and quantises the result as the node will.
func (p *predictor) stepTo(own *predicted, tick uint64) {
	for idle := max(own.reach+1, tick-min(tick, wire.InputWindow)); idle < tick; idle++ { // before the first input
		p.copy(own.past[idle%wire.InputWindow], own.value)
	}
	value := own.value
	p.poller.PollOne(p.lossy, p.row, value) // for a NaN to be held at
	p.step(value, own.object, tick)
	p.poller.PollOne(p.lossy, p.row, value)
	p.lossy.Store(value, p.row, p.client.space)
	p.copy(own.past[tick%wire.InputWindow], value)
	own.reach = tick
}
