package hello_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The README's code is that of these programs, which the other test runs.
func TestTheReadmeShowsThisCode(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	sources := read("game/game.go") + read("server/main.go") + read("client/main.go")
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read("../../README.md"), -1)
	require.Len(t, blocks, 3)
	for _, block := range blocks {
		require.Contains(t, sources, block[1])
	}
}
