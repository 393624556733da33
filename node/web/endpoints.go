package web

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/repnode/repnode/netio"
)

// Endpoints is how browsers reach a node: the query of a join string. None of it is secret.
type Endpoints struct {
	WebTransport string              // a URL, or empty
	Certificates [][sha256.Size]byte // the hashes of those that WebTransport may present
	WebSocket    string              // a URL, or empty
}

// String returns the query, without its question mark.
func (e Endpoints) String() string {
	var parts []string
	add := func(name, value string) {
		if value != "" {
			parts = append(parts, name+"="+url.QueryEscape(value))
		}
	}
	add("wt", e.WebTransport)
	for _, hash := range e.Certificates {
		add("cert", base64.RawURLEncoding.EncodeToString(hash[:]))
	}
	add("ws", e.WebSocket)
	return strings.Join(parts, "&")
}

// Join returns a join string with these endpoints, in place of any that it had.
func (e Endpoints) Join(joinString string) string {
	joinString, _, _ = strings.Cut(joinString, "?")
	return strings.TrimSuffix(joinString+"?"+e.String(), "?")
}

// ParseEndpoints reads a query, which a backend may have from the node's log or its WebSocket URL.
func ParseEndpoints(query string) (Endpoints, error) {
	values, err := url.ParseQuery(strings.TrimPrefix(strings.TrimSpace(query), "?"))
	if err != nil {
		return Endpoints{}, fmt.Errorf("the query is malformed: %w", err)
	}
	e := Endpoints{WebTransport: values.Get("wt"), WebSocket: values.Get("ws")}
	if e.WebTransport == "" && e.WebSocket == "" {
		return Endpoints{}, errors.New("the query has neither wt nor ws")
	}
	for _, text := range values["cert"] {
		hash, err := base64.RawURLEncoding.DecodeString(text)
		if err != nil || len(hash) != sha256.Size {
			return Endpoints{}, fmt.Errorf("cert is %q, and must be a SHA-256 in base64url, which is 43 characters", text)
		}
		e.Certificates = append(e.Certificates, [sha256.Size]byte(hash))
	}
	return e, e.check()
}

func (e Endpoints) check() error {
	if u := parseURL(e.WebTransport); e.WebTransport != "" && u.Scheme != "https" {
		return fmt.Errorf("the WebTransport URL is %q, and must be as in https://host:port/", e.WebTransport)
	}
	if u := parseURL(e.WebSocket); e.WebSocket != "" && u.Scheme != "wss" && (u.Scheme != "ws" || !netio.NamesLoopback(u.Hostname())) {
		return fmt.Errorf("the WebSocket URL is %q, and must be as in wss://host:port/, or ws:// on loopback", e.WebSocket)
	}
	return nil
}

// parseURL returns an empty URL for one that a browser would not connect to.
func parseURL(text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || strings.ContainsAny(text, "# ") {
		return new(url.URL)
	}
	return u
}
