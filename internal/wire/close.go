package wire

import (
	"strings"
	"unicode"
)

// Cause is why a connection ended.
type Cause uint8

// The causes.
const (
	Left         Cause = iota // the client closed it
	TimedOut                  // nothing was heard from the other end
	Kicked                    // by the game
	Replaced                  // the same player joined again
	Shutdown                  // the node stopped
	Refused                   // the node did not admit the player
	Overloaded                // more was queued for it than the limit
	Incompatible              // the two ends cannot understand each other
)

var causeTexts = []string{
	"left", "timed out", "kicked", "replaced by a newer connection", "node shut down", "refused", "overloaded", "incompatible",
}

func (c Cause) String() string { return causeTexts[c%8] }

// Reason is why a connection ended, fit to print.
type Reason struct {
	Cause Cause
	Text  string // may be empty
}

func (r *Reason) Error() string {
	if r.Text == "" {
		return r.Cause.String()
	}
	return r.Cause.String() + ": " + r.Text
}

const (
	causeBits     = 3
	maxTextLength = 512
	maxPrintable  = 256
)

// clip cuts a text to what a reader accepts.
func clip(text string) []byte { return []byte(text[:min(len(text), maxTextLength)]) }

// Printable makes a peer's text safe for a terminal or a log: one line of valid UTF-8, at most 256
// bytes, with no control characters.
func Printable(text string) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsPrint(r):
			return r
		}
		return -1
	}, text)
	return strings.ToValidUTF8(text[:min(len(text), maxPrintable)], "")
}

// Close writes a section that ends the connection.
func (p *Packer) Close(reason *Reason) {
	text := clip(reason.Text)
	p.Need(sectionBits + causeBits + blobBits(text))
	p.Section(Close)
	p.Bits(uint64(reason.Cause), causeBits)
	p.Blob(text)
}

// Close reads that section.
func (d *Decoder) Close() *Reason {
	return &Reason{Cause(d.Bits(causeBits)), Printable(string(d.Blob(maxTextLength)))}
}
