package shard

import (
	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/internal/wire"
)

// Abandon tells each client once that its connection has ended, even one that is yet to be adopted. It needs no
// frame and none of the game's code, so it works after a panic in the middle of a Step. Only Abandon may follow it.
func (s *Shard) Abandon(reason *wire.Reason) {
	if s.waiting == nil {
		s.waiting = s.Orders.Receive()
	}
	for ; s.waiting != nil; s.waiting = s.Orders.Receive() {
		if o := s.waiting; o.Kind == Adopt && s.byLink[o.Link] == nil {
			s.conns = append(s.conns, &conn{session: o.Joiner.Session})
		}
	}
	var packer wire.Packer
	for _, c := range s.conns {
		packer.Reset()
		packer.Begin(lastPacket{Seq: uint16(c.flights.next), Tick: uint16(s.seen)})
		packer.Close(reason)
		packer.Finish()
		c.flights.next++
		s.outgoing = append(s.outgoing, secure.Datagram{Path: c.session.Path(), Data: c.session.Seal(nil, packer.Packet(0))})
	}
	s.transmit()
}

// lastPacket opens one that is not remembered.
type lastPacket wire.NodeHeader

func (p lastPacket) OpenPacket(w *wire.Writer) { wire.NodeHeader(p).Write(w) }
