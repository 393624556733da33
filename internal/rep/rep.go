// Package rep turns structs with rep tags into classes of quantised fields.
//
// A [Layout] describes a struct as it travels, [Rows] hold its quantised values, and a [Binding] moves
// values between Rows and a Go type. No value in Rows is ever a NaN, an infinity or outside its
// field's range.
package rep

import (
	"sync/atomic"

	"github.com/repnode/repnode/internal/handle"
	"github.com/repnode/repnode/schema"
)

// Space issues the handles of one world or one client, and knows them from all others.
type Space uint32

var spaces atomic.Uint32

// NewSpace returns a Space that no other in this process equals.
func NewSpace() Space { return Space(spaces.Add(1)) }

// Handle returns the handle of the object with this id, stored at this index.
func (s Space) Handle(id uint64, index uint32) schema.Handle {
	if id == 0 {
		return schema.Handle{}
	}
	return schema.Handle(handle.New(id, uint32(s), index))
}

// Index returns where h's object was stored, if h is of this Space.
func (s Space) Index(h schema.Handle) (index uint32, ok bool) { return handle.Parts(h).In(uint32(s)) }
