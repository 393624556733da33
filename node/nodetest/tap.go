package nodetest

import "github.com/repnode/repnode/client"

// SetTap has a tap see the packets that reach the client, at times by its own clock.
func (c *Client) SetTap(tap client.Tap) { c.manual.SetTap(tap) }
