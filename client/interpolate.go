package client

import (
	"unsafe"

	"github.com/repnode/repnode/pool"
	"github.com/repnode/repnode/schema"
)

// sample is an object's values of fixed size, from a tick on.
type sample struct {
	tick  float64
	start float64 // when the object begins to move here from the sample before
	words []uint32
}

const (
	// longestGlide is the most ticks between two samples that an object is taken to have moved through,
	// as when packets are lost or it is sent at a low rate. Across more, it rested and then set off.
	longestGlide = 8
	maxSamples   = 256
)

// remember adds an object's state to those that are still to be drawn.
func (c *Client) remember(o *object) {
	if o.samples == nil {
		o.samples = new(pool.Queue[sample])
	}
	q, render, tick := o.samples, c.clock.render, float64(o.root.tick)
	for q.Len() > 1 && (q.At(1).tick <= render || q.Len() >= maxSamples) {
		q.Pop(1)
	}
	start := tick - 1
	if q.Len() > 0 {
		// It cannot start in what has been drawn already, or it would jump.
		if last := q.At(q.Len() - 1).tick; tick-last <= longestGlide {
			start = min(max(last, render), start)
		}
	}
	s := q.Push()
	s.tick, s.start, s.words = tick, start, append(s.words[:0], o.row.Words...)
}

// At returns an object as it is to be drawn: at the clock's Render time, which is a little behind the
// newest state. Floats, angles and rotations are between two of the node's states, by the short way,
// unless the object teleported. It never runs ahead of what the node sent, so nothing drifts. Strings
// and collections are the newest.
//
// It reports false if the client does not have the object. Unless the class's hooks ask to Interpolate,
// it returns the newest state.
func (c *Class[T]) At(h schema.Handle) (value T, ok bool) {
	o := c.client.instance(&c.typed, h)
	if o == nil {
		return value, false
	}
	c.scratch = *(*T)(o.value)
	c.client.draw(c.typed.binding, o, unsafe.Pointer(&c.scratch))
	return c.scratch, true
}

// draw takes a copy of an object's instance back to the render time.
func (c *Client) draw(b *schema.Binding, o *object, value unsafe.Pointer) {
	q, render := o.samples, c.clock.render
	if q == nil || render == 0 {
		return
	}
	i := q.Len() - 1
	for i > 0 && q.At(i).tick > render {
		i--
	}
	from, to, share := q.At(i), q.At(min(i+1, q.Len()-1)), 0.0
	if from != to && render > to.start {
		share = (render - to.start) / (to.tick - to.start)
	}
	span := to.tick - from.tick
	if span > longestGlide {
		span = 1
	}
	b.Blend(value, from.words, to.words, share, span, c.space)
}
