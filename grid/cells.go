package grid

// Area is a rectangle on the ground, without its upper edges.
type Area struct {
	MinX float32 `json:"minX"`
	MinY float32 `json:"minY"`
	MaxX float32 `json:"maxX"`
	MaxY float32 `json:"maxY"`
}

// Cell is one cell of a grid, to show.
type Cell struct {
	Area
	Resting bool `json:"resting"`
}

// CellOf returns the cell that a place is in, or the zero Cell for no place.
func (g *Grid) CellOf(place Place) Cell {
	if place == 0 {
		return Cell{}
	}
	number, _ := split(place)
	c := g.now.pages[number].cell
	l := &g.now.layers[c.layer]
	minX, maxX := l.edges(c.x)
	minY, maxY := l.edges(c.y)
	return Cell{Area{minX, minY, maxX, maxY}, l.resting}
}

// Covers reports whether a point is over an area.
func (g *Grid) Covers(a Area, at Point) bool {
	x, y := ground(at, g.now.yUp)
	return x >= a.MinX && x < a.MaxX && y >= a.MinY && y < a.MaxY
}
