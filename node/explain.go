package node

import (
	"fmt"
	"strings"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/shard"
)

// Why is the reason that an object is or is not in a player's scope. Where several hold, it is the first of these.
type Why = shard.Why

// The reasons that keep an object out, and from Near on those that bring it in.
const (
	Gone        = shard.Gone        // there is no such object
	NeverRouted = shard.NeverRouted // its route is Never
	OwnerOnly   = shard.OwnerOnly   // it is for its owner only
	Restricted  = shard.Restricted  // its list of players does not have this one
	Excluded    = shard.Excluded    // an exclusion group or a level that it is in is closed
	TooFar      = shard.TooFar      // its route is Near, no view reaches it, and nothing else brings it in
	Unclaimed   = shard.Unclaimed   // its route is Indirect, and nothing brings it in
	Filtered    = shard.Filtered    // it would be in, but its class's filter hides it

	Near         = shard.Near         // a view reaches it
	Lingering    = shard.Lingering    // a view did, and it is within the hysteresis
	AlwaysRouted = shard.AlwaysRouted // its route is Always
	Included     = shard.Included     // an inclusion group that it is in is open
	WithParent   = shard.WithParent   // a parent is in scope
	CustomNode   = shard.CustomNode   // a custom node gives it
)

// Progress is how far an object's newest state has got towards a player's client.
type Progress = shard.Progress

// The kinds of progress. From Joining to OverByteRate, a change is waiting to be sent.
const (
	Absent       = shard.Absent       // it is not in scope, and the client does not have it
	Leaving      = shard.Leaving      // it is not in scope, and its removal is not acknowledged yet
	Joining      = shard.Joining      // the client has not acknowledged its welcome
	Paused       = shard.Paused       // the game has paused the player
	Unanswered   = shard.Unanswered   // too many packets await the client's acks
	LowPriority  = shard.LowPriority  // its priority has not added up to 1
	OverPerTick  = shard.OverPerTick  // others have taken its class's PerTick
	OverByteRate = shard.OverByteRate // others have taken the byte rate
	Transferring = shard.Transferring // it is too large for a packet, and on its way in pieces
	InFlight     = shard.InFlight     // it has been sent, and is not acknowledged yet
	Current      = shard.Current      // the client has acknowledged its newest state
)

// Explanation is why an object is or is not sent to a player, at one tick. It is fit to print.
type Explanation struct {
	Tick   uint64 `json:"tick"`
	Player string `json:"player"`
	Object uint64 `json:"object"`
	shard.Finding
	core.Polling
}

// Explain asks why an object is or is not sent to a player. The player's shard answers once it has sent this tick,
// from the code and the state that decide, and answer is called at the end of a later tick: with an error if the
// connection has ended meanwhile. Asking changes nothing.
//
// From another goroutine, use [Inspector.Explain].
func (n *Node) Explain(p *Player, object core.Handle, answer func(Explanation, error)) error {
	e := &Explanation{Object: object.ID(), Polling: n.host.Polling(object)}
	q := &shard.Question{Object: object, Finding: &e.Finding}
	if err := n.ask(p, q); err != nil {
		return err
	}
	e.Player = n.byPlayer[p].name
	n.follow(func() {
		if e.Tick = q.Tick; q.Connected {
			answer(*e, nil)
		} else {
			answer(Explanation{}, notConnected(e.Player))
		}
	}, q)
	return nil
}

// Verdict says in a sentence whether the object is in scope.
func (e Explanation) Verdict() string {
	object, is := fmt.Sprintf("Object %d", e.Object), "is not"
	if e.Class != "" {
		object += fmt.Sprintf(" of class %q", e.Class)
	}
	if e.InScope {
		is = "is"
	}
	return fmt.Sprintf("%s %s in the scope of %q at tick %d.", object, is, e.Player, e.Tick)
}

// Details says why, how far its state has got, and what else could hold a change back, in a sentence each.
func (e Explanation) Details() (lines []string) {
	add := func(when bool, format string, args ...any) {
		if when {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	add(e.ByRoot, "It is a subobject, and goes with its root, object %d, of which the rest speaks.", e.Root)
	add(true, "%s.", e.reason())
	add(len(e.Closed) > 0, "Its inclusion groups %q are closed for the player.", e.Closed)
	add(e.Progress != Absent, "%s.", e.progress())
	add(e.InScope, "Last changed: %s. Last sent: %s. Last acknowledged: %s.", e.when(e.Changed), e.when(e.Sent), e.when(e.Acknowledged))
	add(len(e.Withheld) > 0, "The conditions of the fields %q keep them from this player.", e.Withheld)
	add(e.Dormant, "It is dormant: a write is found only after Edit, Force or Wake.")
	add(e.Push && !e.Dormant, "Its class is in push mode: a write is found only after Edit or Force.")
	add(e.PollRate > 0, "It is polled only %g times a second.", e.PollRate)
	return lines
}

func (e Explanation) String() string {
	return strings.Join(append([]string{e.Verdict()}, e.Details()...), "\n  ")
}

func (e Explanation) when(tick uint64) string {
	if tick == 0 {
		return "never"
	}
	return fmt.Sprintf("tick %d (%d ago)", tick, e.Tick-tick)
}

func (e Explanation) reason() string {
	distance := fmt.Sprintf("It is %.5g from a view that reaches %.5g", e.Distance, e.Reach)
	if e.Views == 0 {
		distance = "The player has no view (see Control and SetViews)"
	}
	return [...]string{
		Gone:         "There is no such object: it has ended, or was never spawned",
		NeverRouted:  "Its route is Never",
		OwnerOnly:    "It is shown to its owner only, and the player is not that",
		Restricted:   "It is restricted to a list of players, and the player is not on it",
		Excluded:     fmt.Sprintf("It is in the exclusion group or level %q, which is closed for the player", e.Group),
		TooFar:       distance + ", and no group, parent or custom node brings it in",
		Unclaimed:    "Its route is Indirect, and no group, parent or custom node brings it in",
		Filtered:     "It would be in scope, but its class's filter hides it from the player",
		Near:         distance,
		Lingering:    distance + ", and hysteresis keeps it",
		AlwaysRouted: "Its route is Always",
		Included:     fmt.Sprintf("It is in the inclusion group %q, which is open for the player", e.Group),
		WithParent:   fmt.Sprintf("It depends on object %d, which is in scope", e.Parent),
		CustomNode:   "A custom node gives it to the player",
	}[e.Why]
}

func (e Explanation) progress() string {
	claim := ""
	if e.Priority > 0 || e.Progress == LowPriority {
		claim = fmt.Sprintf(" (its priority is %.3g a tick, and has added up to %.3g)", e.Priority, e.Claim)
	}
	return [...]string{
		Leaving:      "The client may still have it: its removal is not acknowledged yet",
		Joining:      "It waits for the client to acknowledge its welcome",
		Paused:       "It waits because the game has paused the player",
		Unanswered:   "It waits because the client has stopped acknowledging packets",
		LowPriority:  "It waits for its priority to add up to 1" + claim,
		OverPerTick:  "It waits because others have taken its class's PerTick" + claim,
		OverByteRate: "It waits because others have taken the byte rate" + claim,
		Transferring: "It is too large for a packet, and is on its way in pieces",
		InFlight:     "Its newest state has been sent, and is not acknowledged yet",
		Current:      "The client has acknowledged its newest state",
	}[e.Progress]
}
