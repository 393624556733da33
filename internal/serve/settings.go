package serve

import (
	"io/fs"
	"log/slog"
	"time"

	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/admin"
	"github.com/repnode/repnode/node/bridge"
	"github.com/repnode/repnode/node/web"
	"github.com/repnode/repnode/perf"
)

// Config is all that repnode serve can be told.
type Config struct {
	Node node.Config
	Keys Path
	Once bool

	GOMAXPROCS int
	Log        struct {
		Format string
		Level  slog.Level
	}

	Bridge struct {
		bridge.Config
		Recordings  Path
		Socket      Path
		SocketMode  fs.FileMode
		Listen, Key string
		KeyPair
	}
	Web struct {
		web.Config
		Enabled bool
		KeyPair
	}
	Admin struct {
		admin.Config
		GatherBudget time.Duration
		KeyPair
	}

	admin      *admin.Server // once it is open
	agonesPort string
	sources    map[string]string // by key: where each setting that was given came from
}

// Path is the name of a file or directory. In a config file it is relative to that file.
type Path string

// KeyPair is the PEM files of a TLS certificate.
type KeyPair struct{ Cert, CertKey Path }

// setting is one key. Its flag and its environment variable follow from that, and how it is read from the
// type that value points to: bool, int, float32, string, []string, Path, time.Duration, fs.FileMode,
// slog.Level, or []int for CPUs.
type setting struct {
	key   string
	value any
	help  string
}

// settings is the one table of keys. To add one, add a field to Config, a line here, and a row to docs/serve.md.
func (c *Config) settings() []setting {
	n, b, w := &c.Node, &c.Bridge, &c.Web
	return []setting{
		{"addr", &n.Addr, "UDP address for players (default :7777 with keys, a free port of 127.0.0.1 without)"},
		{"keys", &c.Keys, "directory from repnode keygen; without one, the node is for this machine only"},
		{"match", &n.Match, "name that tokens must be for"},
		{"tick_rate", &n.TickRate, "ticks a second, unless the game says (default 30)"},
		{"shards", &n.Shards, "shards to spread players over (default one for each 128, up to the cores)"},
		{"timeout", &n.Timeout, "silence before a player is dropped (default 10s)"},
		{"resume_time", &n.ResumeTime, "how long a dropped player is kept"},
		{"hysteresis", &n.Hysteresis, "share past its cull distance that an object stays in scope (default 0.05)"},
		{"y_up", &n.YUp, "the ground is the X-Z plane"},
		{"recordings", &b.Recordings, "directory that the game may record to"},
		{"spent_file", (*Path)(&n.SpentFile), "file that keeps used tokens from working again after a restart"},
		{"once", &c.Once, "exit after one game, rather than wait for the next"},
		{"drain_time", &n.DrainTime, "how long the match may go on after SIGTERM, with no new players"},
		{"gomaxprocs", &c.GOMAXPROCS, "threads that run Go code at once (default the cores, or the CPU quota)"},

		{"cpus.owner", &n.OwnerCPUs, "CPUs to keep the world's owner to"},
		{"cpus.shards", &n.ShardCPUs, "CPUs to keep the shards to, one each"},

		{"log.format", &c.Log.Format, "text or json (default text)"},
		{"log.level", &c.Log.Level, "debug, info, warn or error (default info)"},

		{"limits.objects", &n.MaxObjects, "objects in the world (default 65536)"},
		{"limits.connections", &n.MaxConnections, "players (default 1024)"},
		{"limits.object_bytes", &n.MaxObjectBytes, "bytes of an object, or of a message to a client (default 1 MiB)"},
		{"limits.message_bytes", &n.MaxMessageBytes, "bytes of a message from a client (default 64 KiB)"},
		{"limits.backlog", &n.MaxBacklog, "reliable bytes waiting for one client (default 4 MiB)"},
		{"limits.byte_rate", &n.ByteRate, "bytes a second to one client (default 256 KiB)"},

		{"bridge.socket", &b.Socket, "Unix socket for the game (default repnode.sock)"},
		{"bridge.socket_mode", &b.SocketMode, "its permissions: 0600, or 0660 to let the group in (default 0600)"},
		{"bridge.listen", &b.Listen, "TCP address for the game, in place of a Unix socket"},
		{"bridge.cert", &b.Cert, "TLS certificate for that address"},
		{"bridge.cert_key", &b.CertKey, "private key of the certificate"},
		{"bridge.key", &b.Key, "secret that the game must know; needed with TCP"},
		{"bridge.max_bytes", &b.MaxBytes, "bytes of one message from the game (default 16 MiB)"},
		{"bridge.timeout", &b.Timeout, "stall after which the game is taken for dead; 0s for never (default 1m)"},

		{"web.enabled", &w.Enabled, "let browsers join; either address below does so too"},
		{"web.webtransport", &w.WebTransport, "UDP address for WebTransport"},
		{"web.websocket", &w.WebSocket, "TCP address for WebSocket"},
		{"web.webtransport_url", &w.WebTransportURL, "URL by which browsers reach the first, if not by its address"},
		{"web.websocket_url", &w.WebSocketURL, "the same for the second"},
		{"web.origins", &w.Origins, "sites whose pages may connect (default those on loopback)"},
		{"web.cert", &w.Cert, "TLS certificate that browsers trust"},
		{"web.cert_key", &w.CertKey, "private key of the certificate"},
		{"web.proxied", &w.Proxied, "WebSocket is reached only through a proxy that sets X-Forwarded-For"},
		{"web.max_connections", &w.MaxConnections, "browsers' connections, admitted or not (default 5120)"},

		{"admin.addr", &c.Admin.Addr, "TCP address for health, metrics, profiles and the inspector (default none)"},
		{"admin.token", &c.Admin.Token, "secret that it asks for; needed off loopback"},
		{"admin.cert", &c.Admin.Cert, "TLS certificate for that address"},
		{"admin.cert_key", &c.Admin.CertKey, "private key of the certificate"},
		{"admin.gather_budget", &c.Admin.GatherBudget, "time that a tick's gather should stay within; 0s for none (default 300us)"},
	}
}

func defaults() *Config {
	c := &Config{sources: map[string]string{}}
	c.Log.Format = "text"
	b := &c.Bridge
	b.Socket, b.SocketMode, b.MaxBytes, b.Timeout = "repnode.sock", 0o600, bridge.DefaultMaxBytes, time.Minute
	c.Admin.GatherBudget = perf.MatchBudget.Limit
	return c
}
