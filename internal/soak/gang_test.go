//go:build e2e && linux

package soak

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/netio"
)

// gang is players with good tokens who write their own packets. They share a socket, each with an address.
type gang struct {
	socket *netio.Socket

	mu      sync.Mutex
	members []*hostile
	packer  wire.Packer
}

type hostile struct {
	name      string
	path      netio.Path
	handshake *secure.Handshake
	session   *secure.Session
	ack       wire.Ack // of all that came
	channels  wire.Channels
	sawState  bool
}

const gangSize = 4

// newGang returns once its members have been sent state.
func newGang(c *crowd) *gang {
	g := new(gang)
	for i := range gangSize {
		name := fmt.Sprint("hostile-", i)
		join := must(secure.ParseJoin(c.invite(name, map[string]any{"room": 0, "watched": true})))
		g.members = append(g.members, &hostile{name: name, path: c.from(i), handshake: must(secure.NewHandshake(join))})
	}
	g.socket = listen(c.t, g.receive)
	sender, start := g.socket.NewSender(), time.Now()
	c.until("the gang joins", func() bool {
		g.mu.Lock()
		defer g.mu.Unlock()
		for _, h := range g.members {
			if h.session != nil {
				sender.Send([]netio.Datagram{g.packet(h, h.ack, h.channels.WriteAcks)})
			} else if hello := h.handshake.Poll(time.Since(start)); hello != nil {
				sender.Send([]netio.Datagram{{Path: h.path, Data: hello}})
			}
		}
		return !slices.ContainsFunc(g.members, func(h *hostile) bool { return !h.sawState })
	})
	c.t.Cleanup(func() { // or the node's Close would wait for them
		g.mu.Lock()
		defer g.mu.Unlock()
		for _, h := range g.members {
			sender.Send([]netio.Datagram{g.packet(h, h.ack, func(p *wire.Packer) { p.Close(new(wire.Reason)) })})
		}
	})
	return g
}

func (g *gang) receive(d netio.Datagram) {
	g.mu.Lock()
	defer g.mu.Unlock()
	h := g.members[d.Path.Local.As4()[3]]
	if h.session == nil {
		h.session = must(h.handshake.Receive(d.Data))
	} else if plain, _, _ := h.session.Open(0, d); plain != nil {
		h.read(plain)
	}
}

// read takes the segments of a packet and their acks, which come before any state.
func (h *hostile) read(plain []byte) {
	d := &wire.Decoder{Reader: wire.NewReader(plain)}
	h.ack.Add(wire.ReadNodeHeader(&d.Reader).Seq)
	for {
		switch section := d.Section(); section {
		case wire.Segment:
			h.channels.ReadSegment(d)
			if in := &h.channels.In[wire.ControlChannel]; must(in.Peek(wire.MaxUnitSize)) != nil {
				in.Take()
			}
		case wire.SegmentAck:
			h.channels.ReadAck(d, time.Since(booted))
		default:
			h.sawState = h.sawState || section == wire.Record
			return
		}
	}
}

type opener wire.Ack

func (o opener) OpenPacket(w *wire.Writer) { wire.Ack(o).Write(w) }

// packet seals the first packet that write makes. The gang is locked.
func (g *gang) packet(h *hostile, ack wire.Ack, write func(*wire.Packer)) netio.Datagram {
	p := &g.packer
	p.Reset()
	p.Begin(opener(ack))
	write(p)
	p.Finish()
	return netio.Datagram{Path: h.path, Data: h.session.Seal(nil, p.Packet(0))}
}

// flood has the members take turns to send what next makes, which is told how many the member has sent.
func (g *gang) flood(next func(h *hostile, sent int) netio.Datagram) flood {
	return flood{socket: g.socket, next: func(i int) netio.Datagram {
		g.mu.Lock()
		defer g.mu.Unlock()
		return next(g.members[i/burst%gangSize], i/(burst*gangSize)*burst+i%burst)
	}}
}

// raw seals a body that was written once, since writing it anew would cost the flood more than the node.
func (h *hostile) raw(body []byte) netio.Datagram {
	var w wire.Writer
	h.ack.Write(&w)
	return netio.Datagram{Path: h.path, Data: h.session.Seal(nil, append(w.Bytes(), body...))}
}

// fill returns as many of a section as a packet has room for after its ack.
func fill(section func(*wire.Packer)) []byte {
	var p wire.Packer
	p.Begin(opener{})
	section(&p)
	const ackBits = 48
	for size := p.Len() - ackBits; p.Room() >= 2*size+32; {
		section(&p)
	}
	return p.Bytes()[ackBits/8:]
}

func encode[T any](number int, message T) []byte {
	b := must(rep.DescribeMessage(reflect.TypeFor[T]()))
	catalog := &rep.Catalog{Messages: make([]rep.Message, number+1), MaxMessageBytes: 64}
	catalog.Messages[number] = rep.Message{Layout: b.Layout, ToNode: true}
	return must(wire.NewMessageType(catalog, number, b, rep.NewSpace()).Encode(0, unsafe.Pointer(&message)))
}

func segment(p *wire.Packer, channel, number int, data []byte) {
	p.Section(wire.Segment)
	p.Bits(uint64(channel), 2)
	p.Bits(uint64(uint16(number)), 16)
	p.Blob(data)
}
