package demo

import (
	"log/slog"

	"github.com/repnode/repnode/node"
)

// Host is where a node listens, and whom it lets in.
type Host struct {
	Addr  string
	Keys  string // a directory; without one it is a development node
	Match string
}

// hosted is a node that is listening.
type hosted struct {
	*node.Node
	log  *slog.Logger
	keys *node.Keys
}

func (h Host) listen(config node.Config, screen *console) (n hosted, err error) {
	n.log = slog.New(slog.NewTextHandler(screen, nil))
	if h.Keys != "" {
		keys, err := node.LoadKeys(h.Keys)
		if err != nil {
			return n, err
		}
		n.keys = &keys
	}
	config.Addr, config.Match, config.Keys, config.Logger = h.Addr, h.Match, n.keys, n.log
	n.Node, err = node.New(config)
	return n, err
}

func (n hosted) canInvite() bool { return n.keys == nil || n.keys.Signer != nil }

// announce logs what is on and where, and a join string for a guest if the node can sign one.
func (n hosted) announce(what string, details ...any) error {
	n.log.Info(what, append([]any{"addr", n.Addr()}, details...)...)
	if n.Development() || !n.canInvite() { // a development node logs its own
		return nil
	}
	guest, err := n.Invite("guest", nil)
	if err == nil {
		n.log.Info("one player can join with", "string", guest)
	}
	return err
}
