package node_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/node"
)

func TestSpentFileOutlivesItsNode(t *testing.T) {
	t.Parallel()
	keys, path := newKeys(t), filepath.Join(t.TempDir(), "spent")
	config := node.Config{Keys: &keys, SpentFile: path}
	s := newServer(t, config)
	token := func(name string) node.Claims {
		return node.Claims{Player: name, ID: name, Expires: time.Now().Add(time.Hour)}
	}
	join := func(name string) string { return joinString(t, keys, s.Addr(), token(name)) }
	restart := func() {
		s.shutDown()
		s = newServer(t, config)
	}
	require.NoError(t, second(s.dial(join("ada"))))
	require.ErrorContains(t, second(node.New(config)), "another node is using it")

	// Half a record, as a crash may leave, and one that has expired.
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, append(whole, make([]byte, 60)...), 0o600))
	restart()
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, whole, kept)
	s.refuses(join("ada"), "already been used")
	require.NoError(t, second(s.dial(join("bob"))))

	// A write that fails admits the player, and the next makes up for it.
	require.NoError(t, os.Remove(path))
	require.NoError(t, os.Mkdir(path, 0o700))
	require.NoError(t, second(s.dial(join("cy"))))
	require.NoError(t, os.Remove(path))
	require.NoError(t, second(s.dial(join("di"))))
	restart()
	for _, name := range []string{"ada", "bob", "cy", "di"} {
		s.refuses(join(name), "already been used")
	}
}

func TestSpentFileLeavesOtherFilesAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "node.key")
	require.ErrorIs(t, second(node.New(node.Config{SpentFile: filepath.Join(path, "spent")})), node.ErrSpentFile)
	require.NoError(t, os.WriteFile(path, []byte("a key"), 0o600))
	require.ErrorContains(t, second(node.New(node.Config{SpentFile: path})), "some other kind of file")
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "a key", string(kept))
}
