package node

import (
	"errors"
	"fmt"
	"time"

	"github.com/repnode/repnode/internal/logs"
	"github.com/repnode/repnode/internal/secure"
)

type (
	// Keys are the node's key pair, Node and NodePublic, the Signer of tokens, and the TokenKeys that
	// check them, by id. docs/connections.md says who holds which.
	Keys = secure.Keys
	// Claims are what a token says: Player, Match, ID and Expires are its sub, aud, jti and exp, and
	// Game has the rest.
	Claims = secure.Claims
	// SpentTokens are those that players have joined a node with.
	SpentTokens = secure.Spent
)

// MaxTokenLife is the furthest ahead that a token can expire.
const MaxTokenLife = secure.MaxTokenLife

// GenerateKeys returns a new set of keys. Keys.Save writes it to a directory.
func GenerateKeys() (Keys, error) { return secure.GenerateKeys() }

// LoadKeys reads whichever key files a directory has.
func LoadKeys(dir string) (Keys, error) { return secure.LoadKeys(dir) }

// JoinString signs a token and returns the string with which a player joins the node at addr. It is
// for a backend in Go; keys must have the node's public key and the signing key.
func JoinString(keys Keys, addr string, claims Claims) (string, error) {
	switch {
	case keys.NodePublic == nil:
		return "", errors.New("the keys lack the node's public key, node.pub")
	case keys.Signer == nil:
		return "", errors.New("the keys lack the signing key, token.key")
	}
	token, err := secure.Sign(keys.Signer, claims)
	if err != nil {
		return "", err
	}
	join := secure.Join{Addr: addr, NodeKey: keys.NodePublic, Token: token}.String()
	if _, err = secure.ParseJoin(join); err != nil {
		return "", fmt.Errorf("address %q: %w", addr, errors.Unwrap(err))
	}
	return join, nil
}

func keysOf(config Config) (Keys, error) {
	switch keys := config.Keys; {
	case keys == nil:
		return GenerateKeys()
	case keys.Node == nil:
		return Keys{}, errors.New("the keys lack the node's key, node.key")
	case len(keys.TokenKeys) == 0:
		return Keys{}, errors.New("the keys lack a key to check tokens with, token.pub")
	default:
		complete := *keys
		complete.NodePublic = keys.Node.PublicKey()
		return complete, nil
	}
}

// Invite returns a string with which a player can join once, from this machine, within 12 hours. The
// node must have the signing key, as a development node does. Any goroutine may call it.
func (n *Node) Invite(player string, claims map[string]any) (string, error) {
	return JoinString(n.keys, dialable(n.addr), Claims{
		Player: player, Match: n.config.Match, Expires: n.clock().Add(12 * time.Hour), Game: claims,
	})
}

// SpentTokens returns what the next node's Config needs for no token to work twice. The node must have been closed.
func (n *Node) SpentTokens() SpentTokens { return n.router.gate.Spent() }

// Development reports whether the node made its own keys, and so is for this machine only.
func (n *Node) Development() bool { return n.config.Keys == nil }

func (n *Node) guestName() string { return fmt.Sprintf("guest-%d", n.guests) }

// inviteGuest logs the next join string of a development node.
func (n *Node) inviteGuest() {
	if !n.Development() || n.udp == nil || n.closing {
		return
	}
	n.guests++
	if join, err := n.Invite(n.guestName(), nil); err != nil {
		n.config.Logger.Error("no join string could be made", "error", err)
	} else {
		n.config.Logger.InfoContext(logs.Always, "one player can join with", "string", join)
	}
}
