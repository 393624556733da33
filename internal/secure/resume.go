package secure

import (
	"crypto/rand"
	"errors"
	"strings"
	"time"
)

const resumePrefix = "resume."

// ErrNoResume is the refusal of a resume token.
var ErrNoResume = errors.New("there is no player to resume with this secret; ask for a new token")

// NewResumeToken returns a secret that takes a token's place in a join string.
func NewResumeToken() string { return resumePrefix + rand.Text() + "." + rand.Text() }

// read returns the claims that a token of either kind stands for.
func (g *Gate) read(now time.Time, token string) (Claims, error) {
	if !strings.HasPrefix(token, resumePrefix) {
		return verify(now, token, g.config.TokenKeys, g.config.Match)
	}
	if g.config.Resume != nil {
		if claims, ok := g.config.Resume(token); ok {
			claims.Expires, claims.ResumedWith = now, token
			return claims, nil
		}
	}
	return Claims{}, ErrNoResume
}
