package core

import (
	"github.com/repnode/repnode/grid"
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/perf"
)

// hostConfig is what a node makes its world with. node.Config documents the fields and checks them.
type hostConfig struct {
	FirstTick      uint64
	TickRate       int
	MaxObjects     int
	MaxObjectBytes int
	Hysteresis     float32
	YUp            bool
	CheckWrites    bool
	OnFault        func(error)
}

// host is the side of a World that its node uses.
type host struct {
	*World
	Marker perf.Marker // of the owner's goroutine
	coder  coder
}

// NewHost returns an empty world.
func NewHost(config HostConfig) *Host {
	w := &World{
		config:  config,
		grid:    grid.New(config.FirstTick, config.YUp),
		statics: map[uint64]uint32{},
		byID:    map[PlayerID]*Player{},
		named:   map[string]*Group{},
	}
	w.draft.Tick, w.draft.Forgotten = config.FirstTick, config.FirstTick-1
	w.draft.Space, w.draft.Hysteresis = rep.NewSpace(), 1+config.Hysteresis
	w.poller.Space, w.poller.Report = w.draft.Space, w.reportField
	var err error
	if w.markers, err = Register[gone](w, Settings{Name: "(gone)", Dormant: true}); err != nil {
		panic(err)
	}
	return &Host{World: w, Marker: perf.NewMarker("owner")}
}

// Exchange returns where the world's frames are published.
func (h *host) Exchange() *frame.Exchange { return &h.draft.Exchange }

// Space returns the space of the world's handles.
func (h *host) Space() rep.Space { return h.draft.Space }

// Freeze ends the registration of classes, and returns their layouts by number.
func (h *host) Freeze() []*rep.Layout {
	h.frozen = true
	layouts := make([]*rep.Layout, len(h.classes))
	for i, c := range h.classes {
		layouts[i] = c.binding.Layout
	}
	return layouts
}

// Born returns the tick at which an object was spawned.
func (h *host) Born(handle Handle) (uint64, error) {
	index, err := h.find(handle)
	if err != nil {
		return 0, err
	}
	return h.draft.Object(index).Born, nil
}

// Faults returns how many times a value was held or clamped, or a raw write was found.
func (h *host) Faults() uint64 { return h.faults.count }

// Classes returns the number of classes, with that of the markers.
func (h *host) Classes() int { return len(h.classes) }
