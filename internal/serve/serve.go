// Package serve is repnode serve: a node with no game compiled in, and its settings.
//
// Each key is one line of the table in settings.go, which gives it a flag, an environment variable and a
// place in the file. An error about a value names its key and where it came from.
//
// The process has one listener for games. Each game gets a node of its own, which is listening before that
// game connects, and ends with it.
package serve

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/bridge"
)

// Run serves one game after another until ctx ends, or only the first if the config says so.
func Run(ctx context.Context, c *Config, log *slog.Logger) (err error) {
	if err := c.prepare(log); err != nil {
		return err
	}
	games, err := c.listen(log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, games.Close(), c.closeAdmin()) }()
	life := newLife(ctx, c)
	defer life.end()
	if err := life.joinAgones(); err != nil {
		return err
	}
	for {
		m, err := open(c)
		if err != nil {
			return err
		} else if err := life.listening(m.node); err != nil {
			return errors.Join(err, m.close())
		}
		log.Info("waiting for a game", "bridge", games.Addr().String(), "addr", m.node.Addr())
		switch err := m.play(life, games, log); {
		case c.Once || life.ctx.Err() != nil:
			return err
		case err != nil:
			log.Error("the match has ended", "error", err)
		default:
			log.Info("the match has ended")
		}
		c.Node.Addr = m.node.Addr() // if any port would do, players keep the one that they were told
		c.Node.SpentTokens = m.node.SpentTokens()
	}
}

// prepare reads the files that the config names.
func (c *Config) prepare(log *slog.Logger) error {
	c.Node.Logger = log
	c.Node.OnFault = func(fault error) { log.Warn("the game was told of a fault", "fault", fault) }
	if c.Keys != "" {
		keys, err := node.LoadKeys(string(c.Keys))
		if err != nil {
			return c.blame("keys", err)
		}
		if c.Node.Keys = &keys; keys.Node == nil || len(keys.TokenKeys) == 0 {
			return c.blame("keys", fmt.Errorf("%s must have node.key and token.pub: make them with repnode keygen", c.Keys))
		}
	}
	if c.Bridge.Config.Recordings = string(c.Bridge.Recordings); c.Bridge.Recordings == "" {
		return nil
	}
	return c.blame("recordings", os.MkdirAll(c.Bridge.Config.Recordings, 0o700))
}

func (c *Config) listen(log *slog.Logger) (*bridge.Listener, error) {
	b := &c.Bridge
	certificate, err := c.certificate("bridge", b.KeyPair)
	switch {
	case err != nil:
		return nil, err
	case b.Listen == "" && certificate != nil:
		return nil, c.blame("bridge.cert", errors.New("it goes with bridge.listen"))
	case b.Listen == "":
		games, err := bridge.ListenUnix(string(b.Socket), b.SocketMode, b.Key, log)
		return games, c.blame("bridge.socket", err)
	case c.given("bridge.socket"):
		return nil, c.blame("bridge.listen", fmt.Errorf("it takes the place of bridge.socket, which %s gives too", c.sources["bridge.socket"]))
	case certificate == nil:
		return nil, c.blame("bridge.listen", errors.New("TCP needs TLS: give bridge.cert and bridge.cert_key"))
	}
	games, err := bridge.ListenTLS(b.Listen, *certificate, b.Key, log)
	if errors.Is(err, bridge.ErrWeakKey) {
		return nil, c.blame("bridge.key", err)
	}
	return games, c.blame("bridge.listen", err)
}

// certificate loads a table's cert and cert_key, or returns nil if it has neither.
func (c *Config) certificate(table string, files KeyPair) (*tls.Certificate, error) {
	switch {
	case files == KeyPair{}:
		return nil, nil
	case files.Cert == "":
		return nil, c.blame(table+".cert_key", fmt.Errorf("it needs %s.cert", table))
	case files.CertKey == "":
		return nil, c.blame(table+".cert", fmt.Errorf("it needs %s.cert_key", table))
	}
	key, err := os.ReadFile(string(files.CertKey))
	if err != nil {
		return nil, c.blame(table+".cert_key", err)
	}
	cert, err := os.ReadFile(string(files.Cert))
	certificate, pairErr := tls.X509KeyPair(cert, key)
	return &certificate, c.blame(table+".cert", cmp.Or(err, pairErr))
}

// match is one game's node, and what runs beside it.
type match struct {
	node    *node.Node
	bridge  *bridge.Bridge
	closers []func() error // run after the node has closed, the last first
}

// parts each start something beside a new node, if the config asks for it, and add its closer.
var parts = []func(*Config, *match) error{listenToBrowsers, listenToOperators}

func open(c *Config) (m *match, err error) {
	c.Bridge.Node = c.Node
	m = &match{bridge: bridge.New(c.Bridge.Config)}
	if m.node, err = node.New(m.bridge.NodeConfig()); errors.Is(err, node.ErrSpentFile) {
		return nil, c.blame("spent_file", err)
	} else if err != nil {
		return nil, c.blame("addr", err) // the rest has been checked
	}
	for _, start := range parts {
		if err := start(c, m); err != nil {
			return nil, errors.Join(err, m.close())
		}
	}
	return m, nil
}

func (m *match) play(life *life, games *bridge.Listener, log *slog.Logger) error {
	game, err := games.Accept(life.ctx)
	if err != nil { // ctx has ended
		return m.close()
	}
	log.Info("a game has attached")
	life.game.Store(game)
	ctx, cancel := life.drained(m.node)
	defer cancel()
	return errors.Join(m.bridge.Serve(ctx, m.node, game), m.close())
}

func (m *match) close() error {
	err := m.node.Close()
	for _, closer := range slices.Backward(m.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
