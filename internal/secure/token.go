package secure

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const (
	// MaxToken is the most bytes in a token, which must fit in one datagram.
	MaxToken = 1024
	// MaxTokenLife is how far ahead a token may expire. A gate remembers a
	// spent token until then.
	MaxTokenLife = 24 * time.Hour

	clockLeeway = 5 * time.Second
)

// registeredClaims are the names that RFC 7519 takes.
var registeredClaims = []string{"iss", "sub", "aud", "exp", "nbf", "iat", "jti"}

// Claims is what a game's backend says about a player.
type Claims struct {
	Player  string    // sub
	Match   string    // aud
	ID      string    // jti
	Expires time.Time // exp, in whole seconds
	// Game holds every claim that is not a registered one, as encoding/json
	// decodes it: numbers arrive as float64.
	Game map[string]any

	// ResumedWith is the resume token that stood for these claims, if one did.
	ResumedWith string
}

// KeyID returns a key's kid: the first 8 bytes of its SHA-256, in hex.
func KeyID(key ed25519.PublicKey) string {
	sum := sha256.Sum256(key)
	return hex.EncodeToString(sum[:8])
}

// Sign returns a token for c, with a random id if c has none.
func Sign(key ed25519.PrivateKey, c Claims) (string, error) {
	switch {
	case len(key) != ed25519.PrivateKeySize:
		return "", errors.New("signing a token needs an Ed25519 private key (token.key)")
	case c.Player == "":
		return "", errors.New("a token needs a player")
	case c.Expires.IsZero():
		return "", errors.New("a token needs an expiry time")
	case c.ID == "":
		c.ID = rand.Text()
	}
	all := jwt.MapClaims{"sub": c.Player, "jti": c.ID, "exp": c.Expires.Unix()}
	if c.Match != "" {
		all["aud"] = c.Match
	}
	for name, value := range c.Game {
		if slices.Contains(registeredClaims, name) {
			return "", fmt.Errorf("the game claim %q has a name that JWT reserves; rename it", name)
		}
		all[name] = value
	}
	token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, all)
	token.Header["kid"] = KeyID(key.Public().(ed25519.PublicKey))
	signed, err := token.SignedString(key)
	if err != nil {
		return "", fmt.Errorf("signing a token: %w", err)
	}
	if len(signed) > MaxToken {
		return "", tokenTooLong(len(signed))
	}
	return signed, nil
}

func tokenTooLong(size int) error {
	return fmt.Errorf("the token is %d bytes and the limit is %d; give it fewer or shorter claims", size, MaxToken)
}

// verify returns a token's claims. Its errors are written for the player, and
// tell someone with no signed token nothing about the node.
func verify(now time.Time, token string, keys map[string]ed25519.PublicKey, match string) (Claims, error) {
	all, err := authenticate(token, keys)
	if err != nil {
		return Claims{}, err
	}
	expires, err := checkTimes(now, all)
	if err != nil {
		return Claims{}, err
	}
	c := Claims{Match: match, Expires: expires}
	if c.Player, _ = all["sub"].(string); c.Player == "" {
		return Claims{}, errors.New("the token names no player: sub must be a string")
	}
	if c.ID, _ = all["jti"].(string); c.ID == "" {
		return Claims{}, errors.New("the token has no id: jti must be a string")
	}
	audience, err := all.GetAudience()
	if len(audience) == 0 {
		audience = []string{""}
	}
	if err != nil || !slices.Contains(audience, match) {
		return Claims{}, fmt.Errorf("the token is for match %q (aud) and this node runs %q", audience[0], match)
	}
	maps.DeleteFunc(all, func(name string, _ any) bool { return slices.Contains(registeredClaims, name) })
	if len(all) > 0 {
		c.Game = exact(map[string]any(all)).(map[string]any)
	}
	return c, nil
}

// exact makes each number in a claim a float64, or its digits if that would change a whole number, as it
// would a 64-bit account id.
func exact(claim any) any {
	switch v := claim.(type) {
	case json.Number:
		f, err := v.Float64()
		if err != nil || math.Abs(f) >= 1<<53 && !strings.ContainsAny(string(v), ".eE") {
			return string(v)
		}
		return f
	case []any:
		for i := range v {
			v[i] = exact(v[i])
		}
	case map[string]any:
		for name := range v {
			v[name] = exact(v[name])
		}
	}
	return claim
}

// authenticate checks a token's form and signature, but none of its claims.
func authenticate(token string, keys map[string]ed25519.PublicKey) (jwt.MapClaims, error) {
	if len(token) > MaxToken {
		return nil, tokenTooLong(len(token))
	}
	all := jwt.MapClaims{}
	var keyErr error
	parser := jwt.NewParser(jwt.WithValidMethods([]string{"EdDSA"}), jwt.WithoutClaimsValidation(), jwt.WithJSONNumber())
	parsed, err := parser.ParseWithClaims(token, all, func(t *jwt.Token) (key any, _ error) {
		key, keyErr = chooseKey(t.Header, keys)
		return key, keyErr
	})
	switch {
	case err == nil:
		return all, nil
	case keyErr != nil:
		return nil, keyErr
	case errors.Is(err, jwt.ErrTokenMalformed):
		return nil, errors.New("the token is not a well-formed JWT; it may have been cut short")
	case parsed.Header["alg"] != "EdDSA":
		return nil, errors.New("the token's algorithm (alg) must be EdDSA")
	}
	return nil, errors.New("the token's signature does not match the node's token key")
}

func chooseKey(header map[string]any, keys map[string]ed25519.PublicKey) (ed25519.PublicKey, error) {
	if header["crit"] != nil {
		return nil, errors.New("the token needs JWT extensions (crit), and the node knows none")
	}
	if header["kid"] == nil {
		if len(keys) > 1 {
			return nil, errors.New("the token must name its key (kid), since the node trusts several")
		}
		for _, only := range keys {
			return only, nil
		}
	}
	kid, _ := header["kid"].(string)
	if key, ok := keys[kid]; ok {
		return key, nil
	}
	return nil, fmt.Errorf("the token was signed with a key that the node does not trust (kid %.64q)", kid)
}

func checkTimes(now time.Time, all jwt.MapClaims) (expires time.Time, err error) {
	exp, err := all.GetExpirationTime()
	if err != nil || exp == nil {
		return time.Time{}, errors.New("the token has no expiry: exp must be a number")
	}
	nbf, err := all.GetNotBefore()
	switch {
	case err != nil || nbf != nil && nbf.Sub(now) > clockLeeway:
		err = errors.New("the token is not valid yet (nbf)")
	case now.Sub(exp.Time) > clockLeeway:
		err = fmt.Errorf("the token expired %v ago; ask for a new one", now.Sub(exp.Time).Round(time.Second))
	case exp.Sub(now) > MaxTokenLife+clockLeeway:
		err = fmt.Errorf("the token lives too long: exp is in seconds, and at most %.0f hours ahead", MaxTokenLife.Hours())
	}
	return exp.Time, err
}
