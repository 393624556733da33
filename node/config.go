package node

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"time"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/logs"
	"github.com/repnode/repnode/internal/rep"
)

// Config is a node's settings. The zero value is a development node: on loopback, with keys of its
// own, logging a string to join it with.
type Config struct {
	// Addr is the UDP address to listen on: by default ":7777" with Keys, and any free port of
	// 127.0.0.1 without. Without Keys it must be a loopback address.
	Addr string
	// Keys must have the node's key and at least one key to check tokens with.
	Keys *Keys
	// Match is what a token's audience must be.
	Match string
	// SpentTokens, from an earlier node with the same Keys and Match, are not taken again.
	SpentTokens SpentTokens
	// SpentFile is where New's node keeps the tokens that have been used. Without one, a used token that
	// has not expired works again once the process has been restarted.
	SpentFile string
	// Admit may refuse a player, with an error that the player is shown. It runs beside the tick and must not
	// touch the world. Others who would join wait for it, so past 3 s the node is neither ready nor alive.
	Admit func(Claims) error

	TickRate int // a second; default 30, up to 240
	// Shards share the connections evenly. By default there is one for each core, and the next is
	// used only once those in use have 128 connections each.
	Shards int
	// OwnerCPUs and ShardCPUs pin, on Linux. The goroutine that runs the first tick is kept to OwnerCPUs until it
	// closes the node. Each shard is kept to one of ShardCPUs, in turn; by default there is then one for each.
	OwnerCPUs, ShardCPUs []int

	MaxObjects      int           // default 65,536, up to 1,048,576
	MaxConnections  int           // default 1,024, up to 4,096
	MaxObjectBytes  int           // of an object or a message to a client; default 1 MiB
	MaxMessageBytes int           // of a message from a client; default 64 KiB
	MaxBacklog      int           // reliable bytes, or bytes of removals, that can wait for a client; default 4 × MaxObjectBytes, and at least 4 MiB
	ByteRate        int           // the most that a client is sent in a second; default 256 KiB
	Timeout         time.Duration // of a silent client; default 10 s

	// ResumeTime is how long a player whose connection has timed out stays in the match, for its
	// client to come back by itself or with a fresh token. By default the player leaves at once.
	ResumeTime time.Duration
	// DrainTime is how long the match may go on, with no new players, after Run's context has ended. By
	// default the node closes at once.
	DrainTime time.Duration

	// Hysteresis is how far past its cull distance, as a share of it, an object stays in scope.
	// The default is 0.05; a negative value means none.
	Hysteresis float32
	// YUp says that the ground is the X-Z plane rather than X-Y. It affects only speed.
	YUp bool
	// CheckWrites polls dormant and push objects too, and reports those that changed without Edit.
	// It sends them too, which a node without it would not.
	CheckWrites bool

	// OnFault hears of values that could not be replicated as they were, each as a *core.Fault and
	// at most once in 10 s for a field. It must not touch the world. By default they are logged.
	OnFault func(error)
	Logger  *slog.Logger // by default slog's; lines past 20 at once and one a second of a kind are only counted
}

// Defaults of a Config, and the most that they can be raised to.
const (
	DefaultTickRate    = 30
	DefaultObjects     = 1 << 16
	DefaultConnections = 1024
	DefaultObjectBytes = 1 << 20
	DefaultHysteresis  = 0.05

	MostTickRate    = 240
	MostObjects     = 1 << 20
	MostConnections = 4096
	MostShards      = 256
	MostByteRate    = 1 << 30
)

// setting gives a number its default, or checks its range.
func setting[T int | time.Duration](name string, value *T, otherwise, least, most T) error {
	if *value = cmp.Or(*value, otherwise); *value < least || *value > most {
		return fmt.Errorf("%s is %v, and must be from %v to %v", name, *value, least, most)
	}
	return nil
}

func checkTickRate(rate *int, otherwise int) error {
	return setting("TickRate", rate, otherwise, 1, MostTickRate)
}

// Check returns the error that New would for a number that is out of range, or a CPU that is not there.
func (c Config) Check() error { return c.complete() }

func (c *Config) complete() error {
	err := errors.Join(
		checkTickRate(&c.TickRate, DefaultTickRate),
		setting("Shards", &c.Shards, min(cmp.Or(len(c.ShardCPUs), runtime.GOMAXPROCS(0)), MostShards), 1, MostShards),
		setting("MaxObjects", &c.MaxObjects, DefaultObjects, 1, MostObjects),
		setting("MaxConnections", &c.MaxConnections, DefaultConnections, 1, MostConnections),
		setting("MaxObjectBytes", &c.MaxObjectBytes, DefaultObjectBytes, 64, rep.MaxLimitBytes),
		setting("MaxMessageBytes", &c.MaxMessageBytes, 64<<10, 64, rep.MaxLimitBytes),
		setting("MaxBacklog", &c.MaxBacklog, 4*min(max(c.MaxObjectBytes, 1<<20), rep.MaxLimitBytes), 1024, 1<<30),
		setting("ByteRate", &c.ByteRate, 256<<10, core.MinByteRate, MostByteRate),
		setting("Timeout", &c.Timeout, 10*time.Second, time.Second, 2*time.Minute),
		setting("ResumeTime", &c.ResumeTime, 0, 0, 24*time.Hour),
		setting("DrainTime", &c.DrainTime, 0, 0, 24*time.Hour),
		checkCPUs("OwnerCPUs", c.OwnerCPUs),
		checkCPUs("ShardCPUs", c.ShardCPUs),
	)
	if c.Hysteresis = max(cmp.Or(c.Hysteresis, DefaultHysteresis), 0); !(c.Hysteresis <= 1) {
		err = errors.Join(err, fmt.Errorf("%s is %v, and must be at most 1", "Hysteresis", c.Hysteresis))
	}
	c.Logger = logs.Limit(cmp.Or(c.Logger, slog.Default()))
	if log := c.Logger; c.OnFault == nil {
		c.OnFault = func(fault error) { log.Warn("a value could not be replicated as it was", "fault", fault) }
	}
	return err
}
