package demo

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/web"
)

// Backend stands in for a game's backend: it has the signing key, and hands out join strings.
type Backend struct {
	Keys   string // a directory
	Addr   string
	Match  string
	TTL    time.Duration
	Claims []string // each as name=text
	Web    string   // the node's query for browsers, if it has one

	Spectator bool
	Delay     time.Duration // of a spectator
}

// Invite returns a join string for each player.
func (b Backend) Invite(players ...string) ([]string, error) {
	switch {
	case b.Keys == "":
		return nil, errors.New("--keys is needed: the directory that repnode keygen wrote")
	case b.Addr == "":
		return nil, errors.New("--addr is needed: the host:port at which players reach the node")
	case b.TTL <= 0 || b.TTL > node.MaxTokenLife:
		return nil, fmt.Errorf("--ttl is %v, and must be above 0 and at most %v", b.TTL, node.MaxTokenLife)
	}
	game, err := b.gameClaims()
	if err != nil {
		return nil, err
	}
	var browsers web.Endpoints
	if b.Web != "" {
		if browsers, err = web.ParseEndpoints(b.Web); err != nil {
			return nil, fmt.Errorf("--web: %w", err)
		}
	}
	claims := node.Claims{Match: b.Match, Expires: time.Now().Add(b.TTL), Game: game}
	keys, err := node.LoadKeys(b.Keys)
	if err != nil {
		return nil, err
	}
	joins := make([]string, len(players))
	for i, player := range players {
		if claims.Player = player; player == "" {
			return nil, errors.New("--player is needed: the name to join under")
		}
		if joins[i], err = node.JoinString(keys, b.Addr, claims); err != nil {
			return nil, fmt.Errorf("inviting to %s with the keys in %s: %w", b.Addr, b.Keys, err)
		}
		joins[i] = browsers.Join(joins[i])
	}
	return joins, nil
}

func (b Backend) gameClaims() (map[string]any, error) {
	claims := map[string]any{}
	for _, claim := range b.Claims {
		name, text, ok := strings.Cut(claim, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("--claim is %q, and must be name=text", claim)
		}
		claims[name] = text
	}
	switch {
	case b.Delay < 0 || b.Delay > node.MaxDelay:
		return nil, fmt.Errorf("--delay is %v, and must be from 0 to %v", b.Delay, node.MaxDelay)
	case b.Spectator:
		claims[node.SpectatorClaim], claims[node.DelayClaim] = true, b.Delay.Seconds()
	case b.Delay > 0:
		return nil, errors.New("--delay needs --spectator: a player is never delayed")
	}
	return claims, nil
}
