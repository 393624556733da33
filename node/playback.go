package node

import (
	"errors"
	"fmt"
	"time"

	"github.com/repnode/repnode/internal/replay"
	"github.com/repnode/repnode/internal/wire"
)

// Playback is a recording that a node is playing to ordinary clients. They all watch the same
// moment, and any of them can seek or change the speed.
type Playback struct {
	*stage
	file     *replay.File
	position time.Duration
	speed    float64
	target   time.Duration // of a seek, or negative
	rest     int           // ticks until the next seek
	started  bool          // the tick at the position has been shown to someone
}

// MaxSpeed is the fastest that a recording can be played.
const MaxSpeed = 64

// seekRest is how many ticks pass between seeks, however many are asked for, since each sends
// everything again.
const seekRest = 8

// Play makes a new node, which has no classes, messages or OnJoin, play a recording from its start
// once the first viewer has joined. It waits while nobody watches, and stays at the last tick when it
// reaches the end. The node takes the recording's tick rate, and can hold MostObjects.
func (n *Node) Play(path string) (*Playback, error) {
	if n.catalogJSON != nil || n.host.Classes() > 1 || len(n.handlers) > 0 {
		return nil, errors.New("only a node that has no classes, messages or ticks can play a recording")
	}
	file, err := replay.Open(path)
	if err != nil {
		return nil, err
	}
	p := &Playback{file: file, speed: 1, target: -1}
	n.catalog.MaxObjectBytes, n.catalog.MaxMessageBytes = file.Catalog.MaxObjectBytes, file.Catalog.MaxMessageBytes
	if p.stage, err = newStage(n, file.Catalog, true); err == nil {
		err = n.SetTickRate(file.TickRate)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	p.state, p.memory = file.NewState(copier{p.stage}), file.NewAllowance(p.weigh, p.note)
	n.playback, n.hooks.control = p, p.control
	return p, nil
}

// Length returns how long the recording is.
func (p *Playback) Length() time.Duration { return p.file.Duration }

// Position returns how far into the recording the node is.
func (p *Playback) Position() time.Duration { return p.position }

// Speed returns how many seconds of the recording are played in a second.
func (p *Playback) Speed() float64 { return p.speed }

// Seek goes to a time in the recording, or to its nearer end. To clients every object leaves scope, and
// those of that time come in under new handles.
func (p *Playback) Seek(to time.Duration) { p.target = min(max(to, 0), p.Length()) }

// SetSpeed sets how many seconds of the recording are played in a second. Zero pauses it.
func (p *Playback) SetSpeed(speed float64) error {
	if !(speed >= 0 && speed <= MaxSpeed) {
		return fmt.Errorf("a speed of %v is not from 0 to %d", speed, MaxSpeed)
	}
	p.speed = speed
	return nil
}

func (p *Playback) control(from *Player, kind wire.Control, note wire.Note) {
	switch kind {
	case wire.SeekControl:
		p.Seek(time.Duration(min(note.Number, 1<<40)) * time.Millisecond)
	case wire.SpeedControl:
		p.speed = min(float64(note.Number)/1000, MaxSpeed)
	default:
		p.stage.control(from, kind, note)
	}
}

func (p *Playback) step(dt time.Duration) {
	p.sent = 0
	if p.rest--; p.target >= 0 && p.rest <= 0 {
		p.seek()
	}
	if len(p.node.byPlayer) == 0 || p.err != nil {
		return
	}
	if p.started {
		p.position = min(p.position+time.Duration(float64(dt)*p.speed), p.Length())
	}
	p.started = true
	p.note(p.file.Play(p.state, p.position, nil))
	if rate := p.state.TickRate; rate != 0 { // it has had a tick
		p.follow(rate)
	}
}

func (p *Playback) seek() {
	p.position, p.target, p.rest, p.started = p.target, -1, seekRest, false
	if p.shift >= 1<<54-replay.MaxID { // what an id on the wire holds
		p.note(errors.New("the replay has been sought too many times; start it again"))
		return
	}
	next := p.file.NewState(nil)
	if p.note(p.file.Rewind(p.position)); p.err == nil {
		p.note(p.file.Play(next, p.position, nil))
	}
	if p.err == nil {
		p.replace(next, p.shift+replay.MaxID)
	}
}
