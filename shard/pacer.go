package shard

import (
	"time"

	"github.com/repnode/repnode/internal/wire"
)

// pacer holds a connection to its byte rate, and lowers that rate while the link is congested.
//
// Queueing shows as a round trip that stays above the least one seen; the rate then drops below what
// the link delivered, so that the queue drains. Loss alone may be mere noise, so it only holds the
// rate near the most that the link has lately delivered.
type pacer struct {
	credit      int64 // bytes
	stateCredit int64 // what state can take even while messages have run credit into debt
	rate, limit int64 // bytes a second
	filledAt    time.Duration
	ackedAt     time.Duration

	roundTrip, least, leastNow time.Duration // smoothed; without a queue; in this interval
	since                      time.Duration // when this interval began
	delivered                  int64         // bytes, in it
	loss                       int64         // smoothed, as a share of lossScale
	peaks                      [2]int64      // the best delivery rate in this window and the last
	ceiling                    int64         // what the link delivered when it last had a queue
	peakSince                  time.Duration
}

const (
	floorRate   = 8 << 10
	minInterval = 250 * time.Millisecond
	maxQueueing = 100 * time.Millisecond
	peakWindow  = 4 * time.Second
	lossScale   = 1 << 16
	heavyLoss   = lossScale * 15 / 100
	// minBudget lets a packet say something even when the rate allows few of them.
	minBudget = 256
	maxBudget = 256 * wire.MaxPacket
)

func (p *pacer) start(now time.Duration, limit int) {
	*p = pacer{rate: int64(limit), limit: int64(limit), credit: 4 * wire.MaxPacket, filledAt: now, ackedAt: now, since: now}
}

func (p *pacer) setLimit(limit int) {
	if p.rate == p.limit || p.rate > int64(limit) {
		p.rate = int64(limit)
	}
	p.limit = int64(limit)
}

// budget returns the bytes that can be sent now, and those of state that can be whatever else waits.
// Either may be zero.
func (p *pacer) budget(now time.Duration) (all, state int) {
	if now-p.ackedAt > time.Second+2*p.roundTrip {
		p.rate = min(p.rate, floorRate)
	}
	const longest = 2 * IdleInterval
	earned := p.rate * int64(min(now-p.filledAt, longest)/time.Microsecond) / 1e6
	most := max(2*earned, p.rate/16)
	p.credit, p.stateCredit, p.filledAt = min(p.credit+earned, most), min(p.stateCredit+earned/4, max(most/4, minBudget)), now
	if p.credit > 0 {
		all = int(min(max(p.credit, minBudget), maxBudget))
	}
	if p.stateCredit >= minBudget {
		state = int(min(p.stateCredit, maxBudget))
	}
	return all, state
}

func (p *pacer) spend(all, state int) {
	p.credit -= int64(all)
	p.stateCredit = max(p.stateCredit-int64(state), -wire.MaxPacket)
}

func (p *pacer) count(bytes int, arrived bool) {
	if p.loss -= p.loss / 32; arrived {
		p.delivered += int64(bytes)
	} else {
		p.loss += lossScale / 32
	}
}

func (p *pacer) measure(now, roundTrip time.Duration) {
	roundTrip = max(roundTrip, 1)
	if p.least == 0 {
		p.roundTrip, p.least = roundTrip, roundTrip
	}
	if p.leastNow == 0 {
		p.leastNow = roundTrip
	}
	p.roundTrip += (roundTrip - p.roundTrip) / 8
	p.least, p.leastNow, p.ackedAt = min(p.least, roundTrip), min(p.leastNow, roundTrip), now
	if now-p.since >= max(minInterval, p.roundTrip) {
		p.adjust(now)
	}
}

func (p *pacer) adjust(now time.Duration) {
	delivery := p.delivered * 1000 / int64((now-p.since)/time.Millisecond)
	if now-p.peakSince > peakWindow {
		p.peaks, p.peakSince = [2]int64{0, p.peaks[0]}, now
	}
	p.peaks[0] = max(p.peaks[0], delivery)
	switch queue := p.leastNow - p.least; {
	case queue > maxQueueing && p.rate <= floorRate: // not our queue: the path has grown longer
		p.least += queue / 4
	case queue > maxQueueing:
		p.rate, p.ceiling = min(p.rate, delivery*3/4), max(delivery, p.ceiling*7/8)
	case p.loss > heavyLoss:
		p.rate = min(p.rate+p.rate/4, max(p.peaks[0], p.peaks[1])*9/8)
	case p.rate > p.ceiling*3/4 && p.rate < p.ceiling*3/2: // near where it last had to back off
		p.rate += p.rate / 32
	default:
		p.rate += p.rate / 4
	}
	p.rate = min(max(p.rate, floorRate), p.limit)
	p.since, p.delivered, p.leastNow = now, 0, 0
}
