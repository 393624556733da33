package core

import (
	"fmt"
	"math"
	"slices"

	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/frame"
)

// schedule says which objects are due a poll:
//
//	due = (urgent ∪ the set of each wheel for this tick) − idle
type schedule struct {
	wheels []*wheel
	urgent bitarray.Set
	quiet  bitarray.Set // dormant, or in push mode
	idle   bitarray.Set // quiet, and not edited since its last poll
	due    bitarray.Set
}

// wheel is the objects that are polled at one period, spread over its ticks.
type wheel struct {
	sets []bitarray.Set // by tick, modulo the period
	next int
}

// turn is an object's place on a wheel.
type turn struct {
	wheel *wheel
	phase int
}

const minPollRate = 0.01

func checkPollRate(perSecond float64) error {
	if perSecond != 0 && !(perSecond >= minPollRate) {
		return fmt.Errorf("a poll rate of %v is below %v a second", perSecond, minPollRate)
	}
	return nil
}

func (w *World) period(pollRate float64) int {
	if pollRate == 0 {
		return 1
	}
	return max(1, int(math.Round(float64(w.config.TickRate)/pollRate)))
}

func (s *schedule) nextTurn(period int) turn {
	i := slices.IndexFunc(s.wheels, func(w *wheel) bool { return len(w.sets) == period })
	if i < 0 {
		i, s.wheels = len(s.wheels), append(s.wheels, &wheel{sets: make([]bitarray.Set, period)})
	}
	w := s.wheels[i]
	w.next = (w.next + 1) % period
	return turn{w, w.next}
}

// hurry has an object polled in this tick.
func (s *schedule) hurry(index uint32) {
	s.urgent.Add(index)
	s.idle.Remove(index)
}

func (s *schedule) remove(index uint32, t *turn) {
	if t.wheel != nil {
		t.wheel.sets[t.phase].Remove(index)
	}
	*t = turn{}
	s.quiet.Remove(index)
	s.idle.Remove(index)
}

func (s *schedule) findDue(tick uint64) bitarray.Set {
	s.due.CopyFrom(s.urgent)
	for _, w := range s.wheels {
		s.due.Or(w.sets[tick%uint64(len(w.sets))])
	}
	s.due.AndNot(s.idle)
	return s.due
}

// reschedule gives a root and its subobjects a turn. Each is polled at least once more.
func (w *World) reschedule(root uint32, t turn) {
	e := w.entries.At(root)
	rules := entry{turn: t, dormant: e.dormant}
	w.adopt(root, &rules)
	for _, child := range w.draft.Object(root).Tied().Children {
		w.adopt(child, &rules)
	}
}

// adopt gives an object its root's turn and dormancy.
func (w *World) adopt(index uint32, root *entry) {
	e := w.entries.At(index)
	w.schedule.remove(index, &e.turn)
	e.turn = root.turn
	e.turn.wheel.sets[e.turn.phase].Add(index)
	w.schedule.quiet.Put(index, root.dormant || w.blocks[index/64].class.settings.Push)
}

// SetPollRate overrides how many times a second an object is polled. Zero is once each tick.
func (w *World) SetPollRate(h Handle, perSecond float64) error {
	index, err := w.findRoot(h, "SetPollRate")
	if err != nil {
		return err
	}
	if err := checkPollRate(perSecond); err != nil {
		return fmt.Errorf("%v: %w", h, err)
	}
	w.entries.At(index).pollRate = perSecond
	w.reschedule(index, w.schedule.nextTurn(w.period(perSecond)))
	return nil
}

// SetTickRate derives every object's period anew.
func (h *host) SetTickRate(perSecond int) {
	h.config.TickRate, h.schedule.wheels = perSecond, nil
	for number, b := range h.blocks {
		for row := range bitarray.Bits(b.used) {
			index := uint32(64*number + row)
			if o := h.draft.Object(index); o.Root == index && o.Fate == frame.Alive {
				h.reschedule(index, h.schedule.nextTurn(h.period(h.entries.At(index).pollRate)))
			}
		}
	}
}

// Sleep makes an object dormant: after one last poll it costs nothing until Edit, Force or Wake.
func (w *World) Sleep(h Handle) error { return w.setDormant(h, true, "Sleep") }

// Wake undoes Sleep.
func (w *World) Wake(h Handle) error { return w.setDormant(h, false, "Wake") }

func (w *World) setDormant(h Handle, dormant bool, call string) error {
	index, err := w.findRoot(h, call)
	if err == nil {
		e := w.entries.At(index)
		e.dormant = dormant
		w.reschedule(index, e.turn)
	}
	return err
}

// Force polls an object and its subobjects in this tick, whatever their poll rate or dormancy, and
// sends what changed without waiting for its priority. A dormant object stays dormant.
func (w *World) Force(h Handle) error {
	index, err := w.find(h)
	if err != nil {
		return err
	}
	root := w.draft.Object(index).Root
	w.schedule.hurry(root)
	for _, child := range w.draft.Object(root).Tied().Children {
		w.schedule.hurry(child)
	}
	w.announce(root, frame.Forced)
	return nil
}
