package bots

import (
	"math"
	"time"

	"github.com/repnode/repnode/schema"
)

// Arrival is how a player who joined a running scene came by its objects.
type Arrival struct {
	Took    time.Duration // from its first datagram until it lacked nothing
	Objects int
	// Distances has the mean distance from the player of the first tenth to arrive, of the second, and so on.
	Distances []float64
}

// joiner watches the mirror of that player fill.
type joiner struct {
	*bot
	distances []float64 // in the order of arrival
}

// now returns the newest moment that the joiner has heard of, if it has.
func (j *joiner) now() *moment {
	if !j.client.Joined() {
		return nil
	}
	now, err := j.crowd.model.at(j.client.Tick())
	j.crowd.fault(j.bot, err)
	return now
}

func (j *joiner) got(at schema.Vec3) {
	if now := j.now(); now != nil {
		j.distances = append(j.distances, math.Sqrt(quantise(now.players[j.player].Eye).squaredDistance(quantise(at))))
	}
}

// arrival returns nil while the joiner lacks anything.
func (j *joiner) arrival() *Arrival {
	now := j.now()
	if now == nil {
		return nil
	}
	for id, must := range j.crowd.model.census(now).scope(j.player) {
		if must && !j.client.Has(j.client.Resolve(id)) {
			return nil
		}
	}
	a := &Arrival{Took: j.crowd.now - j.born, Objects: j.roots}
	parts := min(10, len(j.distances))
	for i := range parts {
		part, sum := j.distances[i*len(j.distances)/parts:(i+1)*len(j.distances)/parts], 0.0
		for _, d := range part {
			sum += d
		}
		a.Distances = append(a.Distances, sum/float64(len(part)))
	}
	return a
}
