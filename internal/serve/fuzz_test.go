package serve

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/fuzztest"
)

// Any file is a config, or is refused with its name.
func FuzzConfig(f *testing.F) {
	for _, s := range defaults().settings() {
		f.Add(s.key + " = " + map[string]string{
			"bool": "true", "int": "64", "number": "0.5", "duration": `"1m2s"`, "mode": `"0660"`, "list": `["a", 'b']`, "cpus": `"0-0,0"`,
			"level": `"warn"`, "path": `'a\b'`, "string": `"127.0.0.1:1"`,
		}[kindOf(s.value).name])
	}
	f.Add("\ufeff# a node\r\nlimits = { byte_rate = 9000 }\n[web]\norigins = []\n[[bridge]]\n\"a\\b\"\u00a0= 1")
	f.Chdir(f.TempDir())
	f.Fuzz(func(t *testing.T, file string) { _ = loadBounded(t, file) })
}

func loadBounded(t *testing.T, file string) (err error) {
	fuzztest.Bound(t, 2<<20+1024*len(file), func() {
		if _, err = load(t, file); err != nil {
			require.ErrorContains(t, err, "node.toml")
		}
	})
	return err
}

func TestALargeConfigIsRefusedQuickly(t *testing.T) {
	t.Chdir(t.TempDir())
	var keys strings.Builder
	for i := 0; keys.Len() < maxFileBytes-20; i++ {
		fmt.Fprintf(&keys, "k%d=1\n", i)
	}
	const deep = maxFileBytes/4 - 4
	for _, file := range []string{keys.String(), strings.Repeat("a.", 2*deep) + "a=1", "a=" + strings.Repeat("{a=", deep) + "1" + strings.Repeat("}", deep)} {
		require.Error(t, loadBounded(t, file))
	}
}
