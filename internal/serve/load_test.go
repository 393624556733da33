package serve

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

// load reads a config file in the working directory. An argument with no dash in front is a variable.
func load(t *testing.T, file string, args ...string) (*Config, error) {
	require.NoError(t, os.WriteFile("node.toml", []byte(file), 0o600))
	flags, environment := pflag.NewFlagSet("", pflag.ContinueOnError), map[string]string{"REPNODE_CONFIG": "node.toml"}
	AddFlags(flags)
	require.NoError(t, flags.Parse(args))
	for _, variable := range flags.Args() {
		name, value, _ := strings.Cut(variable, "=")
		environment[name] = value
	}
	return Load(flags, func(name string) string { return environment[name] })
}

func TestFlagsOverrideTheEnvironmentOverridesTheFile(t *testing.T) {
	t.Chdir(t.TempDir())
	c, err := load(t, "match = 'file'\ntick_rate = 10\nshards = 1\ny_up = true\nhysteresis = 1\n[web]\norigins = ['a', 'b']\n[bridge]\ntimeout = '0s'",
		"REPNODE_TICK_RATE=20", "REPNODE_SHARDS=2", "REPNODE_MATCH=", "REPNODE_LIMITS_BYTE_RATE=9000",
		"--shards=3", "--y-up=false", "--once", "--web-origins=c,d", "--web-origins=e", "--bridge-socket-mode=660")
	require.NoError(t, err)
	assert.Equal(t, []any{"file", 20, 3, 9000, false, true, float32(1)},
		[]any{c.Node.Match, c.Node.TickRate, c.Node.Shards, c.Node.ByteRate, c.Node.YUp, c.Once, c.Node.Hysteresis})
	assert.Equal(t, []string{"c", "d", "e"}, c.Web.Origins)
	assert.EqualValues(t, 0o660, c.Bridge.SocketMode)
	assert.Zero(t, c.Bridge.Timeout)
}

func TestWhatIsOverriddenNeedNotBePossible(t *testing.T) {
	t.Chdir(t.TempDir())
	c, err := load(t, "cpus.shards = '1023'\ntick_rate = 999", "--cpus-shards=", "REPNODE_TICK_RATE=20", "REPNODE_SHARDS=0", "--shards=1")
	require.NoError(t, err)
	assert.Equal(t, []int{0, 20, 1}, []int{len(c.Node.ShardCPUs), c.Node.TickRate, c.Node.Shards})
}

func TestGosOwnVariableOverridesTheFileToo(t *testing.T) {
	t.Chdir(t.TempDir())
	c, err := load(t, "gomaxprocs = 2", "GOMAXPROCS=4")
	require.NoError(t, err)
	assert.Zero(t, c.GOMAXPROCS, "it is left to the runtime")
	c, err = load(t, "gomaxprocs = 2", "GOMAXPROCS=4", "--gomaxprocs=3")
	require.NoError(t, err)
	assert.Equal(t, 3, c.GOMAXPROCS)
}

func TestAPathInAFileIsRelativeToIt(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("etc", 0o700))
	require.NoError(t, os.WriteFile("etc/other.toml", []byte("keys = 'keys'"), 0o600))
	c, err := load(t, "", "--config=etc/other.toml", "--recordings=films")
	require.NoError(t, err)
	assert.EqualValues(t, filepath.Join("etc", "keys"), c.Keys)
	assert.EqualValues(t, "films", c.Bridge.Recordings)
}

func TestErrorsNameTheKeyAndItsLine(t *testing.T) {
	t.Chdir(t.TempDir())
	for file, want := range map[string]string{
		"\ntickrate = 30":                       "node.toml:2: unknown key tickrate: here there can be addr, keys, match, tick_rate,",
		"[bridge]\n# a note\nsock = 'x'":        "node.toml:3: unknown key bridge.sock: here there can be socket,",
		"[limits]\nmatch = 'x'":                 "node.toml:2: unknown key limits.match: match goes above the first [table]",
		"\n\n[brige]":                           "node.toml:3: unknown key brige:",
		"\nlimits = { objects = 1, bad = 2 }":   "node.toml:2: unknown key limits.bad:",
		"\nlimits.objects = -4":                 "node.toml:2: limits.objects: it is -4, and must be from 1 to 1048576",
		"\n[[bridge]]":                          "node.toml:2: bridge: it must be a table",
		"tick_rate = 999":                       "node.toml:1: tick_rate: it is 999, and must be from 1 to 240",
		"tick_rate = '30'":                      "node.toml:1: tick_rate: it must be a whole number, without quotes",
		"tick_rate = 29.97":                     "node.toml:1: tick_rate: it must be a whole number",
		"hysteresis = nan":                      "node.toml:1: hysteresis: it is NaN",
		"timeout = 10":                          `node.toml:1: timeout: it must be a time with its unit, such as "10s"`,
		"timeout = 10s":                         "node.toml:1: timeout: ",
		"timeout = 'soon'":                      `node.toml:1: timeout: it is "soon", and must be a time`,
		"[web]\norigins = [\n'a',\n1]":          "node.toml:2: web.origins: it must be a list of strings",
		"[bridge]\nsocket_mode = '0666'":        "node.toml:2: bridge.socket_mode: it is 0666, and must be 0600 or 0660",
		"[bridge]\nkey = 12345":                 "node.toml:2: bridge.key: it must be a string",
		"match = 'a'\nmatch = 'b'":              "node.toml:2: match: ",
		"\nkeys = \"C:\\Users\\ada\"":           "put a Windows path in single quotes",
		"match =\u00a0'a'":                      "no-break space",
		"[bridge\n":                             "node.toml:1: ",
		strings.Repeat("#", maxFileBytes) + "#": "node.toml is over the limit",
	} {
		_, err := load(t, file)
		assert.ErrorContains(t, err, want, "%.40q", file)
	}
	_, err := load(t, "", "REPNODE_LIMITS_OBJECTS=many")
	assert.EqualError(t, err, `REPNODE_LIMITS_OBJECTS: limits.objects: it is "many", and must be a whole number`)
	_, err = load(t, "", "--timeout=1h")
	assert.EqualError(t, err, "--timeout: timeout: it is 1h0m0s, and must be from 1s to 2m0s")
}

func TestAFileSavedOnWindowsReadsLikeAnyOther(t *testing.T) {
	t.Chdir(t.TempDir())
	const good = "match = \"finale à Köln\" # ☃\r\n\r\n[bridge]\r\ntimeout = '2s'\r\n"
	for name, encode := range map[string]func(string) (string, error){
		"UTF-8":            unicode.UTF8.NewEncoder().String,
		"UTF-8 with a BOM": unicode.UTF8BOM.NewEncoder().String,
		"UTF-16 LE":        unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String,
		"UTF-16 BE":        unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String,
	} {
		file, err := encode(good)
		require.NoError(t, err)
		c, err := load(t, file)
		require.NoError(t, err, name)
		assert.Equal(t, "finale à Köln", c.Node.Match, name)
		assert.Equal(t, 2*time.Second, c.Bridge.Timeout, name)

		file, err = encode(good + "bad = 1\r\n")
		require.NoError(t, err)
		_, err = load(t, file)
		assert.ErrorContains(t, err, "node.toml:5: unknown key bridge.bad", name)
	}
}
