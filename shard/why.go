package shard

import (
	"fmt"
	"slices"
)

// Why is the reason that an object is or is not in a connection's scope. Package node documents each.
type Why uint8

// The reasons. Those from Near on put the object in scope.
const (
	Gone Why = iota
	NeverRouted
	OwnerOnly
	Restricted
	Excluded
	TooFar
	Unclaimed
	Filtered

	Near
	Lingering
	AlwaysRouted
	Included
	WithParent
	CustomNode
)

var whyNames = []string{
	"gone", "route never", "owner only", "restricted", "excluded", "too far", "unclaimed", "filtered",
	"near", "lingering", "route always", "included", "with parent", "custom node",
}

// InScope reports whether the reason is one for the object to be sent.
func (w Why) InScope() bool { return w >= Near }

func (w Why) String() string { return whyNames[w] }

// MarshalText returns the reason's name.
func (w Why) MarshalText() ([]byte, error) { return []byte(w.String()), nil }

// UnmarshalText reads a reason's name.
func (w *Why) UnmarshalText(text []byte) error { return lookUp(whyNames, text, w) }

// Progress is how far an object's newest state has got towards a client. Package node documents each.
type Progress uint8

// The kinds of progress.
const (
	Absent Progress = iota
	Leaving
	Joining
	Paused
	Unanswered
	LowPriority
	OverPerTick
	OverByteRate
	Transferring
	InFlight
	Current
)

var progressNames = []string{
	"absent", "leaving", "joining", "paused", "unanswered", "low priority", "over per tick", "over byte rate",
	"transferring", "in flight", "current",
}

func (p Progress) String() string { return progressNames[p] }

// MarshalText returns the name.
func (p Progress) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads a name.
func (p *Progress) UnmarshalText(text []byte) error { return lookUp(progressNames, text, p) }

func lookUp[T ~uint8](names []string, text []byte, to *T) error {
	i := slices.Index(names, string(text))
	if i < 0 {
		return fmt.Errorf("%q is none of %q", text, names)
	}
	*to = T(i)
	return nil
}
