package client

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/internal/wire"
)

const (
	keepAlive = 200 * time.Millisecond
	// flushBytes bounds one burst of reliable data.
	flushBytes = 32 << 10
)

// link is the client's end of the handshake, the encryption and the acks.
type link struct {
	join      secure.Join
	handshake *secure.Handshake
	heardAt   time.Duration
	arrival   time.Duration // of the datagram that is being read
	heard     bool          // a packet, through the session
	tick      uint64        // the newest in a packet
	ack       wire.Ack
	unacked   int // packets that no ack has listed yet
	channels  wire.Channels
	first     uint16           // segment of each
	checksums []wire.Checksums // that are to be sent
	summer    wire.Summer
	packer    wire.Packer

	// A socket's reader sends keep-alives while the game is too busy to call Update.
	sending sync.Mutex
	session *secure.Session
	sentAt  time.Duration
	sealed  []byte
	send    func([]byte)
}

// restart forgets any connection, and begins a handshake.
func (l *link) restart(now time.Duration, join secure.Join) (err error) {
	l.sending.Lock()
	defer l.sending.Unlock()
	l.join, l.heardAt, l.heard, l.session = join, now, false, nil
	l.ack, l.unacked, l.channels = wire.Ack{}, 0, wire.NewChannels(l.first)
	l.handshake, err = secure.NewHandshake(join)
	return err
}

// open returns the packet in a datagram, or nil if it has none. An error is final.
func (l *link) open(now time.Duration, datagram []byte) (plain []byte, refused *Reason) {
	l.sending.Lock()
	defer l.sending.Unlock()
	var reply []byte
	var err error
	if l.session != nil {
		plain, reply, err = l.session.Open(now, secure.Datagram{Data: datagram})
	} else if l.session, err = l.handshake.Receive(datagram); l.session != nil {
		l.heardAt, l.sentAt = now, now-keepAlive
	}
	if len(reply) > 0 {
		l.send(reply)
	}
	if plain != nil {
		l.heardAt = now
	}
	if refusal, ok := errors.AsType[*secure.Refusal](err); ok {
		return nil, &Reason{Cause: Refused, Text: refusal.Reason}
	}
	return plain, nil
}

func (l *link) silence(length time.Duration) string {
	if l.session == nil {
		return l.handshake.Stalled()
	}
	return fmt.Sprintf("nothing was heard from the node for %v", length)
}

// OpenPacket starts a packet for the link's packer.
func (l *link) OpenPacket(w *wire.Writer) { l.ack.Write(w) }

// flush sends all that is due.
func (l *link) flush(now time.Duration, unreliable [][]byte, writeTiming func(*wire.Packer)) {
	if l.session == nil {
		if datagram := l.handshake.Poll(now); datagram != nil {
			l.send(datagram)
		}
		return
	}
	p := &l.packer
	p.Reset()
	p.Begin(l)
	bare := p.Len()
	writeTiming(p)
	l.writeChecksums(p)
	l.channels.WriteAcks(p)
	for _, message := range unreliable {
		p.Unreliable(message)
	}
	for _, channel := range [...]int{wire.ControlChannel, wire.ReliableChannel, wire.BulkChannel} {
		l.channels.WriteSegments(p, channel, now, p.Spent()+flushBytes)
	}
	if p.Len() == bare && l.unacked == 0 {
		l.keepAlive(now)
		return
	}
	l.transmit(now)
}

// transmit finishes the packer's packets and sends them.
func (l *link) transmit(now time.Duration) {
	l.packer.Finish()
	l.unacked = 0
	l.sending.Lock()
	defer l.sending.Unlock()
	for i := range l.packer.Count() {
		l.seal(now, l.packer.Packet(i))
	}
}

func (l *link) seal(now time.Duration, plain []byte) {
	l.sealed, l.sentAt = l.session.Seal(l.sealed[:0], plain), now
	l.send(l.sealed)
}

// keepAlive sends an empty packet if none has gone for a while. Any goroutine may call it.
func (l *link) keepAlive(now time.Duration) {
	l.sending.Lock()
	defer l.sending.Unlock()
	if l.session != nil && now-l.sentAt >= keepAlive {
		l.seal(now, nil)
	}
}

// acknowledge lists a packet, and sends the list before it can outgrow what an ack holds.
func (l *link) acknowledge(now time.Duration, seq uint16) {
	l.ack.Add(seq)
	if l.unacked++; l.unacked == wire.AckWindow/2 {
		l.packer.Reset()
		l.packer.Begin(l)
		l.transmit(now)
	}
}

// sayGoodbye tells the node why the client has gone. Nothing answers that, so it is said thrice.
func (l *link) sayGoodbye(reason *Reason) {
	for i := 0; i < 3 && l.session != nil; i++ {
		l.packer.Reset()
		l.packer.Begin(l)
		l.packer.Close(reason)
		l.transmit(l.heardAt)
	}
}
