//go:build e2e && linux

package soak

import (
	"encoding/binary"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/netio"
	"github.com/repnode/repnode/perf"
)

// Floods from players whose tokens are good.

func TestPlayersWhoAckWhatWasNeverSent(t *testing.T) {
	c := newBystanders(t)
	g := newGang(c)
	c.withstand(g.flood(func(h *hostile, _ int) netio.Datagram {
		return g.packet(h, wire.Ack{Newest: h.ack.Newest + 10_000, Mask: 1<<32 - 1}, func(*wire.Packer) {})
	}))
	left := c.ask(look).Left
	for _, h := range g.members {
		assert.Contains(t, left[h.name], "malformed packet")
	}
}

// Each tick a spark ends that they were told of, and they never confirm that.
func TestPlayersWhoNeverAck(t *testing.T) {
	c := newBystanders(t)
	g := newGang(c)
	f := g.flood(func(h *hostile, _ int) netio.Datagram { return g.packet(h, wire.Ack{}, func(*wire.Packer) {}) })
	f.rate = gangSize * *tickRate
	assert.Empty(t, c.withstand(f).Left, "they were to stay, and be a burden")
}

// They never confirm the answers either, so that those pile up.
func TestPlayersWhoFloodMessages(t *testing.T) {
	c := newBystanders(t)
	g := newGang(c)
	pings := encode(pingNumber, ping{1})
	chatters := fill(func(p *wire.Packer) { p.Unreliable(encode(chatterNumber, chatter{1})) })
	r := c.withstand(g.flood(func(h *hostile, sent int) netio.Datagram {
		if sent%64 != 0 {
			return h.raw(chatters)
		}
		for out := &h.channels.Out[wire.ReliableChannel]; out.Backlog() < wire.MaxPacket*wire.Window; {
			out.Queue(pings)
		}
		return g.packet(h, h.ack, func(p *wire.Packer) {
			h.channels.WriteSegments(p, wire.ReliableChannel, time.Since(booted), p.Spent()+1)
		})
	}))
	t.Logf("%d messages reached the game", r.Messages)
	assert.Positive(t, r.Counters[perf.UnreliableDropped])
	assert.Empty(t, r.Left, "they were to stay, and be a burden")
}

// On two channels they send all but the end of the largest message, and then fill the window behind the gap.
func TestPlayersWhoFloodFragments(t *testing.T) {
	const size, gap = 1024, 64
	c := newBystanders(t)
	g := newGang(c)
	first := append(binary.AppendUvarint(nil, (gap+1)*size), junk(size)...)
	r := c.withstand(g.flood(func(h *hostile, sent int) netio.Datagram {
		channel, number, data := sent%2, sent/2%(gap+2*wire.Window), junk(size)
		switch number {
		case 0:
			data = first
		case gap:
			number++
		}
		return g.packet(h, h.ack, func(p *wire.Packer) { segment(p, channel, number, data) })
	}))
	assert.Empty(t, r.Left, "they were to stay, and be a burden")
}

// The dearest packet to read: hundreds of acks, each of which is compared with a full window of segments.
func TestPlayersWhoFloodSegmentAcks(t *testing.T) {
	c := newBystanders(t)
	g := newGang(c)
	pings := encode(pingNumber, ping{1})
	acks := fill(func(p *wire.Packer) {
		p.Section(wire.SegmentAck)
		p.Bits(uint64(wire.ReliableChannel), 2+16+7) // from segment 0, and none held
	})
	r := c.withstand(g.flood(func(h *hostile, sent int) netio.Datagram {
		if sent%16 != 0 {
			return h.raw(acks)
		}
		if out := &h.channels.Out[wire.ReliableChannel]; out.Backlog() == 0 {
			out.Queue(pings) // whose answers fill that window
		}
		return g.packet(h, h.ack, func(p *wire.Packer) {
			h.channels.WriteSegments(p, wire.ReliableChannel, time.Since(booted), wire.MaxPacket)
		})
	}))
	assert.Empty(t, r.Left, "they were to stay, and be a burden")
}
