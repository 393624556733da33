package serve

import (
	"crypto/tls"
	"errors"

	"github.com/repnode/repnode/node/admin"
	"github.com/repnode/repnode/perf"
)

// listenToOperators opens the admin port for the first game's node, and turns it to each later one. It is not
// closed between games, or a health check would fail just then.
func listenToOperators(c *Config, m *match) error {
	config := c.Admin.Config
	if c.admin != nil {
		c.admin.Watch(m.node)
		return nil
	}
	certificate, err := c.certificate("admin", c.Admin.KeyPair)
	if err != nil || config.Addr == "" {
		return err
	}
	if certificate != nil {
		config.TLS = &tls.Config{Certificates: []tls.Certificate{*certificate}, MinVersion: tls.VersionTLS12}
	}
	config.Logger, config.Budgets = c.Node.Logger, []perf.Budget{{Phase: perf.Gather, Limit: c.Admin.GatherBudget}}
	switch c.admin, err = admin.Listen(m.node, config); {
	case errors.Is(err, admin.ErrWeakToken):
		return c.blame("admin.token", err)
	case errors.Is(err, admin.ErrNoToken):
		return c.blame("admin.addr", errors.New("it is not loopback, and the port shows hidden game state: give admin.token"))
	case err != nil:
		return c.blame("admin.addr", err)
	}
	config.Logger.Info("the admin port is open", "url", c.admin.URL())
	return nil
}

func (c *Config) closeAdmin() error {
	if c.admin == nil {
		return nil
	}
	return c.admin.Close()
}
