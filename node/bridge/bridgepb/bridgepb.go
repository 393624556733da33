// Package bridgepb is the Go form of bridge.proto, the messages between a game's server and its node.
package bridgepb

//go:generate go run -C gen . ..

// Version is what Hello.Version must be.
const Version = 1
