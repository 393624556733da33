package bridge

import (
	"slices"

	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

// echo is some fields that were written to predicted objects.
type echo struct {
	*shape
	ids    []uint32
	values rows
}

func (t *transaction) echo(c *class, ids []uint32, columns []*pb.Column, values rows) {
	written := c.only(func(f *field) bool { return f.isFlat() && slices.ContainsFunc(columns, f.isOf) })
	if len(written.fields) > 0 {
		t.echoes = append(t.echoes, echo{written, ids, values})
	}
}

// noteQuantised reads the echoes back, now that polling has quantised them. It leaves out values that the
// same commit let go of: their ids may be nobody's by now, or another object's.
func (t *transaction) noteQuantised() {
	for _, e := range t.echoes {
		ids, values := make([]uint32, 0, len(e.ids)), make(rows, 0, len(e.ids))
		for i, id := range e.ids {
			if o := t.objects.get(id); o != nil && o.value == e.values[i] {
				ids, values = append(ids, id), append(values, o.value)
			}
		}
		if len(ids) > 0 {
			t.news.events.Quantised = append(t.news.events.Quantised, &pb.Update{Objects: ids, Columns: e.read(e.columns(), values, nil)})
		}
	}
}
