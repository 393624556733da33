package asm

import "math/bits"

// Positions is where a block's objects are, in whole steps: row i starts at Words[i*Stride].
type Positions struct {
	Words  []uint32
	Stride int
	Step   float64
	Flat   bool // there is no Z
}

// At returns the position of a row.
func (p *Positions) At(row int) (x, y, z float32) {
	return Point(p.Words[row*p.Stride:], p.Step, p.Flat)
}

// Point returns the position that starts at words[0].
func Point(words []uint32, step float64, flat bool) (x, y, z float32) {
	if !flat {
		z = float32(float64(int32(words[2])) * step)
	}
	return float32(float64(int32(words[0])) * step), float32(float64(int32(words[1])) * step), z
}

// Fence is where the spheres of one page can be: from Low up to, but not at, High. The last element of each
// is unused.
type Fence struct {
	Low, High [4]float32
}

// Field is pages, with a fence and a bit of Touched for each.
type Field struct {
	Pages   []Page
	Fences  []Fence
	Touched []uint64
}

// Move gives the sphere of each of the rows its position, and notes that its page was touched. A row's sphere
// is number places[row]-1 of all the pages'. It leaves alone, and returns, the rows that have no sphere or
// that would cross their fence.
func Move(f *Field, places *[64]uint32, to *Positions, rows uint64) (left uint64) {
	if rows == 0 {
		return 0
	}
	words := 4 // the assembly reads one that it does not need, which a stamp always is
	if to.Flat {
		words = 2
	}
	if len(f.Fences) < len(f.Pages) || 64*len(f.Touched) < len(f.Pages) || len(to.Words) < (bits.Len64(rows)-1)*to.Stride+words {
		panic("asm: a slice to move by is too short")
	}
	return move(f, places, to, rows)
}

func moveGo(f *Field, places *[64]uint32, to *Positions, rows uint64) (left uint64) {
	pages, fences, touched, from := f.Pages, f.Fences, f.Touched, *to
	for ; rows != 0; rows &= rows - 1 {
		row := bits.TrailingZeros64(rows) & 63
		number, entry := int((places[row]-1)/PageSize), (places[row]-1)%PageSize
		x, y, z := Point(from.Words[row*from.Stride:], from.Step, from.Flat)
		if number >= len(pages) || !fences[number].holds(x, y, z) {
			left |= 1 << row
			continue
		}
		p := &pages[number]
		p.X[entry], p.Y[entry], p.Z[entry] = x, y, z
		touched[number>>6] |= 1 << (number & 63)
	}
	return left
}

func (f *Fence) holds(x, y, z float32) bool {
	return f.Low[0] <= x && x < f.High[0] && f.Low[1] <= y && y < f.High[1] && f.Low[2] <= z && z < f.High[2]
}
