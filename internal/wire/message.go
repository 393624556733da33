package wire

import (
	"encoding/json"

	"github.com/repnode/repnode/internal/rep"
)

const typeOrder = 2

// Message writes a game's message: its type's number in the catalog, the id of the object that it
// addresses or zero, and its fields.
func (e *Encoder) Message(number int, object uint64, l *rep.Layout, row rep.Rows) {
	e.Number(uint64(number), typeOrder)
	e.ID(object)
	e.Fields(l, row, Whole(Public))
}

// MessageHead reads a message up to its fields.
func (d *Decoder) MessageHead(c *rep.Catalog) (number int, object uint64) {
	return d.Below(len(c.Messages), typeOrder), d.ID()
}

// MaxEncodedSize bounds the bytes that a row takes on the wire, given its limit. Counts, gaps and
// lengths add to what the limit counts, and a map's gaps take no more than a skip.
func MaxEncodedSize(limit int) int { return 2*limit + 64 }

// Control is the kind of a message on the control channel, which is its first byte.
type Control uint8

// The controls.
const (
	// From the node:
	WelcomeControl  Control = iota // a Welcome in JSON
	UnitControl                    // a tick and a record that one packet cannot hold
	TokenControl                   // the text of the next token
	TickRateControl                // ticks a second

	// From a client:
	LevelLoadedControl   // a level's name
	LevelUnloadedControl // a level's name
	SpawnFailedControl   // an object's id, and why its factory failed

	// From a spectator, or a viewer of a replay:
	ViewControl  // x, y, z and range, in decimal with spaces between
	SeekControl  // milliseconds from the start
	SpeedControl // in thousandths
)

// Welcome is the first thing that a node says.
type Welcome struct {
	Player        string `json:"player"`
	Tick          uint64 `json:"tick"`
	TickRate      int    `json:"tickRate"`
	TimeoutMillis int64  `json:"timeoutMillis"` // after which the node gives up on a silent client
	// Resume is a token to come back with, for ResumeMillis after the connection has timed out.
	Resume       string          `json:"resume,omitzero"`
	ResumeMillis int64           `json:"resumeMillis,omitzero"`
	Catalog      json.RawMessage `json:"catalog"`
}

// Control starts a control message.
func (w *Writer) Control(kind Control) { w.Bits(uint64(kind), 8) }

// Control reads the kind of a control message.
func (r *Reader) Control() Control { return Control(r.Bits(8)) }

// Note is the body of each control message but a welcome and a unit.
type Note struct {
	Number uint64
	Text   string
}

// Note writes a whole control message.
func (w *Writer) Note(kind Control, n Note) {
	w.Control(kind)
	w.Number(n.Number, 0)
	w.Blob(clip(n.Text))
}

// Note reads the body of a control message.
func (d *Decoder) Note() Note { return Note{d.Number(0), string(d.Blob(maxTextLength))} }

// Limits of control messages, in bytes.
const (
	MaxNoteSize = maxTextLength + 32
	MaxUnitSize = 64 << 20 // of a welcome too
	// MaxLevelName is the longest name of a level.
	MaxLevelName = maxTextLength
)

// Unit starts a control message that holds a record.
func (w *Writer) Unit(tick uint64) {
	w.Control(UnitControl)
	w.Wide(tick, 64)
}

// Unit reads that start, after its kind.
func (r *Reader) Unit() (tick uint64) { return r.Wide(64) }
