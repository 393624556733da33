package shard

import (
	"time"

	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/pool"
)

// timing is a connection's part in its client's clock and inputs.
type timing struct {
	pinged   bool
	ping     wire.Stamp
	pingedAt time.Duration

	arrived bitarray.Set // the ticks to come that have an input, modulo the window; nil before the first
	first   uint64       // the tick of the first
	missed  uint8
	runs    int // that were handed over since the last tick
}

// runsPerTick is how many Inputs sections of one client the owner is handed in a tick.
const runsPerTick = 16

func (c *conn) readExtension(d *wire.Decoder) {
	number, body := d.Extension()
	r, t := wire.NewReader(body), &c.timing
	switch c.timed = true; number {
	case wire.PingExtension:
		t.ping, t.pingedAt, t.pinged = wire.ReadStamp(&r), c.shard.now, true
	case wire.ChecksumsExtension:
		c.readChecksums(&r)
	case wire.InputsExtension:
		if run := wire.ReadInputRun(&r); !r.Failed() && c.state == open && t.runs < runsPerTick {
			c.passInputs(run, body)
		}
	}
	if r.Failed() {
		d.Fail()
	}
}

func (c *conn) passInputs(run wire.InputRun, body []byte) {
	s, t := c.shard, &c.timing
	e := s.Events.Take(eventReserve)
	if e == nil {
		return
	}
	*e = Event{Kind: Inputs, Link: c.link, Data: append(pool.Reuse(e.Data), body...)}
	s.Events.Send(e)
	t.runs++
	newest := wire.Expand(run.Newest, s.seen)
	if t.arrived == nil {
		t.first = newest
		t.arrived.Grow(wire.InputWindow / 64)
	}
	for tick := newest; tick > s.seen && newest-tick < uint64(run.Count) && tick-s.seen < wire.InputWindow; tick-- {
		t.arrived.Add(uint32(tick % wire.InputWindow))
	}
}

// tickInputs counts a tick that had no input, so that the client can send them sooner, and has the
// objects that the client may be predicting sent whether or not they changed.
func (c *conn) tickInputs() {
	t, f := &c.timing, c.shard.frame
	if t.runs = 0; t.arrived == nil {
		return
	}
	if !t.arrived.Has(uint32(f.Tick%wire.InputWindow)) && f.Tick >= t.first {
		t.missed++
	}
	for tick := max(c.shard.seen+1, f.Tick-min(f.Tick, wire.InputWindow)); tick <= f.Tick; tick++ {
		t.arrived.Remove(uint32(tick % wire.InputWindow))
	}
	for _, w := range c.words {
		if own := w.owned & w.live; own != 0 && w.class.Layout.Predicted {
			w.mark(own)
			w.urgent |= own
		}
	}
}

func (c *conn) writePong() {
	s, t := c.shard, &c.timing
	if t.pinged && c.welcomed {
		t.pinged = false
		s.encoder.Start(0)
		wire.Pong{Echo: t.ping, Held: s.now - t.pingedAt, SinceTick: s.now - s.frame.StartedAt, Missed: t.missed}.Write(&s.encoder.Writer)
		s.packer.Extension(wire.PongExtension, &s.encoder.Writer)
	}
}
