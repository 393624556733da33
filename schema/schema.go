// Package schema has the types that a game writes its state in. A class or a message is a struct with
// rep tags, which server and client both import:
//
//	type Player struct {
//		Pos    schema.Vec3 `rep:"position,step=0.01"`
//		Yaw    float32     `rep:"angle,bits=10"`
//		Health uint8
//		Ammo   uint16 `rep:"owner"`
//	}
//
// docs/state.md lists the types and tags.
package schema

import (
	"fmt"

	"github.com/repnode/repnode/internal/handle"
)

// Vec2 is a vector. Any struct of just the floats X and Y is taken for one.
type Vec2 struct{ X, Y float32 }

// Vec3 is a vector. Any struct of just the floats X, Y and Z is taken for one.
type Vec3 struct{ X, Y, Z float32 }

// Quat is a rotation. It arrives normalised, and perhaps negated, which is the same rotation.
type Quat struct{ X, Y, Z, W float32 }

// Quantiser is a field type that packs itself. The field's bits tag says how many bits it uses.
type Quantiser interface {
	Quantise() uint64
	// Dequantise must accept any value of that many bits, and leave the zero value for 0.
	Dequantise(uint64)
}

// Handle names one object for ever: once the object is gone, its handle finds nothing. A handle is
// good in the world or the client that it came from. The zero Handle names no object.
type Handle handle.Parts

// ID returns the number by which the node and all its clients know the object.
func (h Handle) ID() uint64 { return handle.Parts(h).ID() }

// IsZero reports whether h names no object.
func (h Handle) IsZero() bool { return h.ID() == 0 }

func (h Handle) String() string { return fmt.Sprintf("object %d", h.ID()) }
