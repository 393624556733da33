// Package grid finds which objects came within their cull distance of a view, and which left it.
//
// Objects lie in pages, and pages belong to square cells on the ground plane. Cells are hashed, so
// the world has no bounds, and come in layers by cull distance, so their size needs no tuning. An
// object keeps its entry until it changes cell; that lets a [Watcher] keep last tick's answer for a
// page as a mask, and report only the difference.
//
// One goroutine writes a [Grid] and publishes [Snapshot]s, which any number of Watchers read.
package grid

import (
	"math"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bitarray"
)

// Point is a position.
type Point struct{ X, Y, Z float32 }

// Snapshot is a grid at one tick. It is read-only until it is handed to Grid.Edit again.
type Snapshot struct {
	tick    uint64
	yUp     bool
	spheres []asm.Page
	objects [][asm.PageSize]uint32 // of the spheres
	pages   []page
	changed []uint64 // by page: when a resting page last did
	buckets []uint32 // by hash of cell: the first page, plus one

	layers       []layer
	layersAt     uint64    // when a layer last came into use, went out of it or grew in reach
	restingAt    uint64    // when any resting page last changed
	restingReach float32   // the largest cull distance of any
	stirred      []uint32  // the resting pages that changed at this tick
	opened       []opening // that some watcher may not know of

	staleSpheres, stalePages bitarray.Set // what Edit must copy
}

type page struct {
	cell
	next     uint32 // in its bucket, plus one
	openedAt uint64
}

// layer is the objects whose cull distances have the same power of two, and that move or rest.
type layer struct {
	exponent int
	resting  bool
	side     float64 // of a cell
	reach    float32 // the largest cull distance that was in it
	pages    int
}

type cell struct {
	layer, x, y int32
}

type opening struct {
	cell
	page uint32
	tick uint64
}

const (
	bucketsPerSide = 128
	// Cells past this are merged with the last, so that a float32 holds every cell's edge.
	lastCell = 1 << 22
)

func (c cell) bucket() int32 {
	const mask = bucketsPerSide - 1
	return (c.x+37*c.layer)&mask*bucketsPerSide + (c.y+59*c.layer)&mask
}

// ground returns a point's two horizontal coordinates.
func ground(p Point, yUp bool) (x, y float32) {
	if yUp {
		return p.X, p.Z
	}
	return p.X, p.Y
}

func (l *layer) cellOf(coordinate float64) int32 {
	return int32(min(max(math.Floor(coordinate/l.side), -lastCell), lastCell))
}
