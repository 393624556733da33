package client

import (
	"math"
	"time"

	"github.com/repnode/repnode/internal/wire"
)

// Clock is what a client knows of the node's time and of the link to it.
type Clock struct {
	// Synced says that the node has answered. Until then Tick is just the newest that was heard of.
	Synced bool
	// Tick is the node's time at the last Update, in ticks: tick n starts at n. It never jumps for
	// noise, only when the node has stalled.
	Tick float64
	// Render is the time that Class.At shows. It lags by what the link needs, and never goes back.
	Render float64

	RoundTrip time.Duration
	Jitter    time.Duration // how far a round trip is from that, on average
	Loss      float64       // the share of the node's packets that do not arrive
}

// Clock returns the client's clock. Keeping one costs a few bytes a second, so a client starts to
// at the first call, or when it interpolates or sends inputs.
func (c *Client) Clock() Clock {
	k := &c.clock
	k.on = true
	return Clock{k.synced, k.tick, k.render, seconds(k.roundTrip), seconds(k.jitter), max(k.loss, 0)}
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// clock estimates the node's time from pings. Spans are in seconds, and the node's time in ticks.
//
// It decides which inputs are sent, so its products are converted: that keeps any CPU from fusing them with a sum.
type clock struct {
	on, synced bool
	rate       float64 // ticks a second
	pingedAt   time.Duration

	samples, outliers int
	roundTrip, jitter float64
	origin            float64 // the node's time when the client's was zero, as well as it is known
	smoothOrigin      float64 // which follows that

	packets int
	nextSeq uint16
	loss    float64
	missed  uint8   // inputs, as the node last said
	misses  float64 // lately

	updatedAt           time.Duration
	frame               float64 // between updates
	tick, render, delay float64
	lead                float64 // of inputs, in ticks
}

const (
	pingInterval = 100 * time.Millisecond
	// The estimates are means of all samples up to so many, and then forget the oldest.
	timeSamples = 64
	lossSamples = 512
	// slew is how much faster or slower than real time a clock runs while it is being corrected.
	slew = 0.05
	// snap is how wrong a clock must be to be set rather than corrected.
	snap = 0.25
	// missMemory is for how long missed inputs count.
	missMemory = 5.0
)

// setRate keeps the node's time as it is now, and has it measured anew.
func (k *clock) setRate(now time.Duration, rate int) {
	shift := float64(now.Seconds() * (k.rate - float64(rate)))
	k.origin, k.smoothOrigin, k.rate, k.samples = k.origin+shift, k.smoothOrigin+shift, float64(rate), 0
}

// wantsPing pings with each packet until there are enough samples.
func (k *clock) wantsPing(now time.Duration) bool {
	interval := pingInterval
	if k.samples < timeSamples {
		interval /= 5
	}
	return k.on && now-k.pingedAt >= interval
}

// count notes a packet. A gap counts as lost, and is taken back if it is filled.
func (k *clock) count(seq uint16) {
	gap := int(int16(seq - k.nextSeq))
	if k.packets == 0 {
		gap = 0
	}
	if gap < 0 {
		k.loss -= 1 / float64(min(k.packets, lossSamples))
		return
	}
	k.nextSeq, k.packets = seq+1, k.packets+gap+1
	k.loss += (float64(gap) - float64(float64(gap+1)*k.loss)) / float64(max(min(k.packets, lossSamples), gap+1))
}

// measure takes a pong that came with a tick.
func (k *clock) measure(arrival time.Duration, tick uint64, pong wire.Pong) {
	roundTrip := (pong.Echo.Age(arrival) - pong.Held).Seconds()
	if roundTrip < 0 || roundTrip > Timeout.Seconds() {
		return
	}
	k.misses, k.missed = k.misses+float64(pong.Missed-k.missed), pong.Missed
	// While the game stalls, its time stands at the start of the next tick.
	origin := float64(tick) + min(pong.SinceTick.Seconds()*k.rate, 1) + float64((float64(roundTrip/2)-arrival.Seconds())*k.rate)

	// One slow round trip says little. Several in a row say that the link or the node has changed.
	tolerance := float64(4*k.jitter) + 0.005
	if k.samples >= 8 && (math.Abs(roundTrip-k.roundTrip) > tolerance || math.Abs(origin-k.origin)/k.rate > tolerance) {
		k.jitter += float64((tolerance - k.jitter) / timeSamples)
		if k.outliers++; k.outliers < 4 {
			return
		}
		k.samples = 0
	}
	k.outliers, k.samples = 0, min(k.samples+1, timeSamples)
	n := float64(k.samples)
	if k.samples > 1 {
		k.jitter += (math.Abs(roundTrip-k.roundTrip) - k.jitter) / (n - 1)
	}
	k.roundTrip += (roundTrip - k.roundTrip) / n
	k.origin += (origin - k.origin) / n
}

// advance moves the node's time on to an update.
func (k *clock) advance(now time.Duration, newest uint64) {
	elapsed := (now - k.updatedAt).Seconds()
	k.updatedAt, k.frame = now, k.frame+float64((min(elapsed, 0.1)-k.frame)/8)
	k.misses *= decay(elapsed / missMemory)
	if !k.synced && k.samples == 0 {
		k.tick = float64(newest)
		return
	}
	follow := func(value *float64, target, up, down float64) {
		if gap := target - *value; !k.synced || math.Abs(gap) > snap*k.rate {
			*value = target
		} else {
			*value += min(max(gap, -down*elapsed*k.rate), up*elapsed*k.rate)
		}
	}
	follow(&k.smoothOrigin, k.origin, slew, slew)
	// Too little delay or lead is seen and felt, so both grow faster than they shrink.
	follow(&k.delay, k.wantedDelay(), 4*slew, slew)
	follow(&k.lead, k.wantedLead(), 8*slew, slew)
	k.tick, k.synced = k.smoothOrigin+float64(now.Seconds()*k.rate), true
}

// decay is close to math.Exp(-x), whose last bit differs between architectures.
func decay(x float64) float64 { return 1 / (1 + float64(x*(1+float64(x*(0.5+x/6))))) }

// advanceRender moves the render time on. It stays on the steps that an input can name, so that the
// node can rewind to just what was drawn.
func (k *clock) advanceRender() {
	if k.synced {
		k.render = max(k.render, math.Floor((k.tick-k.delay)*wire.LagUnit)/wire.LagUnit)
	}
}

// oneWay returns the time within which nearly all packets make it across.
func (k *clock) oneWay() float64 {
	jitter := k.jitter
	if k.samples < 8 { // too few to tell
		jitter = max(jitter, k.roundTrip/10)
	}
	return float64(k.roundTrip/2) + float64(2*jitter) + 0.002
}

// copies returns how many times something must be sent for all but one in some thousands to arrive.
func (k *clock) copies() int {
	switch {
	case k.loss > 0.015 || k.packets < 100:
		return 3
	case k.loss > 0.001 || k.misses >= 1:
		return 2
	default:
		return 1
	}
}

// wantedDelay is enough for the tick after the render time to have arrived, or the next if that was lost.
func (k *clock) wantedDelay() float64 {
	return float64(k.oneWay()*k.rate) + 1 + float64(float64(k.copies()-1)/2)
}

// resendAfter is the least time between two copies of an input, in ticks.
const resendAfter = 0.4

// wantedLead is enough for each copy of an input to arrive in time, and more while the node misses
// inputs all the same.
func (k *clock) wantedLead() float64 {
	frame := max(k.frame*k.rate, 0.01)
	spacing := math.Ceil(resendAfter/frame) * frame
	return float64(k.oneWay()*k.rate) + frame + float64(float64(k.copies()-1)*spacing) + min(max(k.misses-2, 0)/2, 4)
}
