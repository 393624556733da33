package trace

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

type column int

// The columns. Those from colZ on are optional.
const (
	colTick column = iota
	colID
	colX
	colY
	colZ
	colYaw
	colHealth

	columns = iota
)

var columnNames = [columns]string{"tick", "id", "x", "y", "z", "yaw", "health"}

const (
	headerLines = 50 // that are searched for the header
	headerBytes = 64 << 10
	mostBytes   = 2 << 30
	// farthest bounds a coordinate, since a float32 is already coarser than 6 cm there.
	farthest = 1e6
	mostTick = 1e15 // up to which a float64 is exact
)

// table reads the rows under a header.
type table struct {
	header
	text   *io.LimitedReader
	csv    *csv.Reader
	places [columns]int // in a row; negative for a column that is not there

	cells   []string
	line    int
	decimal byte  // the mark that numbers have used so far
	err     error // the first
}

// header is a line, read as the names of the columns.
type header struct {
	line      int
	separator rune
	names     []string
}

func openTable(r io.Reader) (*table, error) {
	text := &io.LimitedReader{R: &newlines{Reader: transform.NewReader(r, unicode.BOMOverride(transform.Nop))}, N: mostBytes}
	lines := bufio.NewReaderSize(text, headerBytes)
	h, err := findHeader(lines)
	if err != nil {
		return nil, err
	}
	t := &table{header: h, text: text, csv: newCSV(lines, h.separator)}
	for c, name := range columnNames {
		if t.places[c] = slices.Index(h.names, name); slices.Contains(h.names[t.places[c]+1:], name) {
			return nil, fmt.Errorf("line %d: the header has a duplicate column %s", h.line, name)
		}
	}
	return t, nil
}

// newlines ends each line with LF, since encoding/csv does not know the lone CR that Excel for Mac can write.
type newlines struct {
	io.Reader
	last byte
}

func (r *newlines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	kept := p[:0]
	for _, b := range p[:n] {
		if b == '\r' {
			kept = append(kept, '\n')
		} else if b != '\n' || r.last != '\r' {
			kept = append(kept, b)
		}
		r.last = b
	}
	return len(kept), err
}

func newCSV(r io.Reader, separator rune) *csv.Reader {
	c := csv.NewReader(r)
	c.Comma, c.FieldsPerRecord, c.ReuseRecord = separator, -1, true
	c.TrimLeadingSpace = separator != '\t' // it would take an empty cell's tab for space
	return c
}

// findHeader reads up to the first line that has all the required names, by any separator.
func findHeader(lines *bufio.Reader) (header, error) {
	var nearest header
	for number := 1; number <= headerLines; number++ {
		line, err := lines.ReadSlice('\n')
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
			return nearest, err
		}
		for _, separator := range ",;\t" {
			names, _ := newCSV(strings.NewReader(strings.ToLower(string(line))), separator).Read() // a title need not parse
			for i := range names {
				names[i] = strings.TrimSpace(names[i])
			}
			if h := (header{number, separator, names}); len(h.missing()) < len(nearest.missing()) {
				nearest = h
			}
		}
		if len(nearest.missing()) == 0 {
			return nearest, nil
		}
	}
	if nearest.line == 0 {
		return nearest, errors.New("no header was found: a trace is CSV text that starts with the columns tick,id,x,y")
	}
	return nearest, fmt.Errorf("line %d: the header has no column %s; it needs tick, id, x and y", nearest.line, strings.Join(nearest.missing(), " or "))
}

func (h header) missing() []string {
	return slices.DeleteFunc(slices.Clone(columnNames[:colZ]), func(name string) bool { return slices.Contains(h.names, name) })
}

// next returns a row, or io.EOF.
func (t *table) next() (id string, row Row, err error) {
	if err := t.readCells(); err != nil {
		return "", row, err
	}
	row = Row{Tick: int64(t.whole(colTick, -mostTick, mostTick)), line: int32(t.line), Z: blank, Yaw: blank, Health: blank}
	if id = t.cell(colID); id == "" {
		t.refuse(colID, "is empty")
	}
	row.X, row.Y = float32(t.number(colX, -farthest, farthest)), float32(t.number(colY, -farthest, farthest))
	if t.cell(colZ) != "" {
		row.Z = float32(t.number(colZ, -farthest, farthest))
	}
	if t.cell(colYaw) != "" {
		row.Yaw = float32(t.number(colYaw, -farthest, farthest))
	}
	if t.cell(colHealth) != "" {
		row.Health = float32(t.whole(colHealth, 0, math.MaxUint8))
	}
	return id, row, t.err
}

// readCells moves on to the next row that is not empty.
func (t *table) readCells() error {
	filled := func(cell string) bool { return strings.TrimSpace(cell) != "" }
	for t.cells = nil; !slices.ContainsFunc(t.cells, filled); {
		var err error
		if t.cells, err = t.csv.Read(); t.text.N == 0 {
			return fmt.Errorf("a trace can have %d GiB", mostBytes>>30)
		}
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf("line %d: %w", t.header.line+bad.StartLine, bad.Err)
		}
		if err != nil {
			return err
		}
	}
	t.line, _ = t.csv.FieldPos(0)
	t.line += t.header.line
	if len(t.cells) > len(t.names) && slices.ContainsFunc(t.cells[len(t.names):], filled) {
		return fmt.Errorf("line %d has %d values, and the header has %d columns", t.line, len(t.cells), len(t.names))
	}
	return nil
}

func (t *table) cell(c column) string {
	if i := t.places[c]; i >= 0 && i < len(t.cells) {
		return strings.TrimSpace(t.cells[i])
	}
	return ""
}

func (t *table) refuse(c column, why string) {
	if t.err == nil {
		t.err = fmt.Errorf("line %d, column %s: %.40q %s", t.line, columnNames[c], t.cell(c), why)
	}
}

func (t *table) number(c column, least, most float64) float64 {
	text, mark := t.cell(c), byte(0)
	if i := strings.IndexAny(text, ".,"); i >= 0 {
		mark = text[i]
	}
	if t.separator != ',' {
		text = strings.Replace(text, ",", ".", 1)
	}
	value, err := strconv.ParseFloat(text, 64)
	switch t.decimal = cmp.Or(t.decimal, mark); {
	case errors.Is(err, strconv.ErrSyntax) || math.IsNaN(value):
		t.refuse(c, "is not a number")
	case mark != 0 && mark != t.decimal:
		t.refuse(c, fmt.Sprintf("has another decimal mark than the %q before it; write numbers without thousands separators", t.decimal))
	case value < least || value > most:
		t.refuse(c, fmt.Sprintf("is not from %.0f to %.0f", least, most))
	}
	return value
}

func (t *table) whole(c column, least, most float64) float64 {
	value := t.number(c, least, most)
	if value != math.Trunc(value) {
		t.refuse(c, "is not a whole number")
	}
	return value
}
