package wire

import "time"

// The numbers of Extension sections. A client may use none of them.
const (
	PingExtension = iota
	PongExtension
	InputsExtension
	AuditExtension
	ChecksumsExtension
)

// Extension writes an Extension section around what body holds.
func (p *Packer) Extension(number uint64, body *Writer) {
	data := body.Bytes()
	p.Need(sectionBits + 16 + blobBits(data))
	p.Section(Extension)
	p.Number(number, 0)
	p.Blob(data)
}

// Extension reads an Extension section. The body is valid until the decoder's next Blob.
func (d *Decoder) Extension() (number uint64, body []byte) { return d.Number(0), d.Blob(MaxPayload) }

// Stamp is the low bits of a client's time in microseconds.
type Stamp uint32

// StampOf returns the stamp of a time.
func StampOf(t time.Duration) Stamp { return Stamp(t / time.Microsecond) }

// Age returns how long before now the stamp was made.
func (s Stamp) Age(now time.Duration) time.Duration {
	return time.Duration(StampOf(now)-s) * time.Microsecond
}

// Write writes the stamp, which is all of a ping.
func (s Stamp) Write(w *Writer) { w.Bits(uint64(s), 32) }

// ReadStamp reads a stamp.
func ReadStamp(r *Reader) Stamp { return Stamp(r.Bits(32)) }

// Pong answers a client's newest ping.
type Pong struct {
	Echo      Stamp
	Held      time.Duration // from the ping's arrival until this was written
	SinceTick time.Duration // from the start of the packet's tick until then
	Missed    uint8         // ticks so far that had no input in time
}

const microsOrder = 12

// Write writes the pong.
func (p Pong) Write(w *Writer) {
	p.Echo.Write(w)
	w.Number(uint64(max(p.Held, 0)/time.Microsecond), microsOrder)
	w.Number(uint64(max(p.SinceTick, 0)/time.Microsecond), microsOrder)
	w.Bits(uint64(p.Missed), 8)
}

// ReadPong reads a pong.
func ReadPong(r *Reader) Pong {
	micros := func() time.Duration { return time.Duration(min(r.Number(microsOrder), 1<<40)) * time.Microsecond }
	return Pong{ReadStamp(r), micros(), micros(), uint8(r.Bits(8))}
}

// Limits of inputs.
const (
	MaxInputSize = 64 // as rep.Layout counts it
	MaxInputRun  = 8  // inputs in one section
	// InputWindow is how many ticks ahead of the node an input can be.
	InputWindow = 128
	// LagUnit is how many parts of a tick an input's lag is counted in.
	LagUnit = 256
)

// InputRun starts an Inputs section: Count inputs follow, the first for tick Newest and each next for
// the tick before.
type InputRun struct {
	Newest uint16
	Count  int
}

// Write writes the start.
func (run InputRun) Write(w *Writer) { w.Bits(uint64(run.Newest)|uint64(run.Count-1)<<16, 19) }

// ReadInputRun reads the start.
func ReadInputRun(r *Reader) InputRun { return InputRun{uint16(r.Bits(16)), int(r.Bits(3)) + 1} }

// Input is one tick's input.
type Input struct {
	Lag     uint64 // how far before its tick the client was drawing, in LagUnits
	Message []byte
}

const lagOrder = 10

// Write writes an input after another, or after the zero Input.
func (in Input) Write(w *Writer, previous Input) {
	w.Number(in.Lag, lagOrder)
	same := string(in.Message) == string(previous.Message)
	if w.Bool(same); !same {
		w.Blob(in.Message)
	}
}

// Next reads the input after this one in its place.
func (in *Input) Next(r *Reader) {
	if in.Lag = r.Number(lagOrder); !r.Bool() {
		in.Message = r.Blob(in.Message, MaxEncodedSize(MaxInputSize))
	}
}
