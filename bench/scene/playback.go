package scene

import (
	"github.com/repnode/repnode/bench/trace"
	"github.com/repnode/repnode/schema"
)

// playback is the script of a trace.
type playback struct {
	*World
	begun int // tracks
	live  []playing
	free  []*Object // slots that are no player's
}

type playing struct {
	object *Object
	rows   []trace.Row // that are still to come
}

func newPlayback(w *World) *playback {
	most := w.Spec.Trace.MostAtOnce
	p := &playback{World: w, live: make([]playing, 0, most)}
	for range w.Spec.Conns {
		w.addPlayer(w.addSlot(new(Actor)))
	}
	for range min(most, w.Spec.Objects-w.Spec.Conns) {
		p.free = append(p.free, w.addSlot(new(Actor)))
	}
	p.show(0)
	return p
}

// step shows the first of the trace's ticks once more at tick 1, so that n steps play n of them.
func (p *playback) step() {
	if p.Tick > 1 && p.Tick <= p.Spec.Trace.Ticks {
		p.show(int64(p.Tick - 1))
	}
}

func (p *playback) show(tick int64) {
	staying := p.live[:0]
	for _, t := range p.live {
		if len(t.rows) > 0 {
			staying = append(staying, t.at(tick))
			continue
		}
		if p.destroy(t.object); t.object.Player == None {
			p.free = append(p.free, t.object)
		}
	}
	p.live = staying
	for tracks := p.Spec.Trace.Tracks; p.begun < len(tracks) && tracks[p.begun].Rows[0].Tick == tick; p.begun++ {
		t := playing{p.takeSlot(), tracks[p.begun].Rows}
		p.live = append(p.live, t.at(tick))
		p.spawn(t.object)
	}
}

func (p *playback) takeSlot() (o *Object) {
	if p.begun < len(p.Players) {
		return p.Players[p.begun].Body
	}
	o, p.free = p.free[len(p.free)-1], p.free[:len(p.free)-1]
	return o
}

// at plays the track's row for a tick, if it has one.
func (t playing) at(tick int64) playing {
	if r := t.rows[0]; r.Tick == tick {
		*t.object.State.(*Actor) = Actor{schema.Vec3{X: r.X, Y: r.Y, Z: r.Z}, r.Yaw, uint8(r.Health)}
		t.rows = t.rows[1:]
	}
	return t
}
