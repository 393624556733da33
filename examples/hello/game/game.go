// Package game is the types that the hello server and client share.
package game

import "github.com/repnode/repnode/schema"

// Avatar is a player's object. Those who are near it get its changes.
type Avatar struct {
	Name  string
	Pos   schema.Vec3 `rep:"position,step=0.01"`
	Speed float32     `rep:"owner"`
}

// Walk is a message from a client. No speed outside the tag's range can reach the server.
type Walk struct {
	Speed float32 `rep:"step=0.1,min=-5,max=5"`
}
