package replay

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/schema"
)

// ignore is a Listener to embed for the news that is of no interest.
type ignore struct{}

func (ignore) Spawned(*Object)               {}
func (ignore) Changed(*Object)               {}
func (ignore) Placed(*Object)                {}
func (ignore) Ended(*Object, frame.Fate)     {}
func (ignore) Message(int, uint64, rep.Rows) {}

type census struct {
	ignore
	objects, messages []int
}

func (c *census) Spawned(o *Object)                        { c.objects[o.Class]++ }
func (c *census) Message(number int, _ uint64, _ rep.Rows) { c.messages[number]++ }

// Describe plays the recording through and writes a summary of it.
func (f *File) Describe(w io.Writer) error {
	c := &census{objects: make([]int, len(f.Catalog.Classes)), messages: make([]int, len(f.Catalog.Messages))}
	s, ticks, most := f.NewState(c), 0, 0
	if err := f.playAll(s, func() error { ticks, most = ticks+1, max(most, len(s.Objects)); return nil }); err != nil {
		return err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "match     %q\nstarted   %s\n", f.Match, f.Started.Format(time.RFC3339))
	fmt.Fprintf(&text, "length    %v, %d ticks, starting at %d a second\n", f.Duration.Round(time.Millisecond), ticks, f.TickRate)
	if f.CutOff {
		text.WriteString("          cut off: it was never finished\n")
	}
	fmt.Fprintf(&text, "file      %d bytes, format version %d\nobjects   at most %d at once\n", f.Size, f.Version, most)
	describe := func(what string, l *rep.Layout, count int) {
		var names []string
		for _, field := range l.Fields {
			names = append(names, field.Name)
		}
		fmt.Fprintf(&text, "%-9s %s × %d: %s\n", what, wire.Printable(l.Name), count, wire.Printable(strings.Join(names, " ")))
	}
	for number, l := range f.Catalog.Classes[wire.GoneClass+1:] {
		describe("class", l, c.objects[wire.GoneClass+1+number])
	}
	for number, m := range f.Catalog.Messages {
		if !m.ToNode {
			describe("message", m.Layout, c.messages[number])
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// line is one event in JSON Lines.
type line struct {
	Tick   uint64         `json:"tick"`
	Time   float64        `json:"time"`
	Event  string         `json:"event"`
	ID     uint64         `json:"id,omitzero"`
	Type   string         `json:"type,omitzero"`
	Root   uint64         `json:"root,omitzero"`
	Static uint64         `json:"static,omitzero"`
	Fields map[string]any `json:"fields,omitzero"`
}

type dumper struct {
	ignore
	state *State
	out   *json.Encoder
	err   error
}

func (d *dumper) write(l line) {
	l.Tick, l.Time = d.state.Tick, math.Round(d.state.Time.Seconds()*1e4)/1e4
	if d.err == nil {
		d.err = d.out.Encode(l)
	}
}

func (d *dumper) values(l *rep.Layout, row rep.Rows) map[string]any {
	if d.err == nil && l.WeighValues(row) > maxMemory {
		d.err = errMemory()
	}
	if d.err != nil {
		return nil
	}
	return l.Values(row)
}

func (d *dumper) object(event string, o *Object) {
	layout := d.state.catalog.Classes[o.Class]
	l := line{Event: event, ID: o.ID, Type: layout.Name, Static: o.Static, Fields: d.values(layout, o.Row)}
	if o.Root != nil {
		l.Root = o.Root.ID
	}
	d.write(l)
}

func (d *dumper) Spawned(o *Object) { d.object("spawn", o) }
func (d *dumper) Changed(o *Object) { d.object("change", o) }

func (d *dumper) Ended(o *Object, fate frame.Fate) {
	d.write(line{Event: []string{"hide", "stop", "destroy", "destroy", "tear-off"}[fate], ID: o.ID})
}

func (d *dumper) Message(number int, on uint64, row rep.Rows) {
	m := d.state.catalog.Messages[number]
	d.write(line{Event: "message", ID: on, Type: m.Name, Fields: d.values(m.Layout, row)})
}

// WriteJSON writes each event of the recording as a line of JSON.
func (f *File) WriteJSON(w io.Writer) error {
	buffered := bufio.NewWriter(w)
	d := &dumper{out: json.NewEncoder(buffered)}
	d.state = f.NewState(d)
	return errors.Join(f.playAll(d.state, func() error { return d.err }), buffered.Flush())
}

// tracer writes a row for each tick at which a placed root appears, changes or is last seen.
type tracer struct {
	ignore
	state   *State
	out     *csv.Writer
	written map[*Object]uint64 // when each last had a row
	due     []*Object
	last    uint64 // the tick before this one
}

func (t *tracer) Spawned(o *Object) { t.Changed(o) }

func (t *tracer) Changed(o *Object) {
	// A position that is never recorded would pile its objects up at the origin.
	p := t.state.catalog.Classes[o.Class].Position
	if o.Root == nil && p != nil && (p.When == schema.Switch || audienceOf(true).Sees(p, o.Row)) {
		t.due = append(t.due, o)
	}
}

func (t *tracer) Ended(o *Object, _ frame.Fate) {
	if at, ok := t.written[o]; ok && at < t.last {
		t.row(o, t.last)
	}
	delete(t.written, o)
}

func (t *tracer) endTick() error {
	for _, o := range t.due {
		if t.state.Objects[o.ID] == o {
			t.row(o, t.state.Tick)
		}
	}
	t.due, t.last = t.due[:0], t.state.Tick
	return t.out.Error()
}

func (t *tracer) row(o *Object, tick uint64) {
	l := t.state.catalog.Classes[o.Class]
	var x [4]float64 // and yaw
	for part := range l.Position.Count {
		x[part] = l.Position.Decimal(o.Row.Words[l.Position.At:], part)
	}
	if i := slices.IndexFunc(l.Fields, func(f rep.Field) bool { return f.Kind == rep.Angle }); i >= 0 {
		x[3] = math.Ldexp(2*math.Pi*float64(int32(o.Row.Words[l.Fields[i].At])), -int(l.Fields[i].Bits))
	}
	var health int64
	if i := slices.IndexFunc(l.Fields, func(f rep.Field) bool { return strings.EqualFold(f.Name, "health") }); i >= 0 {
		health, _ = l.Fields[i].Value(o.Row).(int64)
	}
	record := []string{strconv.FormatUint(tick, 10), strconv.FormatUint(o.ID, 10)}
	for _, v := range x {
		record = append(record, strconv.FormatFloat(v, 'f', -1, 32))
	}
	_ = t.out.Write(append(record, strconv.FormatInt(min(max(health, 0), 255), 10))) // endTick has the error
	t.written[o] = tick
}

// WriteTrace writes the movement of the roots that have a position as a trace for the benchmark. Yaw is
// a class's first angle, and health its integer of that name.
func (f *File) WriteTrace(w io.Writer) error {
	t := &tracer{out: csv.NewWriter(w), written: map[*Object]uint64{}}
	t.state = f.NewState(t)
	err := errors.Join(t.out.Write([]string{"tick", "id", "x", "y", "z", "yaw", "health"}), f.playAll(t.state, t.endTick))
	for _, o := range slices.SortedFunc(maps.Keys(t.written), func(a, b *Object) int { return cmp.Compare(a.ID, b.ID) }) {
		t.Ended(o, frame.Stopped)
	}
	t.out.Flush()
	return cmp.Or(err, t.out.Error())
}
