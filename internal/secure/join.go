package secure

import (
	"crypto/ecdh"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
)

const joinScheme = "repnode://"

var (
	hostPattern  = regexp.MustCompile(`^[\w.:%-]+$`)
	tokenPattern = regexp.MustCompile(`^[\w-]+\.[\w-]+\.[\w-]+$`)
)

// Join is all that a player needs to connect. The token is a secret.
type Join struct {
	Addr    string // host:port
	NodeKey *ecdh.PublicKey
	Token   string
}

// String returns repnode://host:port/key/token.
func (j Join) String() string {
	var key []byte
	if j.NodeKey != nil {
		key = j.NodeKey.Bytes()
	}
	return joinScheme + j.Addr + "/" + base64.RawURLEncoding.EncodeToString(key) + "/" + j.Token
}

// ParseJoin reads a join string, ignoring white space around it and the query,
// which is for browsers. Its errors quote none of s, since in a mangled string
// any part may be the token.
func ParseJoin(s string) (Join, error) {
	j, err := parseJoin(strings.TrimSpace(s))
	if err != nil {
		return Join{}, fmt.Errorf("bad join string: %w", err)
	}
	return j, nil
}

func parseJoin(s string) (Join, error) {
	const form = joinScheme + "host:port/key/token"
	rest, ok := strings.CutPrefix(s, joinScheme)
	rest, _, _ = strings.Cut(rest, "?")
	parts := strings.Split(rest, "/")
	switch {
	case s == "":
		return Join{}, errors.New("it is empty; want " + form)
	case !ok:
		return Join{}, errors.New("it must start with " + joinScheme)
	case len(parts) != 3:
		return Join{}, fmt.Errorf("want the 3 parts of %s, and it has %d", form, len(parts))
	}
	j := Join{Addr: parts[0], Token: parts[2]}

	host, port, err := net.SplitHostPort(j.Addr)
	if err != nil || !hostPattern.MatchString(host) {
		return Join{}, errors.New("the address must be host:port, with an IPv6 host in brackets")
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return Join{}, errors.New("the port must be a number from 1 to 65535")
	}
	key, err := base64.RawURLEncoding.DecodeString(strings.TrimSuffix(parts[1], "="))
	if err == nil {
		j.NodeKey, err = ecdh.X25519().NewPublicKey(key)
	}
	switch {
	case err != nil:
		return Join{}, errors.New("the node key must be 32 bytes in base64url, which is 43 characters")
	case len(j.Token) > MaxToken:
		return Join{}, tokenTooLong(len(j.Token))
	case !tokenPattern.MatchString(j.Token):
		return Join{}, errors.New("the token is not a signed JWT; it may have been cut short or broken across lines")
	}
	return j, nil
}
