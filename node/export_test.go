package node

import "github.com/repnode/repnode/internal/secure"

// Admit takes a connection as if it had just finished its handshake.
func (m *manual) Admit(session secure.Session, claims Claims) { m.admit(&session, claims) }

// ResumeClaims returns what the gate would make of a player's secret.
func (m *manual) ResumeClaims(player string) (claims Claims, ok bool) {
	m.router.secrets.Range(func(secret string, c Claims) bool {
		claims, claims.ResumedWith, ok = c, secret, c.Player == player
		return !ok
	})
	return claims, ok
}
