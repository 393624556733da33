package secure

import (
	"crypto/ed25519"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestVerify(t *testing.T) {
	k, other := must(GenerateKeys()), must(GenerateKeys())
	public := k.Signer.Public().(ed25519.PublicKey)
	type fields = map[string]any
	// mint signs as a backend would; a nil claim is left out.
	mint := func(method jwt.SigningMethod, key any, header, changes fields) string {
		claims := jwt.MapClaims{"sub": "ada", "aud": "m1", "jti": "t1", "exp": epoch.Unix() + 60}
		maps.Copy(claims, changes)
		maps.DeleteFunc(claims, func(_ string, v any) bool { return v == nil })
		token := jwt.NewWithClaims(method, claims)
		maps.Copy(token.Header, header)
		return must(token.SignedString(key))
	}
	with := func(changes fields) string { return mint(jwt.SigningMethodEdDSA, k.Signer, nil, changes) }

	for name, c := range map[string]struct{ token, refusal string }{
		"no kid and one key":  {with(nil), ""},
		"aud as a list":       {with(fields{"aud": []string{"m0", "m1"}}), ""},
		"within the leeway":   {with(fields{"exp": epoch.Unix() - 4, "nbf": epoch.Unix() + 4, "iss": "us"}), ""},
		"expired":             {with(fields{"exp": epoch.Unix() - 90}), "expired 1m30s ago"},
		"exp in milliseconds": {with(fields{"exp": epoch.UnixMilli()}), "exp is in seconds"},
		"absurd exp":          {with(fields{"exp": 1e300}), "the token"},
		"no exp":              {with(fields{"exp": nil}), "no expiry"},
		"early":               {with(fields{"nbf": epoch.Unix() + 30}), "not valid yet"},
		"numeric sub":         {with(fields{"sub": 7}), "sub must be a string"},
		"no jti":              {with(fields{"jti": nil}), "jti"},
		"no aud":              {with(fields{"aud": nil}), `node runs "m1"`},
		"another match":       {with(fields{"aud": "m2"}), `for match "m2"`},
		"too long":            {with(fields{"x": strings.Repeat("x", MaxToken)}), "limit is 1024"},
		"not a JWT":           {"a.b", "well-formed"},
		"another signer":      {mint(jwt.SigningMethodEdDSA, other.Signer, nil, nil), "signature"},
		"unknown kid":         {mint(jwt.SigningMethodEdDSA, k.Signer, fields{"kid": "old"}, nil), `kid "old"`},
		"crit":                {mint(jwt.SigningMethodEdDSA, k.Signer, fields{"crit": []string{"x"}}, nil), "crit"},
		"unknown alg":         {mint(jwt.SigningMethodEdDSA, k.Signer, fields{"alg": "X"}, nil), "EdDSA"},
		"HMAC of our key":     {mint(jwt.SigningMethodHS256, []byte(public), nil, nil), "EdDSA"},
		"unsigned":            {mint(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, nil, nil), "EdDSA"},
	} {
		t.Run(name, func(t *testing.T) {
			claims, err := verify(epoch, c.token, k.TokenKeys, "m1")
			if c.refusal != "" {
				assert.ErrorContains(t, err, c.refusal)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, Claims{Player: "ada", Match: "m1", ID: "t1", Expires: claims.Expires}, claims)
		})
	}

	t.Run("a node with no match takes no other match's token", func(t *testing.T) {
		must(verify(epoch, with(fields{"aud": nil}), k.TokenKeys, ""))
		_, err := verify(epoch, with(nil), k.TokenKeys, "")
		assert.ErrorContains(t, err, `for match "m1"`)
	})
	t.Run("rotation", func(t *testing.T) {
		both := maps.Clone(k.TokenKeys)
		maps.Copy(both, other.TokenKeys)
		for _, signer := range []ed25519.PrivateKey{k.Signer, other.Signer} {
			must(verify(epoch, must(Sign(signer, Claims{Player: "ada", Expires: epoch})), both, ""))
		}
		_, err := verify(epoch, with(nil), both, "m1")
		assert.ErrorContains(t, err, "must name its key")
	})
}

func TestLargeWholeNumbersKeepTheirDigits(t *testing.T) {
	k := must(GenerateKeys())
	token := must(jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{
		"sub": "ada", "jti": "t1", "exp": epoch.Unix() + 60,
		"account": uint64(76561198000000001), "party": []any{map[string]any{"id": int64(-1<<53 - 1)}}, "level": 7, "far": 1e30,
	}).SignedString(k.Signer))
	claims, err := verify(epoch, token, map[string]ed25519.PublicKey{"": k.Signer.Public().(ed25519.PublicKey)}, "")
	require.NoError(t, err)
	require.Equal(t, map[string]any{
		"account": "76561198000000001", "party": []any{map[string]any{"id": "-9007199254740993"}}, "level": 7.0, "far": 1e30,
	}, claims.Game)
}

func TestSignChecksItsClaims(t *testing.T) {
	signer := must(GenerateKeys()).Signer
	game := func(name string, value any) Claims {
		return Claims{Player: "ada", Expires: epoch.Add(time.Minute), Game: map[string]any{name: value}}
	}
	for want, claims := range map[string]Claims{
		"player":           {Expires: epoch},
		"expiry":           {Player: "ada"},
		`"exp"`:            game("exp", 1),
		"limit is 1024":    game("bio", strings.Repeat("x", MaxToken)),
		"unsupported type": game("hook", func() {}),
	} {
		_, err := Sign(signer, claims)
		assert.ErrorContains(t, err, want)
	}
	_, err := Sign(nil, game("team", 1))
	assert.ErrorContains(t, err, "token.key")
}
