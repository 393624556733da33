package core

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/schema"
)

// PlayerID names a player for the life of its world. Code that runs on shards gets this in place of
// a *Player. Zero is nobody.
type PlayerID = frame.PlayerID

// Player is someone who is in the match.
type Player struct {
	Name   string         // the token's subject
	Claims map[string]any // the game's own claims in the token
	Data   any            // for the game to use

	world *World
	id    PlayerID
	seat  uint32
}

// ID returns the player's id.
func (p *Player) ID() PlayerID { return p.id }

// Players yields all who are in the match.
func (w *World) Players() iter.Seq[*Player] {
	return func(yield func(*Player) bool) {
		for _, p := range w.players {
			if p != nil && !yield(p) {
				return
			}
		}
	}
}

func (w *World) checkPlayer(p *Player) error {
	switch {
	case p == nil:
		return errors.New("the player is nil")
	case w.byID[p.id] != p:
		return fmt.Errorf("player %q is %w", p.Name, ErrGone)
	default:
		return nil
	}
}

// Join seats a new player.
func (h *host) Join(name string) *Player {
	seat := slices.Index(h.players, nil)
	if seat < 0 {
		seat, h.players = len(h.players), append(h.players, nil)
	}
	h.lastPlayer++
	p := &Player{Name: name, world: h.World, id: h.lastPlayer, seat: uint32(seat)}
	h.players[seat], h.byID[p.id] = p, p
	h.draft.EditViewer(p.seat).ID = p.id
	return p
}

// Leave frees a player's seat. What it owned is left with no owner.
func (h *host) Leave(p *Player) {
	*h.draft.EditViewer(p.seat) = frame.Viewer{At: h.Tick()}
	h.players[p.seat] = nil
	delete(h.byID, p.id)
}

// Seat returns a small number that no other player has while this one is in the match.
func (h *host) Seat(p *Player) uint32 { return p.seat }

// CheckPlayer returns an error unless the player is in the match.
func (h *host) CheckPlayer(p *Player) error { return h.checkPlayer(p) }

// View is a point that a player sees from.
type View struct {
	Follow Handle      // an object with a position; when it ends, the view stays where it was
	At     schema.Vec3 // if Follow is zero
	Range  float32     // multiplies every cull distance; by default 1

	// Direction and Cone, the whole angle in radians, say what the view faces. They are for
	// priorities such as InCone, and hide nothing. By default a view faces all round.
	Direction schema.Vec3
	Cone      float32
}

// MaxViews is how many views a player can have.
const MaxViews = 16

// SetViews replaces the player's views. A player starts with none, and so has nothing near.
func (p *Player) SetViews(views ...View) error {
	w := p.world
	if err := w.checkPlayer(p); err != nil {
		return err
	}
	if len(views) > MaxViews {
		return fmt.Errorf("%w: a player can have MaxViews (%d) views", ErrLimit, MaxViews)
	}
	var shared [MaxViews]frame.View
	for i, v := range views {
		var err error
		if shared[i], err = w.view(v); err != nil {
			return fmt.Errorf("view %d: %w", i, err)
		}
	}
	viewer := w.draft.EditViewer(p.seat)
	viewer.Views = append(viewer.Views[:0], shared[:len(views)]...)
	for _, v := range viewer.Views {
		if v.Follows {
			w.entries.At(v.Target).followed = true
		}
	}
	return nil
}

// Control makes the player an object's owner, and gives it one view, which follows the object.
func (p *Player) Control(h Handle) error {
	if err := p.SetViews(View{Follow: h}); err != nil {
		return err
	}
	return p.world.SetOwner(h, p)
}

func length(v schema.Vec3) float64 {
	x, y, z := float64(v.X), float64(v.Y), float64(v.Z)
	return math.Sqrt(float64(x*x) + float64(y*y) + float64(z*z))
}

// cosine is math.Cos up to π, but the same on every architecture: a cone's edge decides what is sent first.
func cosine(angle float64) float64 {
	sum := 1.0
	for n := 30; n > 0; n -= 2 {
		sum = 1 - sum*angle*angle/float64(n*(n-1))
	}
	return sum
}

func (w *World) view(v View) (shared frame.View, err error) {
	shared = frame.View{Follows: !v.Follow.IsZero(), At: v.At, Range: cmp.Or(v.Range, 1), MinCosine: -1}
	facing := length(v.Direction)
	switch {
	case !(length(v.At) < 1e18 && facing < 1e18):
		return shared, fmt.Errorf("its At %v and Direction %v must be finite", v.At, v.Direction)
	case !(shared.Range >= 1e-3 && shared.Range <= 1e3):
		return shared, fmt.Errorf("its Range %v is not between 0.001 and 1000", v.Range)
	case !(v.Cone >= 0 && v.Cone <= 2*math.Pi) || (v.Cone > 0) != (facing > 0):
		return shared, fmt.Errorf("its Cone %v must be above 0 and at most 2π, and goes with a Direction", v.Cone)
	case facing > 0:
		unit := func(x float32) float32 { return float32(float64(x) / facing) }
		shared.Direction = schema.Vec3{X: unit(v.Direction.X), Y: unit(v.Direction.Y), Z: unit(v.Direction.Z)}
		shared.MinCosine = float32(cosine(float64(v.Cone) / 2))
	}
	if !shared.Follows {
		return shared, nil
	}
	if shared.Target, err = w.findRoot(v.Follow, "Follow"); err == nil && w.draft.Class(shared.Target).Layout.Position == nil {
		err = fmt.Errorf("%v has no position to follow", v.Follow)
	}
	return shared, err
}

// unfollow leaves the views that follow an ended object where it was.
func (w *World) unfollow(index uint32) {
	if !w.entries.At(index).followed {
		return
	}
	for seat := range w.draft.Viewers {
		for i, v := range w.draft.Viewers[seat].Views {
			if v.Follows && v.Target == index {
				v.Follows = false
				v.At, _ = w.draft.Position(index)
				w.draft.EditViewer(uint32(seat)).Views[i] = v
			}
		}
	}
}

func (p *Player) edit(change func(*frame.Viewer)) error {
	err := p.world.checkPlayer(p)
	if err == nil {
		change(p.world.draft.EditViewer(p.seat))
	}
	return err
}

// SetPaused stops or resumes the sending of state to the player. Messages go on. Removals wait
// too, and the connection closes if they pass MaxBacklog.
func (p *Player) SetPaused(paused bool) error {
	return p.edit(func(v *frame.Viewer) { v.Paused = paused })
}

// SetReplay says whether the player's client makes a replay, and so gets the fields that are tagged
// "replay" in place of those that are tagged "live".
func (p *Player) SetReplay(replay bool) error {
	return p.edit(func(v *frame.Viewer) { v.Replay = replay })
}

// MinByteRate is the least that a connection's bytes a second can be limited to.
const MinByteRate = 4096

// SetByteRate overrides the node's limit on the bytes a second that the player is sent. Zero goes
// back to the node's.
func (p *Player) SetByteRate(bytesPerSecond int) error {
	if bytesPerSecond != 0 && bytesPerSecond < MinByteRate {
		return fmt.Errorf("a byte rate of %d is below MinByteRate (%d)", bytesPerSecond, MinByteRate)
	}
	return p.edit(func(v *frame.Viewer) { v.ByteRate = bytesPerSecond })
}
