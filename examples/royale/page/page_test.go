package page_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/examples/royale/page"
)

// ask returns the answer to a request, and the names that it got a token for.
func ask(method, target, name string, header http.Header) (w *httptest.ResponseRecorder, invited []string) {
	r := httptest.NewRequest(method, target, strings.NewReader(url.Values{"name": {name}}.Encode()))
	if header != nil {
		r.Header = header
	}
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	w = httptest.NewRecorder()
	page.Handler(func(name string) (string, error) {
		if name == "taken" {
			return "", errors.New("<b>no</b>")
		}
		invited = append(invited, name)
		return "join " + name, nil
	}).ServeHTTP(w, r)
	return w, invited
}

func TestThePageAndItsBundleAreEmbedded(t *testing.T) {
	for target, kind := range map[string]string{
		"http://localhost:1/": "html", "http://127.0.0.1:1/royale.js": "javascript", "http://[::1]:1/royale.css": "css",
	} {
		w, _ := ask(http.MethodGet, target, "", nil)
		require.Equal(t, http.StatusOK, w.Code, target)
		assert.Contains(t, w.Header().Get("Content-Type"), kind)
		assert.Contains(t, w.Header().Get("Content-Security-Policy"), "frame-ancestors 'none'")
	}
}

func TestItsOwnPageGetsAJoinString(t *testing.T) {
	w, _ := ask(http.MethodPost, "http://127.0.0.1:1/join", " Zoë <3 ", http.Header{"Sec-Fetch-Site": {"same-origin"}})
	assert.Equal(t, "join Zoë <3", w.Body.String())
}

func TestOthersGetNoToken(t *testing.T) {
	const own = "http://127.0.0.1:1/join"
	for what, c := range map[string]struct {
		method, target string
		header         http.Header
		want           int
	}{
		"another site":      {http.MethodPost, own, http.Header{"Sec-Fetch-Site": {"cross-site"}}, http.StatusForbidden},
		"another port":      {http.MethodPost, own, http.Header{"Sec-Fetch-Site": {"same-site"}}, http.StatusForbidden},
		"an older browser":  {http.MethodPost, own, http.Header{"Origin": {"https://other.example"}}, http.StatusForbidden},
		"a link or a tag":   {http.MethodGet, own + "?name=ada", nil, http.StatusNotFound},
		"a rebound name":    {http.MethodPost, "http://other.example:1/join", http.Header{"Sec-Fetch-Site": {"same-origin"}}, http.StatusMisdirectedRequest},
		"a look-alike name": {http.MethodPost, "http://127.0.0.1.example:1/join", nil, http.StatusMisdirectedRequest},
	} {
		w, invited := ask(c.method, c.target, "ada", c.header)
		assert.Equal(t, c.want, w.Code, what)
		assert.Empty(t, invited, what)
	}
}

func TestBadNamesAreToldSoInPlainText(t *testing.T) {
	for _, name := range []string{"", " ", "a\nb", "\xff", strings.Repeat("é", 33), strings.Repeat("x", 5000), "taken"} {
		w, invited := ask(http.MethodPost, "http://localhost/join", name, nil)
		assert.Regexp(t, "1 to 32 characters|<b>no</b>", w.Body.String())
		assert.Contains(t, w.Header().Get("Content-Type"), "text/plain")
		assert.Empty(t, invited)
	}
}
