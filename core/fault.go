package core

import (
	"fmt"

	"github.com/repnode/repnode/internal/rep"
)

// Fault is a value that could not be replicated as the game left it. The tick goes on: a value
// that is out of range is clamped, and any other keeps the last good one.
type Fault struct {
	Class   string
	Field   string // empty if the fault is the whole object's
	Problem string
}

func (f *Fault) Error() string {
	if f.Field == "" {
		return fmt.Sprintf("an object of class %s %s", f.Class, f.Problem)
	}
	return fmt.Sprintf("%s.%s %s", f.Class, f.Field, f.Problem)
}

const (
	tooLarge = "has grown past the limit MaxObjectBytes"
	rawWrite = "was changed without Edit while dormant or in push mode"
	// faultQuietSeconds is how long a fault that was reported is only counted.
	faultQuietSeconds = 10
)

type faults struct {
	count   uint64
	polling *class
	quiet   map[Fault]uint64 // until this tick
}

func (w *World) reportField(f *rep.Field, problem rep.Problem) {
	w.report(f.Name, string(problem))
}

// report notes a fault in the class that is being polled.
func (w *World) report(field, problem string) {
	f := Fault{w.faults.polling.binding.Layout.Name, field, problem}
	if w.faults.count++; w.faults.quiet[f] > w.Tick() {
		return
	}
	if w.faults.quiet == nil {
		w.faults.quiet = map[Fault]uint64{}
	}
	w.faults.quiet[f] = w.Tick() + uint64(faultQuietSeconds*w.config.TickRate)
	w.config.OnFault(new(f))
}
