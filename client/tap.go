package client

import "time"

// Tap is given each packet from the node as docs/protocol.md describes it, just before the client
// reads it. The packet is valid during the call. The connection's id changes when the client resumes.
type Tap func(now time.Duration, connection uint32, packet []byte)

// SetTap has a tap see the client's packets, so that they can be played to another decoder.
func (m *Manual) SetTap(tap Tap) { m.tap = tap }
