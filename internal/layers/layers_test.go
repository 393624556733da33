// Package layers_test holds the project to the order of packages in docs/architecture.md.
package layers_test

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/repnode/repnode/"

// layers lists the packages from the top down. A name stands for the packages under it too.
var layers = [][]string{
	{"cmd"},
	{"bench", "examples", "internal/sim", "internal/soak", "internal/serve", "internal/layers", "internal/limits", "internal/chromium"},
	{"node/nodetest", "node/web", "node/bridge", "node/admin", "node/systemd", "node/agones"},
	{"node"},
	{"client"},
	{"internal/replay", "internal/foreign"},
	{"shard"},
	{"core"},
	{"netio"},
	{"internal/frame"},
	{"internal/secure"},
	{"internal/wire"},
	{"internal/rep"},
	{"schema"},
	{"internal/handle"},
	{"grid"},
	{"perf", "internal/logs", "internal/crash"},
	{"bitarray", "pool"},
	{"asm", "internal/fuzztest"},
}

func layerOf(t *testing.T, path string) int {
	layer := slices.IndexFunc(layers, func(names []string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(path+"/", module+name+"/") })
	})
	require.GreaterOrEqual(t, layer, 0, "%s is in no layer", path)
	return layer
}

// list returns the words of each line that go list prints.
func list(t *testing.T, format, pattern string) (lines [][]string) {
	// go test cannot see what go list reads, and would keep a pass cached after an import has changed.
	require.NoError(t, filepath.Walk("../..", func(path string, _ fs.FileInfo, err error) error {
		if filepath.Base(path) == ".git" {
			return filepath.SkipDir
		}
		return err
	}))
	out, err := exec.Command("go", "list", "-f", format, module+pattern).Output()
	require.NoError(t, err)
	for line := range strings.Lines(string(out)) {
		lines = append(lines, strings.Fields(line))
	}
	require.NotEmpty(t, lines)
	return lines
}

func TestImportsPointDown(t *testing.T) {
	for _, line := range list(t, `{{.ImportPath}} {{join .Imports " "}}`, "...") {
		own := layerOf(t, line[0])
		for _, imported := range line[1:] {
			if strings.HasPrefix(imported, module) {
				assert.GreaterOrEqual(t, layerOf(t, imported), own, "%s imports %s", line[0], imported)
			}
		}
	}
}

func TestTheClientLinksNoServerCode(t *testing.T) {
	for _, path := range list(t, `{{join .Deps " "}}`, "client")[0] {
		assert.NotRegexp(t, `gnet|repnode/(node|shard|core|netio|grid|internal/frame)$`, path)
	}
}

func TestTheNodeLinksNothingThatIsOptIn(t *testing.T) {
	for _, path := range list(t, `{{join .Deps " "}}`, "node")[0] {
		assert.NotRegexp(t, `quic-go|websocket|prometheus`, path)
	}
}

func TestExamplesUseOnlyThePublicAPI(t *testing.T) {
	for _, line := range list(t, `{{.ImportPath}} {{join .Imports " "}}`, "examples/...") {
		for _, imported := range line[1:] {
			assert.NotRegexp(t, `repnode/(internal|shard|netio|grid)`, imported, "in %s", line[0])
		}
	}
}

func TestTheProtocolHasNoSockets(t *testing.T) {
	for _, pattern := range []string{"core", "shard", "internal/wire", "internal/frame"} {
		assert.NotContains(t, list(t, `{{join .Imports " "}}`, pattern)[0], "net", pattern)
	}
}
