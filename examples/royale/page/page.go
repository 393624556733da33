// Package page serves the royale's client for browsers, and stands in for its backend.
//
// The client is the TypeScript in src. Its bundle, static/royale.js, is committed so that Go alone can
// run the game: after a change here or in client/ts, run go generate.
//
// The handler signs a token for whoever asks, so it answers only what a page of its own could have sent
// from this machine.
package page

//go:generate npm ci --silent
//go:generate npm run --silent build

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/repnode/repnode/examples/royale"
)

//go:embed static
var embedded embed.FS

const (
	longestName = 32 // characters; index.html has it too
	// policy lets no markup run even if some were to get in, and no other site frame the page. The node is
	// on other ports, and a policy cannot name every loopback address.
	policy = "default-src 'self'; connect-src 'self' https: ws: wss:; base-uri 'none'; form-action 'none'; " +
		"frame-ancestors 'none'; require-trusted-types-for 'script'"
)

// rules are served so that they are written only once. src/royale.ts has their type.
var rules = map[string]any{
	"IslandSize": royale.IslandSize, "Speed": royale.Speed, "Reach": royale.Reach, "ShotRange": royale.ShotRange,
	"FullHealth": royale.FullHealth, "LoadRange": royale.LoadRange, "UnloadRange": royale.UnloadRange, "Levels": royale.Levels,
}

// Handler serves the page. invite returns a player's join string, with the query for browsers, or an
// error to show that player.
func Handler(invite func(name string) (join string, err error)) http.Handler {
	static, _ := fs.Sub(embedded, "static") // it fails only for a malformed name
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(static))
	mux.HandleFunc("GET /rules", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(rules) // it fails only if the browser has gone
	})
	mux.HandleFunc("POST /join", func(w http.ResponseWriter, r *http.Request) { join(w, r, invite) })
	guarded := http.NewCrossOriginProtection().Handler(mux)

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isLoopback(r.Host) {
			http.Error(w, "this page is served only as localhost or a loopback address", http.StatusMisdirectedRequest)
			return
		}
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		guarded.ServeHTTP(w, r)
	})
}

// isLoopback refuses any name that DNS could point here, which would make its site the page's own origin.
func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

func join(w http.ResponseWriter, r *http.Request, invite func(string) (string, error)) {
	r.Body = http.MaxBytesReader(w, r.Body, 1024)
	name := strings.TrimSpace(r.PostFormValue("name"))
	if name == "" || !utf8.ValidString(name) || utf8.RuneCountInString(name) > longestName || strings.ContainsFunc(name, unicode.IsControl) {
		http.Error(w, fmt.Sprintf("a name has 1 to %d characters, on one line", longestName), http.StatusBadRequest)
		return
	}
	joinString, err := invite(name)
	if err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = fmt.Fprint(w, joinString)
}
