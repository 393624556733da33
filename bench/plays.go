package bench

import "github.com/repnode/repnode/bench/scene"

// Plays returns the scene that [Run] would play with these options, and how many of its first ticks
// it would leave out, so that another library can be measured on the same.
func (o Options) Plays() (spec scene.Spec, warmUp int, err error) {
	p, err := o.plan()
	return p.Spec, p.warmUp(), err
}
