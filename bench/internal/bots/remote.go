// Package bots is the benchmark's clients, and the check that their mirrors are right.
//
// They live at the far end of a pair of pipes, normally in a process of their own, so that their
// memory and their garbage are not taken for the node's. [Serve] is that end and [Remote] is the
// node's. The bots run their own model of the scene, and are told nothing of the node's world but when
// it starts and stops.
package bots

import (
	"bufio"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/repnode/repnode/bench/scene"
)

// Order is what the bots are told between ticks. Its zero value only asks for a Report.
type Order struct {
	Setup   *Setup // in the first order
	Invites []Invite
	Start   uint64 // the node's first tick in which the scene moves and links lose datagrams
	Stop    uint64 // its first in which they no longer do
	Audit   bool   // compare each whole mirror with the stopped scene
}

// Setup is what holds for a whole run.
type Setup struct {
	Spec         scene.Spec
	Loss         float64
	LongestDelay time.Duration // of any round trip

	// If the node has an address, each bot reaches it by a socket, and Epoch is when its clock began.
	Addr  string
	Epoch time.Time
}

// Invite adds the bot of the next player.
type Invite struct {
	Join      string
	RoundTrip time.Duration
}

// Report is the answer to an Order. Its counts are over all bots, since the start.
type Report struct {
	Joined   int
	Rounds   uint64 // in which each bot read and answered
	Visible  uint64 // roots in mirrors, summed over the rounds
	Updates  uint64
	Checked  uint64 // states that were compared with the model
	Messages uint64 // received
	BytesUp  uint64 // of whole datagrams
	Arrival  *Arrival

	Failure   string // why the bots cannot run
	Wrong     string // the first thing that should never have happened
	Unsettled string // the first difference that this order's audit found
}

// Batch is datagrams to or from the bots, each with its bot's number.
type Batch []byte

// Add appends a datagram.
func (b Batch) Add(bot int, datagram []byte) Batch {
	return append(binary.LittleEndian.AppendUint32(b, uint32(bot<<16|len(datagram))), datagram...)
}

// All yields the datagrams.
func (b Batch) All() iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for rest := b; len(rest) > 0; {
			head := binary.LittleEndian.Uint32(rest)
			end := 4 + head&0xffff
			if !yield(int(head>>16), rest[4:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

// The first byte of what the node's end sends.
const (
	kindOrder = iota // an Order, which a Report answers
	kindTick         // a time and a Batch, which another answers unless the bots have sockets
)

// pipe is either end. Ticks are framed by hand, because gob allocates.
type pipe struct {
	in      *bufio.Reader
	out     *bufio.Writer
	decoder *gob.Decoder
	encoder *gob.Encoder
	head    [12]byte
	batch   Batch
}

func newPipe(r io.Reader, w io.Writer) pipe {
	in, out := bufio.NewReader(r), bufio.NewWriter(w)
	return pipe{in: in, out: out, decoder: gob.NewDecoder(in), encoder: gob.NewEncoder(out)}
}

func (p *pipe) writeValue(value any) error {
	if err := p.encoder.Encode(value); err != nil {
		return err
	}
	return p.out.Flush()
}

// writeTick sends batches as one. A bufio.Writer keeps its first error for Flush.
func (p *pipe) writeTick(now time.Duration, batches ...Batch) error {
	size := 0
	for _, b := range batches {
		size += len(b)
	}
	binary.LittleEndian.PutUint64(p.head[:], uint64(now))
	binary.LittleEndian.PutUint32(p.head[8:], uint32(size))
	_, _ = p.out.Write(p.head[:])
	for _, b := range batches {
		_, _ = p.out.Write(b)
	}
	return p.out.Flush()
}

// readTick returns a batch that is valid until the next call.
func (p *pipe) readTick() (time.Duration, Batch, error) {
	if _, err := io.ReadFull(p.in, p.head[:]); err != nil {
		return 0, nil, err
	}
	size := int(binary.LittleEndian.Uint32(p.head[8:]))
	p.batch = slices.Grow(p.batch[:0], size)[:size]
	_, err := io.ReadFull(p.in, p.batch)
	return time.Duration(binary.LittleEndian.Uint64(p.head[:])), p.batch, err
}

// Remote is the bots as the node's process sees them.
type Remote struct{ pipe }

// NewRemote returns the near end of pipes that lead to Serve, for so many bots.
func NewRemote(pipes io.ReadWriter, bots int) *Remote {
	const roomPerBot = 512 // many times what one sends in a tick, so that the batch never has to grow
	r := &Remote{newPipe(pipes, pipes)}
	r.batch = make(Batch, 0, bots*roomPerBot)
	return r
}

// Ask gives an order and waits for the report.
func (r *Remote) Ask(order Order) (report Report, err error) {
	_ = r.out.WriteByte(kindOrder)
	if err = r.writeValue(order); err == nil {
		err = r.decoder.Decode(&report)
	}
	if report.Failure != "" {
		return report, fmt.Errorf("the bots cannot run: %s", report.Failure)
	}
	return report, lost(err)
}

// Tick tells the bots that the node has ticked, and hands over what it sent. It allocates nothing.
func (r *Remote) Tick(now time.Duration, sent ...Batch) error {
	_ = r.out.WriteByte(kindTick)
	return lost(r.writeTick(now, sent...))
}

// Answers waits for what bots without sockets have sent that arrives by the next tick. It allocates
// nothing, and the batch is valid until the next call.
func (r *Remote) Answers() (Batch, error) {
	_, batch, err := r.readTick()
	return batch, lost(err)
}

func lost(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the bots have stopped: %w", err)
}
