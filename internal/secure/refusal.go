package secure

import (
	"strings"
	"unicode"
)

const maxReason = 256

// Refusal is a node's authenticated, final no. It matches ErrRefused.
type Refusal struct {
	Reason string // safe to print
}

func (r *Refusal) Error() string { return "the node refused the connection: " + r.Reason }

func (r *Refusal) Unwrap() error { return ErrRefused }

// Printable makes a peer's text safe for a terminal or a log: one line of
// valid UTF-8, at most 256 bytes, with no control characters.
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
	return strings.ToValidUTF8(text[:min(len(text), maxReason)], "")
}
