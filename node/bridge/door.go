package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/repnode/repnode/node"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

const verdictTime = 2 * time.Second

var (
	errNoGame  = errors.New("the game server is not running")
	errNoReply = errors.New("the game server is busy; try again")
)

// door asks the game whether players may join. The handshake's goroutine asks, one question at a time,
// and the node's owner passes on the answers.
type door struct {
	mutex   sync.Mutex
	game    *Conn // nil while none is attached
	admits  bool
	asked   uint32
	awaited chan error // takes the answer to the last question; nil once that has come

	overdue atomic.Uint32 // a question whose player could wait no longer, until the owner has heard
}

func (d *door) open(game *Conn, admits bool) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.game, d.admits = game, admits
}

func (d *door) shut() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.game = nil
	d.decide(errNoGame)
}

func (d *door) decide(verdict error) {
	if d.awaited != nil {
		d.awaited <- verdict
		d.awaited = nil
	}
}

func (d *door) ask(claims node.Claims) error {
	number, awaited, err := d.pose(claims)
	if awaited == nil {
		return err
	}
	select {
	case verdict := <-awaited:
		return verdict
	case <-time.After(verdictTime):
		d.overdue.Store(number)
		return errNoReply
	}
}

func (d *door) pose(claims node.Claims) (number uint32, awaited <-chan error, err error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	switch {
	case d.game == nil:
		return 0, nil, errNoGame
	case !d.admits:
		return 0, nil, nil
	case d.awaited != nil: // a stalled game holds up one handshake, not each in turn
		return 0, nil, errNoReply
	}
	question := &pb.Admission{Number: d.asked + 1, Who: identity(claims.Player, claims.Game)}
	if !d.game.offer(&pb.FromNode{Body: &pb.FromNode_Admission{Admission: question}}) {
		return 0, nil, errNoReply
	}
	d.asked, d.awaited = question.Number, make(chan error, 1)
	return d.asked, d.awaited, nil
}

// giveUp is for a game that is running. If that has let a question pass, the next is not held up for it.
func (d *door) giveUp() error {
	number := d.overdue.Swap(0)
	if number == 0 {
		return nil
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if number == d.asked {
		d.awaited = nil
	}
	return fmt.Errorf("no Verdict came for Admission %d within %v, so the player was refused", number, verdictTime)
}

func (d *door) answer(v *pb.Verdict) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	switch {
	case v.Number == 0 || v.Number > d.asked:
		return refusef("out of order: Admission %d does not await a Verdict", v.Number)
	case v.Number < d.asked: // too late, which the game could not have known
	case v.Admit:
		d.decide(nil)
	default:
		d.decide(errors.New(cmp.Or(v.Reason, "the game did not admit the player")))
	}
	return nil
}
