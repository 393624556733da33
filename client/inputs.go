package client

import (
	"errors"
	"fmt"
	"reflect"
	"time"
	"unsafe"

	"github.com/repnode/repnode/internal/wire"
)

// Inputs is the client's stream of inputs.
type Inputs[I any] struct {
	client *Client
	values [wire.InputWindow]I // by tick, as the node will get them
}

// inputStream is the part of Inputs that does not depend on their type.
type inputStream struct {
	update func() // nil if the game sends none
	// sample takes the game's input for a tick, and returns where it is kept.
	sample     func(tick uint64) unsafe.Pointer
	typ        *wire.MessageType
	decoder    wire.Decoder
	predictors []*predictor

	first, newest uint64 // ticks; there is an input for each from one to the other
	sent          uint64
	sentAt        time.Duration
	window        [wire.InputWindow]wire.Input
}

// SendInputs has the client call sample, from Update, once for each of the node's ticks, early enough
// for the result to be there in time. It is sent several times over. Inside sample, Class.At still shows
// what was last drawn. A value that is out of range is clamped, and a NaN is zero.
func SendInputs[I any](c *Client, sample func() I) (*Inputs[I], error) {
	t, err := c.sendType(reflect.TypeFor[I]())
	switch {
	case err != nil:
		return nil, err
	case sample == nil:
		return nil, fmt.Errorf("input %s: sample is nil", t.Name)
	}
	in := &Inputs[I]{client: c}
	err = c.startInputs(t.MessageType, func(tick uint64) unsafe.Pointer {
		value := &in.values[tick%wire.InputWindow]
		*value = sample()
		return unsafe.Pointer(value)
	})
	if err != nil {
		return nil, err
	}
	return in, nil
}

func (c *Client) startInputs(t *wire.MessageType, sample func(tick uint64) unsafe.Pointer) error {
	switch {
	case !t.Input || t.Parts > 0 || t.Size > wire.MaxInputSize:
		return fmt.Errorf("%s is a message, not the node's input", t.Name)
	case c.inputs.update != nil:
		return errors.New("the client sends inputs already")
	}
	c.inputs.update, c.inputs.sample, c.inputs.typ, c.clock.on = c.makeInputs, sample, t, true
	return nil
}

// Tick returns the tick of the newest input, which is the tick that predictions are of.
func (in *Inputs[I]) Tick() uint64 { return in.client.inputs.newest }

func (c *Client) makeInputs() {
	s := &c.inputs
	for _, p := range s.predictors {
		p.reconcile()
	}
	if !c.clock.synced {
		return
	}
	due := min(uint64(max(c.clock.tick+c.clock.lead, 0)), c.link.tick+wire.InputWindow/2)
	// Inputs that could no longer be in time are not made.
	if late := uint64(max(c.clock.tick+float64(c.clock.roundTrip/2*c.clock.rate), 0)); s.newest == 0 || s.newest < late && due > s.newest+wire.MaxInputRun {
		s.first, s.newest = due+1, due
	}
	for s.newest < due && c.reason == nil {
		s.make(c, s.newest+1)
		s.newest++
		for _, p := range s.predictors {
			p.advance(s.newest)
		}
	}
}

func (s *inputStream) make(c *Client, tick uint64) {
	value := s.sample(tick)
	message, _ := s.typ.Encode(0, value) // an input is small, and its problems are mended
	kept := &s.window[tick%wire.InputWindow]
	*kept = wire.Input{Message: append(kept.Message[:0], message...)}
	if c.clock.render > 0 {
		kept.Lag = uint64(max(float64(tick)-c.clock.render, 0) * wire.LagUnit)
	}
	s.decoder.Reader = wire.NewReader(message)
	s.decoder.MessageHead(c.catalog)
	s.typ.Decode(&s.decoder, value, c.space)
}

// write sends the newest inputs if there is a new one, or if it is time for another copy.
func (s *inputStream) write(c *Client, p *wire.Packer) {
	k := &c.clock
	again := k.copies() > 1 && (c.now-s.sentAt).Seconds()*k.rate >= resendAfter
	if s.newest <= c.link.tick || s.newest < s.first || s.newest == s.sent && !again {
		return
	}
	const older = 3 // that go again with each new one
	count := min(s.newest-min(s.sent, s.newest)+older, s.newest-s.first+1, s.newest-c.link.tick, wire.MaxInputRun)
	s.sent, s.sentAt = s.newest, c.now
	w, previous := &c.extension, wire.Input{}
	w.Reset()
	wire.InputRun{Newest: uint16(s.newest), Count: int(count)}.Write(w)
	for back := range count {
		in := s.window[(s.newest-back)%wire.InputWindow]
		in.Write(w, previous)
		previous = in
	}
	p.Extension(wire.InputsExtension, w)
}
