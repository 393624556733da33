package node

import (
	"fmt"
	"slices"

	"github.com/repnode/repnode/internal/secure"
)

// OnDrop sets what is done when a player's connection has timed out and Config.ResumeTime lets the
// player stay. OnRejoin or OnLeave follows. Until then, messages to the player are discarded.
func (n *Node) OnDrop(drop func(*Player)) { n.hooks.drop = drop }

// issueSecret gives a new connection a secret to resume with, and revokes the player's others. The one
// that it came with stays good until the client is known to have the new one, in case it drops again
// first.
func (n *Node) issueSecret(l, old *link, claims Claims) {
	if old != nil {
		n.revoke(old)
	}
	if n.config.ResumeTime == 0 {
		return
	}
	l.secret, l.oldSecret = secure.NewResumeToken(), claims.ResumedWith
	for _, secret := range []string{l.secret, l.oldSecret} {
		if secret != "" {
			// The gate takes each id once, so the link's number is what lets the old secret serve again.
			n.router.secrets.Store(secret, Claims{Player: claims.Player, Game: claims.Game, ID: fmt.Sprint(secret, l.id)})
		}
	}
}

func (n *Node) revoke(l *link) {
	n.router.secrets.Delete(l.secret)
	n.router.secrets.Delete(l.oldSecret)
}

// revoked reports whether a connection came with a secret that has ceased to be good, or whose player
// is being kicked.
func (n *Node) revoked(claims Claims) bool {
	if claims.ResumedWith == "" {
		return false
	}
	p, _ := n.byName.Load(claims.Player)
	_, good := n.router.secrets.Load(claims.ResumedWith)
	return !good || n.byPlayer[p].closed && !n.byPlayer[p].isAway()
}

// keepAway keeps the player of a link that has timed out, and reports whether it may be kept.
func (n *Node) keepAway(l *link, reason *Reason) bool {
	if n.config.ResumeTime == 0 || l.closed || reason.Cause != TimedOut {
		return false
	}
	l.closed, l.reason, l.awayUntil = true, reason, n.now()+n.config.ResumeTime
	if n.away = append(n.away, l); n.hooks.drop != nil {
		n.hooks.drop(l.player)
	}
	return true
}

func (l *link) isAway() bool { return l.awayUntil != 0 && l.reason.Cause == TimedOut }

// dismissAway ends the wait for players who were kicked meanwhile or have not come back in time.
func (n *Node) dismissAway() {
	for _, l := range n.away {
		if n.closing && l.isAway() {
			l.reason = n.closeReason
		}
		if !l.isAway() || n.now() >= l.awayUntil {
			n.dismiss(l, l.reason)
		}
	}
	n.away = slices.DeleteFunc(n.away, func(l *link) bool { return l.player == nil })
}
