package bridge

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"time"

	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

const (
	maxHelloBytes = 4 << 20
	helloTime     = 10 * time.Second
)

// Greet reads a game's Hello from a socket, and checks its version and key. If it returns an error, it has
// told the game and closed the socket. A Listener does this itself.
func Greet(socket net.Conn, key string) (*Conn, error) {
	c := newConn(socket)
	if err := c.greet(key); err != nil {
		c.turnAway(err)
		return nil, err
	}
	return c, nil
}

func (c *Conn) greet(key string) error {
	if err := c.socket.SetDeadline(time.Now().Add(helloTime)); err != nil {
		return err
	}
	hello, err := c.readHello()
	if err != nil { // mostly the framing is at fault, and what it made of the bytes is no help
		return fmt.Errorf("the first message must be a Hello inside a FromGame, in binary, after its length as a varint (%w)", err)
	}
	given, wanted := sha256.Sum256([]byte(hello.GetKey())), sha256.Sum256([]byte(key))
	switch {
	case key != "" && subtle.ConstantTimeCompare(given[:], wanted[:]) == 0:
		return errors.New("the Hello's key is not the node's bridge key")
	case hello.Version != pb.Version:
		return fmt.Errorf("the Hello's version is %d, and this node speaks %d", hello.Version, pb.Version)
	default:
		return c.socket.SetDeadline(time.Time{})
	}
}

func (c *Conn) readHello() (*pb.Hello, error) {
	data, err := c.read(maxHelloBytes)
	if err != nil {
		return nil, fmt.Errorf("none came: %w", err)
	}
	c.hello = new(pb.FromGame)
	if err := (&strict{room: maxHelloParts}).unmarshal(data, c.hello); err != nil {
		return nil, err
	}
	if c.hello.GetHello() == nil {
		return nil, fmt.Errorf("the %d bytes that came have none", len(data))
	}
	return c.hello.GetHello(), nil
}

func (c *Conn) turnAway(why error) {
	c.hangUp((&refusal{cause: why}).message(c.hello.GetId(), 0))
	c.wait()
}
