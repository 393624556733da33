// Package trace reads recorded movement from a CSV file. docs/benchmark.md gives the format.
//
// The order of the rows has no effect on the result. An error names the line, and the column and value
// where there is one.
package trace

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
)

// The most that a trace can have.
const (
	mostTicks = 1_000_000 // from its first to its last
	mostIDs   = 1_000_000
	mostRows  = 20_000_000
)

// Trace is the movement of some objects.
type Trace struct {
	Tracks     []Track // by their first tick, and then by id
	Ticks      int
	MostAtOnce int // objects in one tick
}

// Track is one object, which exists from its first row to its last.
type Track struct {
	ID   string
	Rows []Row // by tick
}

// Row is an object's state from one tick on. The first tick of a Trace is 0.
type Row struct {
	Tick                 int64
	X, Y, Z, Yaw, Health float32
	line                 int32
}

// Load reads a file.
func Load(path string) (*Trace, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	t, err := Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

// Read reads a whole trace.
func Read(r io.Reader) (*Trace, error) {
	table, err := openTable(r)
	if err != nil {
		return nil, err
	}
	c := collector{byID: map[string]int{}}
	for {
		id, row, err := table.next()
		if errors.Is(err, io.EOF) {
			return c.finish()
		}
		if err == nil {
			err = c.add(id, row)
		}
		if err != nil {
			return nil, err
		}
	}
}

// collector sorts rows into tracks.
type collector struct {
	tracks      []Track
	byID        map[string]int
	rows        int
	first, last Row
}

func (c *collector) add(id string, row Row) error {
	i, known := c.byID[id]
	if !known {
		i, id = len(c.tracks), strings.Clone(id) // or it would keep its whole line
		c.byID[id], c.tracks = i, append(c.tracks, Track{ID: id})
	}
	c.tracks[i].Rows = append(c.tracks[i].Rows, row)
	if c.rows++; c.rows == 1 || row.Tick < c.first.Tick {
		c.first = row
	}
	if c.rows == 1 || row.Tick > c.last.Tick {
		c.last = row
	}
	switch {
	case c.last.Tick-c.first.Tick >= mostTicks:
		return fmt.Errorf("line %d, column tick: %d is too far from %d on line %d: a trace can span %d ticks, which count frames, not time",
			c.last.line, c.last.Tick, c.first.Tick, c.first.line, mostTicks)
	case len(c.tracks) > mostIDs:
		return fmt.Errorf("line %d, column id: %.40q is one more than the %d ids that a trace can have", row.line, id, mostIDs)
	case c.rows > mostRows:
		return fmt.Errorf("line %d: a trace can have %d rows", row.line, mostRows)
	}
	return nil
}

func (c *collector) finish() (*Trace, error) {
	if c.rows == 0 {
		return nil, errors.New("there are no rows under the header")
	}
	t := &Trace{Tracks: c.tracks, Ticks: int(c.last.Tick-c.first.Tick) + 1}
	growth := map[int64]int{} // in the number of objects, by tick
	for _, track := range t.Tracks {
		if err := track.arrange(c.first.Tick); err != nil {
			return nil, err
		}
		growth[track.Rows[0].Tick]++
		growth[track.Rows[len(track.Rows)-1].Tick+1]--
	}
	alive := 0
	for _, tick := range slices.Sorted(maps.Keys(growth)) {
		alive += growth[tick]
		t.MostAtOnce = max(t.MostAtOnce, alive)
	}
	// Shorter ids come first, so that 9 is before 10.
	slices.SortFunc(t.Tracks, func(a, b Track) int {
		return cmp.Or(cmp.Compare(a.Rows[0].Tick, b.Rows[0].Tick), cmp.Compare(len(a.ID), len(b.ID)), cmp.Compare(a.ID, b.ID))
	})
	return t, nil
}

// arrange orders the rows, counts their ticks from the origin, and fills in their blanks.
func (t Track) arrange(origin int64) error {
	slices.SortFunc(t.Rows, func(a, b Row) int { return cmp.Or(cmp.Compare(a.Tick, b.Tick), cmp.Compare(a.line, b.line)) })
	before := Row{Tick: -1}
	for i := range t.Rows {
		r := &t.Rows[i]
		if r.Tick-origin == before.Tick {
			return fmt.Errorf("line %d: id %.40q has a duplicate row for tick %d; the first is on line %d", r.line, t.ID, r.Tick, before.line)
		}
		r.Tick, r.Z, r.Yaw, r.Health = r.Tick-origin, held(r.Z, before.Z), held(r.Yaw, before.Yaw), held(r.Health, before.Health)
		before = *r
	}
	return nil
}

// blank stands for an optional value that a row does not give.
var blank = float32(math.NaN())

func held(value, before float32) float32 {
	if math.IsNaN(float64(value)) {
		return before
	}
	return value
}
