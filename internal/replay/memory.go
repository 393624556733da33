package replay

import (
	"fmt"

	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
)

// maxMemory is about the most that the objects of a file may take. Tests lower it.
var maxMemory = rep.DefaultMemory

// opWeight is about what an object takes besides its row, and what a listener may keep of any operation until
// its tick ends.
const opWeight = 128

func errMemory() error {
	return fmt.Errorf("%w: the recording needs more than %d bytes of memory", wire.ErrLimit, maxMemory)
}

// NewAllowance returns the limit for something that holds a file's objects. Anyone can have written a file.
func (f *File) NewAllowance(measure func() int, refuse func(error)) *rep.Allowance {
	return &rep.Allowance{Limit: maxMemory, Measure: measure, Refuse: func() { refuse(errMemory()) }}
}

// NewState returns a state with no objects for the file's ticks, which is held to that limit.
func (f *File) NewState(l Listener) *State {
	s := NewState(f.Catalog, l)
	s.memory = f.NewAllowance(s.weigh, s.refuse)
	return s
}

func (s *State) weigh() int {
	bytes := opWeight * (s.ops + len(s.Objects))
	for _, o := range s.Objects {
		bytes += s.catalog.Classes[o.Class].Weigh(o.Row, 0)
	}
	if m := s.sending; m.layout != nil {
		bytes += m.layout.Weigh(m.row, 0)
	}
	return bytes
}
