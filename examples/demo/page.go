package demo

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/repnode/repnode/examples/royale/page"
	"github.com/repnode/repnode/examples/royale/server"
	"github.com/repnode/repnode/node/web"
)

// servePage lets a browser on this machine play, until stop is called. The URL is empty if the node
// cannot sign tokens.
func (m Match) servePage(n hosted) (url string, stop func(), err error) {
	switch {
	case n.canInvite():
	case m.Page != "":
		return "", nil, errors.New("--page needs the signing key, token.key, among --keys")
	default:
		return "", func() {}, nil
	}
	listener, err := listenOnLoopback(cmp.Or(m.Page, "127.0.0.1:0"))
	if err != nil {
		return "", nil, err
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	origin := "http://" + listener.Addr().String()
	browsers, err := web.Listen(n.Node, web.Config{Origins: []string{origin, "http://localhost:" + port}, Logger: n.log})
	if err != nil {
		return "", nil, errors.Join(err, listener.Close())
	}
	bots := botNames(botPrefix, m.Bots)
	site := &http.Server{ReadTimeout: 10 * time.Second, Handler: page.Handler(func(name string) (string, error) {
		if slices.Contains(bots, name) { // its token would take the bot over
			return "", errors.New("a bot has that name")
		}
		return browsers.Invite(name, map[string]any{server.GuestClaim: true})
	})}
	go func() {
		if err := site.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			n.log.Error("the page is no longer served", "error", err)
		}
	}()
	return origin + "/", func() { _, _ = site.Close(), browsers.Close() }, nil // the match is over by then
}

func listenOnLoopback(addr string) (net.Listener, error) {
	local, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("--page: %w", err)
	}
	if !local.IP.IsLoopback() {
		return nil, fmt.Errorf("--page is %q, and must be on loopback, since it signs a token for whoever asks", addr)
	}
	listener, err := net.ListenTCP("tcp", local)
	if err != nil {
		return nil, fmt.Errorf("--page: %w", err)
	}
	return listener, nil
}
