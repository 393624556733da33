package core

import (
	"slices"

	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/grid"
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/schema"
)

// survey is a look at the roots in an area, for the inspector. It is made over as many ticks as the world's size
// needs, and keeps an even sample of what it has no room for.
type survey struct {
	Area grid.Area

	Sightings []Sighting // its capacity is how many it may have
	Unplaced  []Sighting // of classes that have no position; likewise
	Total     int        // in the area
	OneIn     int        // of them are in the sample

	next int // block
}

// Sighting is one root.
type Sighting struct {
	ID      uint64      `json:"id"`
	Class   int         `json:"class"`
	At      schema.Vec3 `json:"at"`
	Dormant bool        `json:"dormant,omitzero"`
	Cell    grid.Cell   `json:"-"`
}

// surveyBlocks is how many blocks a survey reads in a tick.
const surveyBlocks = 256

// Survey takes a survey one step on, between ticks, and reports whether it is done.
func (h *host) Survey(s *Survey) bool {
	s.OneIn = max(s.OneIn, 1)
	for end := min(s.next+surveyBlocks, len(h.blocks)); s.next < end; s.next++ {
		b := h.blocks[s.next]
		for row := range bitarray.Bits(b.used) {
			index := uint32(64*s.next + row)
			at, placed := h.draft.Position(index)
			if placed && !h.grid.Covers(s.Area, grid.Point(at)) || !placed && len(s.Unplaced) == cap(s.Unplaced) {
				continue
			}
			o := h.draft.Object(index)
			if o.Root != index || o.Fate != frame.Alive || placed && !s.takes(o.ID) {
				continue
			}
			seen := Sighting{o.ID, b.class.shared.Number, at, h.entries.At(index).dormant, h.grid.CellOf(b.places[row])}
			if placed {
				s.Sightings = append(s.Sightings, seen)
			} else {
				s.Unplaced = append(s.Unplaced, seen)
			}
		}
	}
	return s.next == len(h.blocks)
}

// takes counts a root, and reports whether it is in the sample, which is thinned when it is full.
func (s *survey) takes(id uint64) bool {
	for s.Total++; len(s.Sightings) == cap(s.Sightings) && s.samples(id); {
		s.OneIn *= 2
		s.Sightings = slices.DeleteFunc(s.Sightings, func(seen Sighting) bool { return !s.samples(seen.ID) })
	}
	return s.samples(id)
}

// samples goes by a hash of the id, so that each survey shows the same objects, and no pattern of spawning shows.
func (s *survey) samples(id uint64) bool {
	const golden = 0x9e3779b97f4a7c15
	id *= golden
	return (id^id>>32)*golden>>32&uint64(s.OneIn-1) == 0
}

// Eye is where a view is.
type Eye struct {
	At    schema.Vec3 `json:"at"`
	Range float32     `json:"range"`
}

// Eyes returns where a player's views are.
func (h *host) Eyes(p *Player) (eyes []Eye) {
	for _, v := range h.draft.Viewers[p.seat].Views {
		if v.Follows {
			v.At, _ = h.draft.Position(v.Target)
		}
		eyes = append(eyes, Eye{v.At, v.Range})
	}
	return eyes
}

// Cull returns the cull distance that a class's objects start with.
func (h *host) Cull(class int) float32 { return h.classes[class].settings.Cull }

// Polling is how an object's changes are found.
type Polling struct {
	Dormant  bool    `json:"dormant,omitzero"`
	Push     bool    `json:"push,omitzero"`
	PollRate float64 `json:"pollRate,omitzero"` // a second; zero for every tick
}

// Polling returns how an object's changes are found, or nothing if it is gone.
func (h *host) Polling(handle Handle) Polling {
	index, ok := h.lookUp(handle)
	if !ok {
		return Polling{}
	}
	root := h.entries.At(h.draft.Object(index).Root)
	return Polling{root.dormant, h.blocks[index/64].class.settings.Push, root.pollRate}
}
