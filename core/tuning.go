package core

import (
	"math/bits"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
)

// classMotion keeps the Exp-Golomb order of each lane of a class near the best for how its objects
// really move. Each tick it samples a few, and an order moves once a neighbour would have saved
// enough bits.
type classMotion struct {
	lanes  [len(wire.Ages)][]asm.Lane
	saved  [len(wire.Ages)][]saving
	orders [len(wire.Ages)]wire.Orders
	spare  []*history

	offers  int // blocks with changes in this tick
	spacing int // of those that are sampled
	ripe    bool
}

// saving is the bits that the next order down and up would have saved lately.
type saving struct{ down, up int }

const (
	samplesPerTick = 3
	savingToMove   = 16
)

func (c *classMotion) init(l *rep.Layout) {
	for age := range wire.Ages {
		c.saved[age] = make([]saving, len(l.Motion))
		for lane, m := range l.Motion {
			c.lanes[age] = append(c.lanes[age], m.Lane(uint32(1+age/2)))
			c.orders[age] = c.orders[age].With(lane, c.lanes[age][lane].Order)
		}
	}
}

func (c *classMotion) at(h *history, tick uint64, ageIndex int) asm.Motion {
	age := wire.Ages[ageIndex]
	return asm.Motion{Now: h.at(tick), Base: h.at(tick - age), Before: h.at(tick - age - 1), Lanes: c.lanes[ageIndex], Age: int32(age)}
}

// offer samples one of a block's changed rows, if it is this block's turn.
func (c *classMotion) offer(h *history, changed, tick uint64, ages uint8) {
	if c.offers++; (uint64(c.offers)+tick)%uint64(c.spacing) != 0 {
		return
	}
	from := int(tick * 37 % 64)
	row := (from + bits.TrailingZeros64(bits.RotateLeft64(changed, -from))) % 64
	for age := range bitarray.Bits(uint64(ages)) {
		m := c.at(h, tick, age)
		for i, lane := range m.Lanes {
			residual := uint64(lane.Residual(m.Now[i][row], asm.Predict(m.Base[i][row], m.Before[i][row], m.Age)))
			length := func(order uint32) int {
				_, n := asm.Golomb(residual, uint(order))
				return int(n)
			}
			s, now := &c.saved[age][i], length(lane.Order)
			s.down = max(0, s.down+now-length(max(lane.Order, 1)-1))
			s.up = max(0, s.up+now-length(min(lane.Order+1, asm.MaxOrder)))
			c.ripe = c.ripe || max(s.down, s.up) >= savingToMove
		}
	}
}

// retune starts a tick, and returns the orders that hold throughout it.
func (c *classMotion) retune() [len(wire.Ages)]wire.Orders {
	c.offers, c.spacing = 0, max(1, c.offers/samplesPerTick)
	for age := 0; c.ripe && age < len(c.saved); age++ {
		for i, s := range c.saved[age] {
			switch lane := &c.lanes[age][i]; {
			case s.down >= savingToMove:
				lane.Order--
			case s.up >= savingToMove:
				lane.Order++
			default:
				continue
			}
			c.saved[age][i], c.orders[age] = saving{}, c.orders[age].With(i, c.lanes[age][i].Order)
		}
	}
	c.ripe = false
	return c.orders
}
