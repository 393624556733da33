package rep

import (
	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/schema"
)

// Point returns the position of the row that starts at words[0]. The layout must have one.
func (l *Layout) Point(words []uint32) (p schema.Vec3) {
	f := l.Position
	p.X, p.Y, p.Z = asm.Point(words[f.At:], f.Step, f.Count == 2)
	return p
}

// Positions is Point for all of some rows.
func (l *Layout) Positions(rows Rows) asm.Positions {
	f := l.Position
	return asm.Positions{Words: rows.Words[f.At:], Stride: l.Words, Step: f.Step, Flat: f.Count == 2}
}
