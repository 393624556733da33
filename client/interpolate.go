package client

import (
	"unsafe"

	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/schema"
)

// samples is an object's states that are still to be drawn. They lie side by side, so that drawing one
// misses the cache twice and not for each.
type samples struct {
	times []sampleTime
	words []uint32 // a row of values of fixed size for each time
	first int      // those before it are past
}

type sampleTime struct {
	tick  float64 // from which the state holds
	start float64 // when the object begins to move here from the sample before
}

func (s *samples) clear() { *s = samples{times: s.times[:0], words: s.words[:0]} }

const (
	// longestGlide is the most ticks between two samples that an object is taken to have moved through,
	// as when packets are lost or it is sent at a low rate. Across more, it rested and then set off.
	longestGlide = 8
	maxSamples   = 256
)

// remember adds an object's state to those that are still to be drawn.
func (c *Client) remember(o *object) {
	if o.samples == nil {
		o.samples = new(samples)
	}
	s, render, tick := o.samples, c.clock.render, float64(o.root.tick)
	for s.first+1 < len(s.times) && (s.times[s.first+1].tick <= render || len(s.times)-s.first >= maxSamples) {
		s.first++
	}
	if 2*s.first > len(s.times) { // so that a sample is moved once at most, on average
		s.times, s.words, s.first = append(s.times[:0], s.times[s.first:]...), append(s.words[:0], s.words[s.first*len(o.row.Words):]...), 0
	}
	start := tick - 1
	if len(s.times) > 0 {
		// It cannot start in what has been drawn already, or it would jump.
		if last := s.times[len(s.times)-1].tick; tick-last <= longestGlide {
			start = min(max(last, render), start)
		}
	}
	before := s.weight()
	s.times, s.words = append(s.times, sampleTime{tick, start}), append(s.words, o.row.Words...)
	c.memory.Take(s.weight() - before)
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
func (c *Client) draw(b *rep.Binding, o *object, value unsafe.Pointer) {
	s, render := o.samples, c.clock.render
	if s == nil || render == 0 || float64(o.root.tick) <= render { // it has rested since, as most do
		return
	}
	last := len(s.times) - 1
	i := last
	for i > s.first && s.times[i].tick > render {
		i--
	}
	if i == last {
		return
	}
	from, to, share := s.times[i], s.times[i+1], 0.0
	if render > to.start {
		share = (render - to.start) / (to.tick - to.start)
	}
	span := to.tick - from.tick
	if span > longestGlide {
		span = 1
	}
	width := len(o.row.Words)
	b.Blend(value, s.words[i*width:], s.words[(i+1)*width:], share, span, c.space)
}
