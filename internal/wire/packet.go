package wire

// Sizes of a packet before encryption, in bytes.
const (
	MaxPacket = 1171
	// MaxPayload is the most that one section carries: a segment, an unreliable message or a record.
	MaxPayload = MaxPacket - 16
	// PacketOverhead is what encryption, UDP and IPv4 add, for counting against a byte rate.
	PacketOverhead = 29 + 28
)

// NodeHeader starts a packet from the node.
type NodeHeader struct {
	Seq  uint16
	Tick uint16 // the low bits of the tick that the packet's state describes
}

// Write writes the header.
func (h NodeHeader) Write(w *Writer) { w.Bits(uint64(h.Seq)|uint64(h.Tick)<<16, 32) }

// ReadNodeHeader reads the header.
func ReadNodeHeader(r *Reader) NodeHeader { return NodeHeader{uint16(r.Bits(16)), uint16(r.Bits(16))} }

// Expand returns the number nearest to near that has these low bits.
func Expand(low uint16, near uint64) uint64 { return near + uint64(int16(low-uint16(near))) }

// AckWindow is how many packets an Ack speaks of.
const AckWindow = 32

// Ack starts a packet from a client. It lists the node's packets whose state the client applied.
type Ack struct {
	Newest uint16
	Mask   uint32 // bit i stands for packet Newest-i
}

// Add lists a packet.
func (a *Ack) Add(seq uint16) {
	if ahead := int16(seq - a.Newest); ahead > 0 || a.Mask == 0 {
		a.Newest, a.Mask = seq, a.Mask<<uint16(ahead)|1
	} else {
		a.Mask |= 1 << uint16(-ahead)
	}
}

// Has reports whether a packet is listed.
func (a Ack) Has(seq uint16) bool { return a.Mask>>(a.Newest-seq)&1 != 0 }

// Write writes the header.
func (a Ack) Write(w *Writer) { w.Bits(uint64(a.Newest)|uint64(a.Mask)<<16, 48) }

// ReadAck reads the header.
func ReadAck(r *Reader) Ack { return Ack{uint16(r.Bits(16)), uint32(r.Bits(32))} }

// Section is the kind of one of the parts that follow a packet's header.
type Section uint8

// The sections.
const (
	End Section = iota // the zeros that pad the last byte read as this
	Record
	Motion
	Segment
	SegmentAck
	Unreliable
	Close
	Extension // a number and a blob; a reader skips those whose number it does not know

	// sectionBits is the size of a Section.
	sectionBits = 3
)

// Section starts a section.
func (w *Writer) Section(s Section) { w.Bits(uint64(s), sectionBits) }

// Section reads the kind of the next section.
func (r *Reader) Section() Section {
	if r.left() < sectionBits {
		return End
	}
	return Section(r.Bits(sectionBits))
}

// Opener writes the header of each packet that a Packer begins.
type Opener interface {
	OpenPacket(w *Writer)
}

// Packer spreads sections over packets, which lie one after another in its buffer.
type Packer struct {
	Writer
	// Pad fills up a packet that is nearly full, since the kernel sends a run of one size as a single buffer.
	Pad bool

	ends   []int // of the finished packets, in bytes
	opener Opener
	limit  int // where the open packet must end, in bits
	mark   int // what total was at Begin
}

// Reset forgets all packets.
func (p *Packer) Reset() {
	p.Writer.Reset()
	p.ends = p.ends[:0]
}

// Begin opens the first packet of a run for one peer.
func (p *Packer) Begin(opener Opener) {
	p.opener, p.mark = opener, p.total()
	p.open()
}

func (p *Packer) open() {
	p.limit = p.Len() + 8*MaxPacket
	p.opener.OpenPacket(&p.Writer)
}

// Finish closes the open packet.
func (p *Packer) Finish() { p.ends = append(p.ends, len(p.Bytes())) }

// Room returns the bits left in the open packet.
func (p *Packer) Room() int { return p.limit - p.Len() }

// Need moves on to a new packet unless the open one has room for n bits.
func (p *Packer) Need(n int) {
	const mostPadding = 8 * 48
	if n <= p.Room() {
		return
	}
	for p.Pad && p.Room() > 0 && p.Room() <= mostPadding {
		p.Bits(0, uint(min(p.Room(), maxBits)))
	}
	p.Finish()
	p.open()
}

func (p *Packer) total() int { return p.end.At + len(p.ends)*PacketOverhead }

// Spent returns the bytes that the run takes on the network so far, while a packet is open.
func (p *Packer) Spent() int { return p.total() + PacketOverhead - p.mark }

// Count returns the number of finished packets.
func (p *Packer) Count() int { return len(p.ends) }

// Packet returns finished packet i.
func (p *Packer) Packet(i int) []byte {
	if i == 0 {
		return p.buf[:p.ends[0]]
	}
	return p.buf[p.ends[i-1]:p.ends[i]]
}

// blobBits is the most that a Blob of at most MaxPayload bytes takes.
func blobBits(b []byte) int { return 17 + 8*len(b) }

// Unreliable writes a section with one message.
func (p *Packer) Unreliable(message []byte) {
	p.Need(sectionBits + blobBits(message))
	p.Section(Unreliable)
	p.Blob(message)
}
