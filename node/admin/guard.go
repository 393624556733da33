package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"

	"github.com/repnode/repnode/netio"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// guarded keeps out what the operator's own browser can be made to send by another site.
func (s *Server) guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cache-Control", "no-store")
		switch {
		// A site that rebinds its name to loopback is its own origin, but still asks by that name. It has no token.
		case s.config.Token == "" && !netio.NamesLoopback((&url.URL{Host: r.Host}).Hostname()):
			http.Error(w, "without a token, the admin port answers only as localhost or by a loopback address", http.StatusForbidden)
		case fromAnotherSite(r) && !followsLink(r):
			http.Error(w, "the admin port does not answer another site's page", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// fromAnotherSite does for every method what http.CrossOriginProtection does for those that write, since
// here a GET can start a profile.
func fromAnotherSite(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site != "same-origin" && site != "none"
	}
	origin := r.Header.Get("Origin")
	from, err := url.Parse(origin)
	return origin != "" && (err != nil || from.Host != r.Host)
}

// followsLink reports whether the request opens the page in a tab, which the site that links to it cannot read.
func followsLink(r *http.Request) bool {
	return r.Method == http.MethodGet && r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Dest") == "document"
}

// authorised asks for the token, if there is one. It is taken as a password too, which is all that go tool pprof
// can send; but no browser is asked for one, so none keeps it and adds it to another site's request.
func (s *Server) authorised(next http.Handler) http.Handler {
	if s.config.Token == "" {
		return next
	}
	want := sha256.Sum256([]byte(s.config.Token))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, token, _ := r.BasicAuth()
		if scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
			token = bearer
		}
		if got := sha256.Sum256([]byte(token)); subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "the admin token is missing or wrong", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func fitToken(token string) bool {
	return len(token) >= MinToken && !strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })
}
